"""FOSCAT's backend, with the meaning that each method has in its version for torch.

That differs here and there from bktensor's own vocabulary: in the layouts and boundaries of the
convolutions, in the layout of sparse indices, and in what a cast keeps.
"""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import scipy.sparse

import bktensor as bk
from bktensor.foscat import _dtypes, _filters
from bktensor.foscat._functions import torch
from bktensor.foscat._tensor import Tensor

Sparse = _filters.Sparse


def _as_is(function: Callable[..., Any]) -> Any:
    return staticmethod(function)


def _reducing(function: Callable[..., Any]) -> Any:
    return staticmethod(lambda data, axis=None: function(data, axis))


def _signed_root(x: bk.Tensor) -> bk.Tensor:
    return bk.sign(x) * bk.sqrt(bk.abs(x) + 1e-16)


class Backend:
    """All but the methods that FOSCAT's backends share, which `_stand_ins` adds."""

    backend = torch
    device = torch_device = Tensor.device
    ngpu = 1
    float32, float64, int32, int64 = torch.float32, torch.float64, torch.int32, torch.int64

    def __init__(self, all_type: str) -> None:
        if all_type not in ("float32", "float64"):
            raise ValueError(f"all_type must be float32 or float64, not {all_type!r}")
        self.all_bk_type = _dtypes.named(all_type)
        self.all_cbk_type = _dtypes.named(np.promote_types(all_type, np.complex64))
        self.gpulist = {0: "CPU:0"}

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"bktensor.foscat does not cover the backend's {name}")

    def bk_cast(self, x: Any) -> Tensor:
        """FOSCAT leaves NumPy's scalars as they are, and makes every integer a float32."""
        if isinstance(x, int | np.integer):
            return Tensor(bk.asarray(np.array(x, np.float32)))
        if isinstance(x, np.inexact):
            return Tensor.of(x)
        if isinstance(x, float | complex):
            x = np.asarray(x)
        dtype = self.all_cbk_type if self.bk_is_complex(x) else self.all_bk_type
        if isinstance(x, np.ndarray) and x.dtype != dtype.name:
            return Tensor(bk.asarray(x.astype(dtype.name)), x.flags.c_contiguous)
        return Tensor.of(x).to(dtype)

    bk_constant = bk_variable = bk_cast

    def to_numpy(self, x: Any) -> Any:
        return x if isinstance(x, np.ndarray) else Tensor.of(x).numpy()

    def constant(self, data: Any) -> Any:
        return data

    def bk_assign(self, x: Any, y: Any) -> Any:
        return y

    def bk_device(self, device_name: str) -> Any:
        return contextlib.nullcontext()

    def bk_is_complex(self, data: Any) -> bool:
        return np.iscomplexobj(data) if isinstance(data, np.ndarray) else data.dtype.is_complex

    def bk_len(self, S: Any) -> int:
        return 0 if S is None else math.prod(S.shape)

    def bk_ones(self, shape: Any, dtype: Any = None) -> Tensor:
        return Tensor.of(torch.ones(shape, dtype=self.all_bk_type))

    bk_zeros = bk_empty = _as_is(lambda shape, dtype=None: torch.zeros(shape, dtype=dtype))
    bk_size = _as_is(torch.numel)
    bk_abs = _as_is(torch.abs)
    bk_square = _as_is(torch.square)
    bk_exp = _as_is(torch.exp)
    bk_log = _as_is(torch.log)
    bk_sin = _as_is(torch.sin)
    bk_cos = _as_is(torch.cos)
    bk_relu = _as_is(torch.relu)
    bk_arctan2 = _as_is(torch.arctan2)
    bk_maximum = _as_is(torch.maximum)
    bk_matmul = _as_is(torch.matmul)
    bk_complex = _as_is(torch.complex)
    bk_conjugate = _as_is(torch.conj)
    bk_argmin = _as_is(torch.argmin)
    bk_argmax = _as_is(torch.argmax)
    bk_fft = _as_is(torch.fft.fft)
    bk_rfft = _as_is(torch.fft.rfft)
    bk_irfft = _as_is(torch.fft.irfft)
    bk_reduce_sum = _reducing(torch.sum)
    bk_reduce_mean = _reducing(torch.mean)
    bk_reduce_min = _reducing(torch.min)

    def bk_reduce_std(self, data: Any, axis: Any = None) -> Any:
        deviation = torch.std(data, axis)
        return deviation.to(data.dtype) if self.bk_is_complex(data) else deviation

    def bk_real(self, data: Any) -> Any:
        return data.real

    def bk_imag(self, data: Any) -> Any:
        """As in FOSCAT, this is 0 even for a complex tensor of the other precision."""
        return data.imag if isinstance(data, np.ndarray) or data.dtype == self.all_cbk_type else 0

    def bk_sqrt(self, data: Any) -> Any:
        return torch.abs(data).sqrt()

    def bk_L1(self, x: Any) -> Tensor:
        """Of a complex value, only the real part counts."""
        return Tensor.of(x).real.result(_signed_root)

    def bk_square_comp(self, x: Any) -> Any:
        return torch.complex(x.real**2, x.imag**2) if x.dtype == self.all_cbk_type else x * x

    def bk_distcomp(self, data: Any) -> Any:
        if self.bk_is_complex(data):
            return torch.square(data.real) + self.bk_imag(data) ** 2
        return torch.square(data)

    def bk_norm(self, data: Any) -> Any:
        return self.bk_sqrt(self.bk_distcomp(data)) if self.bk_is_complex(data) else torch.abs(data)

    def bk_threshold(self, x: Any, threshold: Any, greater: bool = True) -> Any:
        """FOSCAT passes over `greater`."""
        return x * (x > threshold)

    def bk_clip_by_value(self, x: Any, xmin: Any, xmax: Any) -> Any:
        """Whatever is no tensor becomes a float32."""
        return torch.clamp(
            *(
                given if hasattr(given, "requires_grad") else Tensor.of(np.float32(given))
                for given in (x, xmin, xmax)
            )
        )

    def bk_reshape(self, data: Any, shape: Any) -> Any:
        return (data if isinstance(data, np.ndarray) else Tensor.of(data)).reshape(shape)

    def bk_flatten(self, x: Any) -> Any:
        return torch.flatten(x)

    def bk_flattenR(self, x: Any) -> Any:
        if self.bk_is_complex(x):
            return torch.cat([torch.flatten(x.real), torch.flatten(x.imag)])
        return torch.flatten(x)

    def bk_expand_dims(self, data: Any, axis: int = 0) -> Any:
        return torch.unsqueeze(data, axis)

    def bk_transpose(self, data: Any, thelist: Sequence[int]) -> Any:
        """Swaps the first two axes that are listed."""
        return torch.transpose(data, *thelist[:2])

    def bk_concat(self, data: Sequence[Any], axis: int | None = None) -> Any:
        return torch.cat(data, axis or 0)

    def bk_stack(self, list: Sequence[Any], axis: int = 0) -> Any:
        return torch.stack(list, axis)

    def bk_repeat(self, data: Any, nn: int, axis: int = 0) -> Any:
        return torch.repeat_interleave(data, nn, axis)

    def bk_tile(self, data: Any, nn: int, axis: int = 0) -> Any:
        """Always along the last axis."""
        return torch.tile(data, [nn])

    def bk_roll(self, data: Any, nn: int, axis: int = 0) -> Any:
        return torch.roll(data, nn, axis)

    def bk_reverse(self, data: Any, axis: int = 0) -> Any:
        return torch.flip(data, [axis])

    def bk_gather(self, data: Any, idx: Any, axis: int = 0) -> Any:
        if not -1 <= axis <= 3:
            raise NotImplementedError(f"bk_gather: FOSCAT takes the axes -1 to 3, not {axis}")
        return data[(..., idx) if axis == -1 else (*[slice(None)] * axis, idx)]

    def bk_fftn(self, data: Any, dim: Any = None) -> Any:
        return torch.fft.fftn(data, dim=dim)

    def bk_ifftn(self, data: Any, dim: Any = None, norm: str | None = None) -> Any:
        return torch.fft.ifftn(data, dim=dim, norm=norm)

    def conv2d(self, x: Any, w: Any) -> Tensor:
        return Tensor.of(x).result(_filters.correlate_images, Tensor.of(w))

    def conv1d(
        self, x: Any, w: Any, strides: Sequence[int] = (1, 1, 1), padding: str = "SAME"
    ) -> Tensor:
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"conv1d: the padding must be SAME or VALID, not {padding!r}")
        options = {"stride": strides[1], "padded": padding.upper() == "SAME"}
        return Tensor.of(x).result(_filters.convolve_signals, Tensor.of(w), **options)

    def downsample_mean_2x2(self, tim: Any) -> Tensor:
        return Tensor.of(tim).result(_filters.halve_images)

    def bk_resize_image(self, x: Any, shape: Sequence[int]) -> Tensor:
        height, width = map(int, shape)
        return self.bk_cast(Tensor.of(x).result(_filters.resize_images, height=height, width=width))

    def bk_SparseTensor(self, indice: Any, w: Any, dense_shape: Sequence[int] = ()) -> Sparse:
        """`indice` is [2, entries], and FOSCAT has often made floats of it."""
        rows, columns = np.asarray(indice).astype(np.int64)
        return Sparse(scipy.sparse.coo_array((np.asarray(w), (rows, columns)), tuple(dense_shape)))

    def bk_sparse_dense_matmul(self, smat: Any, mat: Any) -> Tensor:
        """FOSCAT passes the sparse matrix second, whatever the names say."""
        if isinstance(mat, Sparse):
            return Tensor.of(smat).result(mat.times_from_left)
        if isinstance(smat, Sparse):
            return Tensor.of(mat).result(smat.times)
        return Tensor.of(smat).matmul(mat)
