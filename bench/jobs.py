"""The jobs, each with its operands, its peers and their targets."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import ranks
import sampling
from peers import Array, Job, Operands, arrays, calls, glmm, models, radar, scattering, stan
from timing import PROGRAMS, Way, from_cold, in_cpp, in_python


@dataclass(frozen=True)
class Peer:
    name: str
    target: float | None
    """The least that the peer's time over ours should be."""
    start: Callable[[Operands], Way]


@dataclass(frozen=True)
class Contest:
    name: str
    operands: Callable[[], Operands]
    ours: Callable[[], Way]
    peers: list[Peer]
    tolerance: float
    """Of a difference between results, as a share of the largest element."""
    max_rounds: int = sys.maxsize


def python(
    name: str, target: float | None, make: Callable[[Operands], Job], calls: int = 1
) -> Peer:
    return Peer(name, target, lambda operands: in_python(make(operands), calls))


def cpp(kind: str, name: str, target: float | None) -> Peer:
    return Peer(name, target, lambda _: in_cpp(f"{kind}/{name}"))


def contest(
    name: str, operands: Callable[[], Operands], *peers: Peer, tolerance: float = 1e-5
) -> Contest:
    """The name's first word is that of the function in library.cpp."""
    return Contest(
        name, operands, partial(in_cpp, f"{name.split('_')[0]}/bktensor"), list(peers), tolerance
    )


def normal(dtype: str = "f4", **shapes: tuple[int, ...]) -> Operands:
    random = np.random.default_rng(1)

    def draw(shape: tuple[int, ...]) -> Array:
        real = random.standard_normal(shape)
        return real + 1j * random.standard_normal(shape) if dtype[0] == "c" else real

    return {name: draw(shape).astype(dtype) for name, shape in shapes.items()}


def sparse_operands(stencil: bool) -> Operands:
    """The stencil is that of a periodic 400 x 500 grid."""
    size = 200_000
    rows = np.arange(size).repeat(9)
    neighbours = np.tile([-501, -500, -499, -1, 0, 1, 499, 500, 501], size)
    columns = (
        rows + neighbours if stencil else np.random.default_rng(2).integers(size, size=9 * size)
    )
    return normal(values=(9 * size,), x=(size, 8)) | {"places": np.stack([rows, columns % size], 1)}


def radar_contests() -> Iterator[Contest]:
    for name, size, count in [("radar", 200, 5), ("radar_large", 2048, 64)]:
        numba = [python("Numba parallel", 5, radar.with_numba)] if size == 200 else []
        double = python("torch.compile", 2.5, radar.with_torch)
        yield contest(
            f"{name}_f64", partial(radar.scene, size, count, "f8"), double, *numba, tolerance=1e-11
        )
        # The cosine's argument reaches 18,000, where float32 has steps of 0.002.
        single = python("torch.compile", 1.5, radar.with_torch)
        yield contest(
            f"{name}_f32", partial(radar.scene, size, count, "f4"), single, tolerance=2e-3
        )
    torch = from_cold([sys.executable, "-B", "-m", "peers.radar"])
    ours = from_cold(
        [str(PROGRAMS / "bk"), "radar", "--backend=cpu", "--time=3.21", "--out=frame.npy"]
    )
    yield Contest(
        "radar_first", dict, lambda: ours, [Peer("torch.compile", 20, lambda _: torch)], 1e-11, 2
    )


def array_contests() -> Iterator[Contest]:
    yield contest("double_8", partial(normal, a=(8, 8)), python("NumPy", 4, arrays.double))
    yield contest(
        "add_128", partial(normal, a=(128, 128), b=(128, 128)), python("NumPy", None, arrays.add)
    )
    libraries = {
        "NumPy": arrays.with_numpy,
        "torch": arrays.with_torch,
        "torch.compile": arrays.with_torch_compile,
        "JAX": arrays.with_jax,
    }
    for kind, names, target in [
        ("add", "ab", 1.2),
        ("tanh", "abc", 1.5),
        ("columnsum", "a", 1.1),
        ("rowsum", "a", 1.1),
        ("softmax", "a", 1.1),
        ("standardise", "a", 1.1),
    ]:
        peers = [
            python(name, target, partial(make, kind))
            for name, make in libraries.items()
            if name != "NumPy" or kind not in ("softmax", "standardise")
        ]
        operands = partial(normal, "f4", **dict.fromkeys(names, (4096, 4096)))
        yield contest(f"{kind}_4096", operands, *peers, cpp(kind, "bandwidth", 0.9))


def through_package(name: str) -> Way:
    return in_python(calls.with_bktensor(name, dict(np.load("operands.npz"))))


def python_contests() -> Iterator[Contest]:
    for name in calls.CALLS:
        yield Contest(
            f"python_{name}_8",
            partial(normal, a=(8, 8)),
            partial(through_package, name),
            [python("NumPy", 1, partial(calls.with_numpy, name))],
            1e-5,
        )


def product_contests() -> Iterator[Contest]:
    for dtype, bits in [("f4", 32), ("f8", 64)]:
        for n in (32, 256, 2048):
            yield contest(
                f"gemm_f{bits}_{n}",
                partial(normal, dtype, a=(n, n), b=(n, n)),
                cpp("gemm", "OpenBLAS", 0.85 if n == 32 else 0.95),
            )
    for shape in [(256,), (4096,), (512, 512), (1 << 20,)]:
        yield contest(
            f"fft_{'x'.join(map(str, shape))}",
            partial(normal, "c8", a=shape),
            cpp("fft", "FFTW", 0.85 if shape == (256,) else 0.95),
            *([cpp("fft", "FFTW into new memory", None)] if shape == (256,) else []),
        )
    for name, stencil in [("stencil", True), ("random", False)]:
        yield contest(
            f"sparse_{name}",
            partial(sparse_operands, stencil),
            python("torch", 1.2, arrays.sparse_product),
        )
    for name, x, w in [
        ("few", (1, 256, 256, 4), (5, 5, 4, 8)),
        ("many", (1, 56, 56, 64), (3, 3, 64, 64)),
    ]:
        yield contest(
            f"conv2d_{name}", partial(normal, x=x, w=w), python("torch", 1.2, arrays.convolution)
        )


def gradient_contests() -> Iterator[Contest]:
    for groups, target in [(32, 4), (1024, None), (100_000, 1)]:
        calls = max(4, 64_000 // groups)
        for order in ("sorted", "shuffled"):
            yield contest(
                f"glmm_{groups}_{order}",
                partial(glmm.at_test_point, groups, order == "shuffled"),
                python("JAX", target, partial(glmm.gradients, calls), calls),
                cpp("glmm", "analytic loop", 1 / 1.2),
                *([cpp("glmm", "scalar tape", 5)] if groups == 32 else []),
                tolerance=1e-10,
            )
    timed = sampling.per_effective_draw
    samplers = [
        Peer("Stan", 4, lambda _: timed(stan.sampler(32))),
        Peer("NumPyro", 4, lambda _: timed(glmm.numpyro_sampler(32))),
    ]
    # Posterior means and sds, which differ by Monte Carlo error.
    yield Contest("nuts_32", dict, lambda: timed(sampling.ours(32)), samplers, 0.01)
    images = partial(normal, target=(256, 256), x=(256, 256))
    yield contest(
        "scattering_256", images, python("FOSCAT", 10, scattering.with_foscat), tolerance=1e-3
    )


def model_contests() -> Iterator[Contest]:
    for name in ("resnet18", "mobilenet_v2", "encoder"):
        peer = python("onnxruntime", 1, models.with_onnxruntime)
        yield contest(f"model_{name}", partial(models.export, name), peer, tolerance=1e-4)


def on_one_rank(way: Callable[[int], Way], _: Operands) -> Way:
    return way(1)


def rank_contests() -> Iterator[Contest]:
    apart = Peer("two halves apart", None, lambda _: ranks.gradients_apart)
    for name, way, others in [("radar", ranks.radar, []), ("glmm_100000", ranks.gradient, [apart])]:
        one = Peer("one rank", 1.7, partial(on_one_rank, way))
        yield Contest(f"two_ranks_{name}", dict, partial(way, 2), [one, *others], 1e-10)


CONTESTS = [
    *radar_contests(),
    *array_contests(),
    *python_contests(),
    *product_contests(),
    *gradient_contests(),
    *model_contests(),
    *rank_contests(),
]
