"""Runs FOSCAT's scripts on bktensor. Call `install()` before FOSCAT is imported."""

import importlib
import importlib.metadata
import sys

from bktensor.foscat._tensor import Tensor as Tensor

__all__ = ["FOSCAT_VERSION", "Tensor", "install"]

FOSCAT_VERSION = "2026.6.1"
"""The one release whose inner workings the adapter is checked against."""

_STAND_INS = "bktensor.foscat._stand_ins"


def install() -> None:
    """Makes FOSCAT compute with bktensor wherever it would with torch, for the whole process.

    `torch` itself is left as it is. A second call does nothing.
    """
    if _STAND_INS in sys.modules:
        return
    remedy = "pip install 'bktensor[foscat]' brings it"
    try:
        version = importlib.metadata.version("foscat")
    except importlib.metadata.PackageNotFoundError:
        raise ImportError(f"bktensor.foscat: FOSCAT is not installed; {remedy}") from None
    if version != FOSCAT_VERSION:
        raise ImportError(f"bktensor.foscat needs FOSCAT {FOSCAT_VERSION}, not {version}; {remedy}")
    if imported := sorted(name for name in sys.modules if name.startswith("foscat.")):
        raise RuntimeError(
            f"bktensor.foscat: call install() before FOSCAT is imported, as {imported[0]} now is"
        )
    importlib.import_module(_STAND_INS).put_in_place()
