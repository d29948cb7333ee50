"""Puts our classes where FOSCAT looks for its own. Importing this module imports FOSCAT."""

import sys
import types
from typing import Any, NoReturn

import foscat
from foscat import FoCUS, scat_cov
from foscat.BkBase import BackendBase

from bktensor.foscat import _sphere
from bktensor.foscat._backend import Backend
from bktensor.foscat._loss import LossBackend
from bktensor.foscat._statistics import make_single_ops


class BkTorch(Backend, BackendBase):  # type: ignore[misc]
    """FOSCAT takes the paths that it has for torch, so this bears that name."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        BackendBase.__init__(self, "torch", *args, **kwargs)
        Backend.__init__(self, self.all_type)


def _refusal(name: str) -> Any:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"bktensor.foscat does not cover the backend's {name}")

    return refuse


def _add_module(name: str, **members: Any) -> None:
    module = types.ModuleType(f"foscat.{name}")
    vars(module).update(members)
    sys.modules[module.__name__] = module
    setattr(foscat, name, module)


def put_in_place() -> None:
    for name in vars(BackendBase).keys() - vars(Backend).keys():
        if name.startswith("bk_"):
            setattr(BkTorch, name, _refusal(name))
    _add_module("BkTorch", BkTorch=BkTorch)
    _add_module("loss_backend_torch", loss_backend=LossBackend)
    FoCUS.SphereDownGeo, FoCUS.SphereUpGeo = _sphere.Coarsening, _sphere.Refinement
    make_single_ops(scat_cov.funct, scat_cov.scat_cov, BkTorch)
