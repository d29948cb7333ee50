"""finish.py WHEEL BUILD_FOLDER OUT_FOLDER: completes the wheel that auditwheel has repaired."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import write_notices

MAX_BYTES = 60_000_000


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def add_toolkit_folders(module: Path) -> None:
    """auditwheel keeps only the folders within the environment, and puts them before the user's."""
    (major,) = re.findall(r"libcudart\.so\.(\d+)", run("patchelf", "--print-needed", module))
    folders = [run("patchelf", "--print-rpath", module)]
    folders += [f"/usr/local/cuda-{major}/lib64", "/usr/local/cuda/lib64"]
    run("patchelf", "--set-rpath", ":".join(folders), module)


def llvm_config(build: Path) -> Path:
    (path,) = re.findall(r"^BK_LLVM_CONFIG:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)
    return Path(path)


def finish(repaired: Path, build: Path, out: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        run("wheel", "unpack", "--dest", scratch, repaired)
        (contents,) = Path(scratch).iterdir()
        for module in contents.glob("bktensor/lib/libbk_backend_cuda.so"):
            add_toolkit_folders(module)
        has_llvm = (contents / "bktensor/lib/libbk_llvm.so").exists()
        write_notices(contents, llvm_config(build) if has_llvm else None)
        out.mkdir(exist_ok=True)
        run("wheel", "pack", "--dest-dir", out, contents)
    return out / repaired.name


if __name__ == "__main__":
    wheel = finish(*map(Path, sys.argv[1:]))
    size = wheel.stat().st_size
    print(f"{wheel}: {size / 1e6:.1f} MB")
    if size > MAX_BYTES:
        raise SystemExit(f"That is over the limit of {MAX_BYTES / 1e6:.0f} MB.")
