"""Tensors on the CPU or CUDA, by a change of setting.

`backend()` gives the bk_* vocabulary. The module's functions follow the array API standard.

The dtypes are `bool` (or `bool_`), `int8`, `int16`, `int32`, `int64`, `uint8`, `uint16`, `uint32`,
`uint64`, `float16`, `bfloat16`, `float32`, `float64`, `complex64` and `complex128`. The constants
`e`, `inf`, `nan` and `pi` are Python's floats, and `newaxis` is None.
"""

import math as _math

from bktensor import _signatures
from bktensor import fft as fft
from bktensor import glmm as glmm
from bktensor import linalg as linalg
from bktensor import mcmc as mcmc
from bktensor import optimize as optimize
from bktensor import random as random
from bktensor import signal as signal
from bktensor import stats as stats
from bktensor import workloads as workloads
from bktensor._compile import compile as compile
from bktensor._control import *
from bktensor._core import *
from bktensor._core import __version__ as __version__
from bktensor._core import bool_
from bktensor._creation import *
from bktensor._custom_vjp import custom_vjp as custom_vjp
from bktensor._dtypes import *
from bktensor._exchange import asarray as asarray
from bktensor._exchange import from_dlpack as from_dlpack
from bktensor._inspection import __array_namespace_info__ as __array_namespace_info__
from bktensor._retracing import RetraceWarning as RetraceWarning
from bktensor._standard import *
from bktensor._transforms import *
from bktensor._trees import tree_leaves as tree_leaves
from bktensor._trees import tree_map as tree_map

_signatures.install()

e, inf, nan, pi = _math.e, _math.inf, _math.nan, _math.pi
bool = bool_
newaxis = None
__array_api_version__ = "2024.12"
# `from bktensor import *` must not hide Python's own modules.
globals()["__all__"] = [
    name for name in dir() if not name.startswith("_") and name not in ("random", "signal")
]
