"""nvidia_libraries.py FOLDER: the cuda module finds NVIDIA's libraries there. It needs no GPU."""

import ctypes
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

folder = Path(sys.argv[1]).resolve()
module = Path(find_spec("bktensor").origin).parent / "lib/libbk_backend_cuda.so"
cuda = ctypes.CDLL(module)

# NVRTC loads a further library when it first compiles.
program = ctypes.c_void_p()
source = b"__global__ void twice(float* x) { *x *= 2; }"
assert cuda.nvrtcCreateProgram(ctypes.byref(program), source, b"twice.cu", 0, None, None) == 0
assert cuda.nvrtcCompileProgram(program, 0, None) == 0

# The module opens the others by name once there is work for them, and then the loader searches its
# run path, as here.
dynamic = subprocess.check_output(["readelf", "--dynamic", module], text=True)
run_path = re.search(r"runpath: \[(.*)\]", dynamic)[1].replace("$ORIGIN", str(module.parent))
for name in set(re.findall(rb"libcu(?:blas|fft|solver)\.so\.\d+", module.read_bytes())):
    files = (Path(entry, name.decode()) for entry in run_path.split(":"))
    ctypes.CDLL(next(filter(Path.exists, files)), os.RTLD_NOW)

mapped = Path("/proc/self/maps").read_text()
for name in ("cudart", "nvrtc", "nvrtc-builtins", "cublas", "cufft", "cusolver"):
    (file,) = set(re.findall(rf"/.*/lib{name}\.so.*", mapped))
    assert Path(file).is_relative_to(folder), file
print(f"NVIDIA's libraries load from {folder}")
