"""The real NVRTC, applied to the sources that the simulator records."""

import ctypes
import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

HEADERS = Path(__file__).parents[3] / "backends/cuda/device"


@dataclass
class Built:
    source: str
    log: str
    cubin: bytes
    ptx: str

    def figure(self, name):
        """A number from the assembler's report, such as that of "registers"."""
        numbers = re.findall(rf"(\d+) {name}", self.log)
        assert numbers, f"the log has no {name}:\n{self.log}"
        return max(map(int, numbers))


@functools.cache
def library():
    return ctypes.CDLL(os.environ["BK_NVRTC"])


def version():
    major, minor = ctypes.c_int(), ctypes.c_int()
    library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def output(program, kind):
    size = ctypes.c_size_t()
    getattr(library(), f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(library(), f"nvrtcGet{kind}")(program, buffer)
    return buffer.raw


def build(record):
    """A record's first two lines are comments: the kernel's name, and the backend's options."""
    name, options = (line.removeprefix("// ") for line in record.splitlines()[:2])
    options = [*options.split(), f"--include-path={HEADERS}", "--ptxas-options=-v"]
    # What comes from the cache has no report.
    options += ["--no-cache"] if version() >= (12, 9) else []
    program = ctypes.c_void_p()
    library().nvrtcCreateProgram(
        ctypes.byref(program), record.encode(), b"kernel.cu", 0, None, None
    )
    library().nvrtcAddNameExpression(program, name.encode())
    library().nvrtcCompileProgram(program, len(options), strings(options))
    log, cubin, ptx = (output(program, kind) for kind in ("ProgramLog", "CUBIN", "PTX"))
    library().nvrtcDestroyProgram(ctypes.byref(program))
    return Built(record, log.decode(), cubin, ptx.decode())
