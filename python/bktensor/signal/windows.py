"""Windows. Each is symmetric, as for the design of filters, or with `sym=False` periodic."""

from bktensor._core import Tensor
from bktensor._core._signal import get_window as get_window
from bktensor.typing import DeviceLike, DTypeLike


def boxcar(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """All ones."""
    return get_window("boxcar", M, not sym, dtype=dtype, device=device)


def bartlett(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A triangle that is 0 at both ends."""
    return get_window("bartlett", M, not sym, dtype=dtype, device=device)


def triang(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A triangle that stops short of 0."""
    return get_window("triang", M, not sym, dtype=dtype, device=device)


def cosine(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Half a cycle of a cosine."""
    return get_window("cosine", M, not sym, dtype=dtype, device=device)


def hann(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A raised cosine that is 0 at both ends."""
    return get_window("hann", M, not sym, dtype=dtype, device=device)


def hamming(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A raised cosine whose first sidelobe nearly cancels."""
    return get_window("hamming", M, not sym, dtype=dtype, device=device)


def blackman(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Three cosine terms, with sidelobes 58 dB down."""
    return get_window("blackman", M, not sym, dtype=dtype, device=device)


def blackmanharris(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Four cosine terms, with sidelobes 92 dB down."""
    return get_window("blackmanharris", M, not sym, dtype=dtype, device=device)


def nuttall(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Four cosine terms, with sidelobes 98 dB down."""
    return get_window("nuttall", M, not sym, dtype=dtype, device=device)


def flattop(
    M: int, sym: bool = True, *, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Five cosine terms, which give a tone's amplitude wherever it falls between bins."""
    return get_window("flattop", M, not sym, dtype=dtype, device=device)


def kaiser(
    M: int,
    beta: float,
    sym: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A larger beta gives lower sidelobes and a wider main lobe."""
    return get_window(("kaiser", beta), M, not sym, dtype=dtype, device=device)


def tukey(
    M: int,
    alpha: float = 0.5,
    sym: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """Flat, with the share alpha of it tapered by cosines."""
    return get_window(("tukey", alpha), M, not sym, dtype=dtype, device=device)


def gaussian(
    M: int,
    std: float,
    sym: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A bell whose standard deviation is std samples."""
    return get_window(("gaussian", std), M, not sym, dtype=dtype, device=device)


def taylor(
    M: int,
    nbar: int = 4,
    sll: float = 30,
    norm: bool = True,
    sym: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """Its first nbar - 1 sidelobes are about sll dB down. With norm, its middle is 1."""
    return get_window(("taylor", nbar, sll, norm), M, not sym, dtype=dtype, device=device)


def chebwin(
    M: int,
    at: float,
    sym: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """The narrowest main lobe for sidelobes that are all `at` dB down."""
    return get_window(("chebwin", at), M, not sym, dtype=dtype, device=device)
