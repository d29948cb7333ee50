"""What the package's functions accept, for annotations."""

from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias

import numpy.typing

from bktensor._core import Backend, Device, DType, SparseMatrix, Tensor

TensorLike: TypeAlias = Tensor | SparseMatrix | numpy.typing.ArrayLike
"""A tensor, a number, nested lists, or an array of NumPy, PyTorch or JAX."""
DTypeLike: TypeAlias = DType | numpy.typing.DTypeLike
"""One of our dtypes, one of NumPy's, or its name."""
DeviceLike: TypeAlias = Device | Backend | str
"""A device, a name such as "cuda:0", or a Backend, which also brings its precision."""
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""A size for each axis, or a vector's one size."""
