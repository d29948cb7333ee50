"""The array API standard's questions about the library."""

from typing import Any

from bktensor import _core
from bktensor._core import Device, DType
from bktensor._dtypes import isdtype, result_type
from bktensor._exchange import in_precision
from bktensor.typing import DeviceLike

_STANDARD_DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
).split()


class Info:
    """Every device has every dtype."""

    def capabilities(self) -> dict[str, Any]:
        """The first two hold outside `compile`, `vmap` and loops."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        """The one that the settings choose."""
        return _core._device(None)

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The floating ones follow the working precision."""
        return {
            "real floating": in_precision(_core.float64, device),
            "complex floating": in_precision(_core.complex128, device),
            "integral": _core.int64,
            "indexing": _core.int64,
        }

    def devices(self) -> list[Device]:
        """Those of every backend that can start."""
        return _core.devices()

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those that the standard has, which float16 and bfloat16 are not."""
        _core._device(device)
        known = {name: result_type(name) for name in _STANDARD_DTYPES}
        return {
            name: dtype for name, dtype in known.items() if kind is None or isdtype(dtype, kind)
        }


def __array_namespace_info__() -> Info:
    """The capabilities, devices and dtypes of the library."""
    return Info()
