"""Halving and doubling the resolution of HEALPix maps.

FOSCAT's own classes work out the weights, with torch, so that these are the same to the last bit.
"""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from foscat.SphereDownGeo import SphereDownGeo
from foscat.SphereUpGeo import SphereUpGeo

import bktensor as bk
from bktensor.foscat._filters import Sparse
from bktensor.foscat._tensor import Tensor


def _for_torch(options: dict[str, Any]) -> dict[str, Any]:
    arrays = {name: x.numpy() for name, x in options.items() if isinstance(x, Tensor)}
    return options | arrays | {"dtype": getattr(torch, options["dtype"].name), "device": "cpu"}


def _transposed(matrix: Any) -> Sparse:
    entries = matrix.to_sparse_coo().coalesce()
    places = tuple(entries.indices().numpy())
    return Sparse(scipy.sparse.coo_array((entries.values().numpy(), places), tuple(matrix.shape)).T)


def _ids(ids: Any) -> Tensor:
    return Tensor(bk.asarray(np.asarray(ids)))


class Coarsening:
    """Stands in for `SphereDownGeo` as FOSCAT's operators use it: in its mode "smooth"."""

    def __init__(self, **options: Any) -> None:
        original = SphereDownGeo(**_for_torch(options), use_csr=False)
        self.weights = _transposed(original.M)
        self.whole_sphere, self.fine_ids = original.N_in, original.in_cell_ids
        self.coarse_ids = _ids(original.cell_ids_out)

    def __call__(self, maps: Any) -> tuple[Tensor, Tensor]:
        fine = Tensor.of(maps)
        if self.fine_ids is not None and fine.shape[-1] == self.whole_sphere:
            fine = fine[..., self.fine_ids]
        return fine.result(self.weights.times_from_left), self.coarse_ids


class Refinement:
    """Stands in for `SphereUpGeo` as FOSCAT's operators use it: with its norm "col_l1"."""

    def __init__(self, **options: Any) -> None:
        original = SphereUpGeo(**_for_torch(options))
        self.weights = _transposed(original.M_T)
        self.totals = Tensor(bk.asarray(original.col_sum.clamp_min(original.eps).numpy()))
        self.fine_ids = _ids(original.cell_ids_in_t)

    def __call__(self, maps: Any) -> tuple[Tensor, Tensor]:
        return Tensor.of(maps).result(self.weights.times_from_left) / self.totals, self.fine_ids
