#!python
"""Starts the bk program that lies within the package, without importing the package."""

import os
import signal
import sys
from importlib.util import find_spec

program = os.path.join(os.path.dirname(find_spec("bktensor").origin), "bin", "bk")
# Python ignores these, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
# The program never uses OpenBLAS's own threads, so they need not start.
os.execve(program, ["bk", *sys.argv[1:]], os.environ | {"OPENBLAS_NUM_THREADS": "1"})
