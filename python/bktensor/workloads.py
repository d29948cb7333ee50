"""The radar, matrix, hierarchical and scattering jobs, as functions of a backend."""

from typing import Any as _Any

from bktensor._core import Backend as _Backend
from bktensor._core._workloads import *
from bktensor._core._workloads import Detection, Detector, FmcwRadar
from bktensor.typing import TensorLike as _TensorLike


def detect(
    backend: _Backend,
    frame: _TensorLike,
    radar: FmcwRadar,
    **options: _Any,
) -> list[Detection]:
    """The targets in one frame, the strongest first. It takes the options of Detector."""
    return Detector(backend, radar, **options)(frame).detections
