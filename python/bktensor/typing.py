"""What the package's functions accept, for annotations."""

from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias

import numpy.typing

from bktensor._core import Backend, Device, DType, SparseMatrix, Tensor

TensorLike: TypeAlias = Tensor | SparseMatrix | numpy.typing.ArrayLike
DTypeLike: TypeAlias = DType | numpy.typing.DTypeLike
DeviceLike: TypeAlias = Device | Backend | str
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
