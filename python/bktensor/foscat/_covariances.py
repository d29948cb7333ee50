"""S3 and S4 of a whole scale at once.

FOSCAT forms a field for each pair of scales and triple of orientations, and then takes its mean.
All those means are one product of matrices, which is quicker to run and far quicker to compile.
FOSCAT's `eval` still makes the scales, the masks, the lower orders and their norms.

In shapes, B counts the images, M the masks, J the scales so far and L the orientations.
V is a modulus that has been filtered again, with a first and a second orientation.
"""

from typing import Any, NamedTuple

import numpy as np

import bktensor as bk
from bktensor.foscat import _filters
from bktensor.foscat._deferred import computed
from bktensor.foscat._tensor import Tensor


@bk.custom_vjp
def _gram(v: bk.Tensor, weights: bk.Tensor, weighted: bk.Tensor) -> bk.Tensor:
    """The mean of each column of `v` times each one's conjugate. `weighted` is conj(v) weights."""
    return v.mT @ weighted


def _gram_backward(kept: tuple[bk.Tensor, bk.Tensor], g: bk.Tensor) -> tuple[Any, ...]:
    """The two factors are the same, so one product gives the gradient through both."""
    v, weighted = kept
    both = bk.conj(g.mT) + g
    of_v = bk.sum(bk.conj(weighted @ both), axis=1, keepdims=True)
    of_weights = bk.sum(bk.real(v * (bk.conj(v) @ both)), axis=(0, 2, 4), keepdims=True)[0] / 2
    return of_v, of_weights, None


_gram.defvjp(lambda v, _, weighted: (v.mT @ weighted, (v, weighted)), _gram_backward)


class _Pairing(NamedTuple):
    """What one S3 is made of."""

    w: bk.Tensor
    """The filtered image, as [B, pixels..., L]."""
    u: bk.Tensor
    """The moduli at this resolution, as [B L, pixels..., J]."""
    v: bk.Tensor
    """[B, L, pixels..., J, L]. The first L is the orientation that the two factors of S4 share."""
    weights: bk.Tensor
    """[M, pixels...], with sums of 1."""
    weighted: bk.Tensor
    """The conjugate of `v` times the weights, as [B, M, L, pixels..., J, L]."""


class ByScale:
    """Goes before FOSCAT's operator, for the plain `eval`: with no spin, `cmat` or variance."""

    use_1D: bool
    use_2D: bool
    ww_RealT: Any
    ww_ImagT: Any
    ww_Real: Any
    ww_Imag: Any
    mask_mask: Any
    ud_grade_2: Any
    all_cbk_type: Any

    def eval_by_scale(self, evaluate: Any, arguments: dict[str, Any]) -> Any:
        self.scales: list[list[_Pairing]] = []
        self.masks_edges = (self.use_1D or self.use_2D) and arguments.get("edge", True)
        result = evaluate(self, **arguments)
        if result is not None:
            # For two images, FOSCAT pairs the second with the first one's moduli, and then the
            # reverse.
            scales = self.scales
            result.S3 = self._joined([self._third_order(scale[-1]) for scale in scales])
            if result.S3P is not None:
                result.S3P = self._joined([self._third_order(scale[0]) for scale in scales])
            result.S4 = self._joined([self._fourth_order(scale[0], scale[-1]) for scale in scales])
        return result

    def convol(self, in_image: Tensor, cell_ids: Any, nside: int, spin: int) -> Tensor:
        image = computed(in_image.value)
        if not (self.use_1D or self.use_2D or (spin, nside) in self.ww_Real):
            # This makes the wavelets.
            super().convol(in_image, cell_ids=cell_ids, nside=nside)  # type: ignore[misc]
        filtered = self._filtered(image[..., None], nside)[..., 0, :]
        return Tensor(filtered[..., 0] if self.use_1D else bk.moveaxis(filtered, -1, 1))

    def _filtered(self, fields: bk.Tensor, nside: int, with_margins: bool = True) -> bk.Tensor:
        """[N, pixels..., count] gives [N, pixels..., count, L]."""
        if not self.use_1D and not self.use_2D:
            wavelets = self.ww_Real[0, nside].with_imaginary_part(self.ww_Imag[0, nside])
            result = wavelets.times_from_left(fields.mT)
            return bk.moveaxis(result.reshape(*result.shape[:2], -1, fields.shape[1]), -1, 1)
        # In NumPy, since the compiled loss would repeat any op that enlarges a constant.
        taps = self.ww_RealT[1].numpy() + 1j * self.ww_ImagT[1].numpy()
        if self.use_1D:
            taps, margin = taps[None, ::-1], len(taps) // 2
            fields = bk.pad(fields, [(0, 0), (margin, margin), (0, 0)]) if with_margins else fields
        elif with_margins:
            fields = _filters.mirrored(fields, taps.shape[1:])
        channels = fields.shape[-1]
        kernel = np.tile(np.moveaxis(taps, 0, -1)[..., None, :], channels)
        result = bk.correlate(fields, kernel, groups=channels)
        return result.reshape(*result.shape[:-1], channels, len(taps))

    def _compute_S3(
        self, j2: int, j3: int, conv: Tensor, vmask: Tensor, moduli: Any, *_: Any, **options: Any
    ) -> Tensor:
        if j2 == j3:
            if j3 == len(self.scales):
                self.scales.append([])
            w, u, masks = (computed(x.value) for x in (conv, moduli[j3], vmask))
            if self.use_1D:
                u, w = u[:, None], w[:, None]
            u = u.reshape(-1, *u.shape[2:], 1)
            if j3 > 0:
                earlier = self.scales[j3 - 1][len(self.scales[j3])].u
                u = bk.concat([self._halved(earlier, options["nside_j2"]), u], axis=-1)
            self.scales[j3].append(self._paired(w, u, masks, options["nside_j2"]))
        return self._compute_S4()

    def _halved(self, fields: bk.Tensor, new_nside: int) -> bk.Tensor:
        if self.use_2D:
            return _filters.halve_images(fields)
        halved, _ = self.ud_grade_2(Tensor(fields.mT), nside=2 * new_nside)
        return computed(halved.value).mT

    def _inside(self, shape: tuple[int, ...]) -> tuple[Any, ...] | None:
        """Where no wavelet reaches beyond the field, if `edge` has masked all the rest."""
        if not self.masks_edges:
            return None
        margin = self.ww_RealT[1].shape[-1] // 2
        inside: tuple[Any, ...] = (..., *[slice(margin, size - margin) for size in shape])
        kept = np.asarray(self.mask_mask[shape if self.use_2D else shape[0]])
        return inside if np.count_nonzero(kept) == np.count_nonzero(kept[inside]) > 0 else None

    def _paired(self, w: bk.Tensor, u: bk.Tensor, masks: bk.Tensor, nside: int) -> _Pairing:
        inside = self._inside(masks.shape[1:])
        if inside is not None:
            w, masks = w[inside], masks[inside]
        v = self._filtered(u, nside, with_margins=inside is None)
        v = v.reshape(*w.shape, *v.shape[-2:])
        v = v if self.use_2D else v.swapaxes(1, -1)
        weights = masks / bk.sum(masks, axis=tuple(range(1, masks.ndim)), keepdims=True)
        weighted = bk.conj(v[:, None]) * weights[:, None, ..., None, None]
        return _Pairing(bk.moveaxis(w, 1, -1), u, v, weights, weighted)

    def _compute_S4(self, *_: Any, **__: Any) -> Tensor:
        """A placeholder, of any shape that `eval` can divide and join."""
        return Tensor(bk.asarray(np.zeros((1, 1, 1, 1, 1), self.all_cbk_type.name)))

    def _third_order(self, pairing: _Pairing) -> bk.Tensor:
        """[B, M, J, first, second]. The image's orientation is V's second."""
        w, weighted = pairing.w[:, None], pairing.weighted
        if self.use_2D:
            means = bk.sum(w[:, :, None, ..., None, :] * weighted, axis=(3, 4))
            return means.transpose(0, 1, 3, 2, 4)
        return bk.sum(w.mT[..., None, None] * weighted, axis=3).transpose(0, 1, 3, 4, 2)

    def _fourth_order(self, one: _Pairing, other: _Pairing) -> bk.Tensor:
        """[B, M, pairs of scales, L, L, L], in FOSCAT's order."""
        count, *_, scales, _ = one.v.shape[1:]
        a, b = (
            x.reshape(*x.shape[:3], -1, scales * count) for x in (one.v[:, None], other.weighted)
        )
        weights = one.weights.reshape(len(one.weights), 1, -1, 1)
        means = _gram(a, weights, b) if one is other else a.mT @ b
        places = np.arange(count * (scales * count) ** 2).reshape(count, *[scales, count] * 2)
        j2, j1 = np.tril_indices(scales)
        # As [pairs, shared, a's own, b's own]. On the sphere the shared one is the second.
        chosen = places[:, j1, :, j2].transpose((0, 1, 3, 2) if self.use_2D else (0, 3, 2, 1))
        return bk.take(means.reshape(*means.shape[:2], -1), np.ascontiguousarray(chosen), axis=2)

    def _joined(self, scales: list[bk.Tensor]) -> Tensor:
        joined = bk.concat(scales, axis=2)
        return Tensor(joined.reshape(joined.shape[:3]) if self.use_1D else joined)
