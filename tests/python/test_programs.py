"""Transforms, algorithms, models and workloads."""

import _thread
import collections
import dataclasses
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from operands import check

import bktensor as bk
from bktensor import workloads

backend = bk.backend(precision="float64")
a = np.array([0.5, -1.0, 2.0])
x = bk.asarray(a)


def test_a_float_is_an_argument_and_an_integer_is_part_of_the_trace():
    traces = []

    @bk.compile
    def scaled(values, factor, *, power=1):
        traces.append(power)
        return values**power * factor

    for factor in (0.1, 2.5):
        check(scaled(x, factor), a * factor)
        check(scaled(a, factor), a * factor)
        check(scaled(x, factor, power=2), a**2 * factor)
    assert traces == [1, 2]
    assert scaled(x.astype(bk.float32), 0.1).dtype == bk.float32


def test_containers_keep_their_form():
    Pair = collections.namedtuple("Pair", "weights offset")
    given = {"pair": Pair(x, 2.0), "label": "text"}
    value, slopes = bk.compile(
        bk.value_and_grad(
            lambda p: (bk.sum(p["pair"].weights ** 2) * p["pair"].offset, [p["label"]])
        )
    )(given)
    assert (float(value[0]), value[1], float(slopes["pair"].offset)) == (10.5, ["text"], 5.25)
    check(slopes["pair"].weights, 4 * a)


def test_dataclasses_and_the_order_of_keys():
    @dataclasses.dataclass(frozen=True)
    class Layer:
        weights: bk.Tensor
        power: int

    slopes = bk.compile(bk.grad(lambda p: bk.sum(p.weights**p.power)))(Layer(x, np.int64(2)))
    check(slopes.weights, 2 * a)
    assert slopes.power is None
    _, pull = bk.vjp(lambda v: {"once": v, "tenfold": 10 * v}, x)
    check(pull({"tenfold": a, "once": 0 * a})[0], 10 * a)
    check(bk.grad(lambda v: bk.sum(v[v > 0]))(x), 1.0 * (a > 0))
    assert bk.compile(lambda value: bk.full(3, value))(0.1).dtype == bk.full(3, 0.1).dtype


def test_transforms_compose():
    def wave(u, v):
        return bk.sum(bk.sin(u * v))

    du, dv = bk.grad(wave, argnums=(0, 1))(x, 2.0)
    check(du, 2 * np.cos(2 * a))
    check(dv, np.sum(a * np.cos(2 * a)))
    check(
        bk.compile(bk.vmap(bk.grad(bk.grad(wave)), in_axes=(0, None)))(x, x[2]), -4 * np.sin(2 * a)
    )
    check(bk.hessian(wave)(x, 1.0), np.diag(-np.sin(a)))
    check(bk.jacobian(lambda u: u[[2, 0]])(x), [[0.0, 0, 1], [1, 0, 0]])
    check(bk.vjp(bk.exp, x)[1](a)[0], a * np.exp(a))
    check(bk.vmap(lambda u, i: u[i], in_axes=(1, 0))(np.diag(a), np.arange(3)), a)
    matrix = bk.SparseMatrix([[0, 1]], [3.0], (1, 3))
    check(bk.compile(bk.grad(lambda m: bk.sum(m @ x)))(matrix).values, [-1.0])


def test_the_functions_own_exception_passes_through():
    def broken(_):
        raise KeyError("mine")

    for call in (
        bk.compile(broken),
        bk.grad(broken),
        bk.vmap(broken),
        lambda v: bk.mcmc.sample_nuts(broken, v),
    ):
        with pytest.raises(KeyError, match="mine"):
            call(x)
    check(bk.compile(bk.negative)(x), -a)


def test_the_sampler_finds_a_gaussians_moments():
    samples = bk.mcmc.sample_nuts(
        lambda v: -0.5 * bk.sum((v - a) ** 2), np.zeros(3), keep=lambda v: 2 * v
    )
    assert samples.draws.shape == (4, 1000, 3) and samples.diverged.shape == (4, 1000)
    for summary, centre in zip(bk.mcmc.summarize(samples.draws), a, strict=True):
        assert abs(summary.mean - 2 * centre) < 8 / summary.ess_bulk**0.5
        assert summary.sd == pytest.approx(2, rel=0.1)


def rosenbrock(v):
    return bk.sum(100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2)


def test_the_optimiser_finds_rosenbrocks_minimum():
    losses = []
    found = bk.optimize.lbfgs(
        rosenbrock,
        np.zeros(4),
        gradient_tolerance=1e-9,
        progress=lambda _, loss: losses.append(loss),
    )
    np.testing.assert_allclose(found.point, 1, 1e-7)
    assert (found.stop, losses[0]) == ("gradient", 3)


@pytest.fixture
def ctrl_c():
    """A timer that presses Ctrl-C."""
    timer = threading.Timer(0.2, _thread.interrupt_main)
    yield timer
    timer.cancel()


@pytest.mark.parametrize(
    "job",
    [
        lambda: bk.mcmc.sample_nuts(lambda v: -rosenbrock(v), np.zeros(50), warmup=10**9),
        lambda: bk.optimize.lbfgs(rosenbrock, np.zeros(100_000), iterations=10**9),
        lambda: workloads.synthesize(backend, backend.bk_random_normal((16, 16)), iterations=10**9),
    ],
)
def test_ctrl_c_stops_a_long_job_while_other_threads_run(job, ctrl_c):
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        job()


def test_threads_share_a_compiled_function():
    total = bk.compile(lambda v, k: bk.sum(v * k))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: float(total(np.ones(1000 + k % 3), float(k))), range(60)))
    assert results == [k * (1000 + k % 3) for k in range(60)]


def test_a_model():
    model = bk.Model(Path(__file__).parents[1] / "model/samples/layer")
    given = np.array([[1, 0.5, 2]], "f4")
    assert repr(model.inputs) == "[x: float32[?, 3]]"
    check(model(given)[0], np.tanh([[1.5, -2.75]]), "f4")
    check(
        bk.grad(lambda v: model(x=v)[0][0, 0])(given),
        np.array([[1, -1, 0.25]]) / np.cosh(1.5) ** 2,
        "f4",
    )
    with pytest.raises(TypeError, match="is missing"):
        model(y=given)


def test_radar_and_matrix():
    scene = workloads.radar_scene(backend, 5, 4, sources=[(1, 2, 0.5), (3, 0, -1)])
    frame = bk.compile(lambda time: workloads.radar_field(backend, scene, time))
    rows, columns = np.mgrid[:4, :5]
    expected = sum(
        np.cos(2 * np.pi * (np.hypot(rows - y, columns - x) + 3.21) + 3.21 * phase)
        for y, x, phase in [(1, 2, 0.5), (3, 0, -1)]
    )
    np.testing.assert_allclose(frame(3.21), expected, atol=1e-12)
    entries = np.reshape(workloads.matrix_entries(4), (2, 2)) * 1.0
    check(
        workloads.product(
            backend, workloads.doubled(backend, entries), workloads.added(backend, entries, 1)
        ),
        2 * entries @ (entries + 1),
    )


def test_a_hierarchical_fit_finds_the_slope_that_made_its_data():
    random = np.random.default_rng(1)
    group, dose = np.arange(200) % 10, random.normal(size=200)
    response = 3 * dose + random.normal(size=10)[group] + 0.1 * random.normal(size=200)
    data = workloads.GlmmData(backend, response, np.stack([np.ones(200), dose], 1), group)
    posterior = workloads.GlmmPosterior(backend, data)
    samples = bk.mcmc.sample_nuts(
        posterior.log_density, posterior.origin(), keep=posterior.parameters, warmup=300, draws=300
    )
    assert bk.mcmc.summarize(samples.draws)[1].mean == pytest.approx(3, abs=0.03)
    theta = workloads.glmm_test_point(backend, data)
    slope = bk.grad(lambda t: workloads.glmm_log_density(backend, data, t))(theta)
    check(slope, workloads.glmm_gradient(backend, data, theta), ulps=256)


def test_scattering_and_synthesis():
    image = np.random.default_rng(1).normal(size=(16, 16)) ** 2
    target = workloads.scattering(backend, image, orientations=2, edge=False)
    assert float(target.values[0].reshape(-1)[0]) == pytest.approx(image.mean())
    assert float(workloads.scattering_loss(backend, image, target, orientations=2, edge=False)) == 0
    made = workloads.synthesize(backend, image, levels=1, iterations=30)
    assert made.image.shape == (16, 16) and made.loss < made.noise_loss / 10


def test_conformance_can_be_run():
    trials, failures = bk.conform("cpu", filter="bk_relu/float32/*")
    assert trials > 5 and failures == {}


def test_the_manuals_example():
    root = Path(__file__).parents[2]
    example = root / "examples/python/first_program.py"
    assert example.read_text() in (root / "docs/python.md").read_text()
    field, slope = subprocess.check_output([sys.executable, example], text=True).splitlines()
    assert field == "field: 4.737054163"
    data = workloads.glmm_generated_data(backend, 32)
    within_groups = np.column_stack([data.predictors[:, 1], np.eye(32)[np.asarray(data.group)]])
    assert slope == f"slope: {np.linalg.lstsq(within_groups, data.response)[0][0]:.1f}"


def test_numpy_scalars_keep_their_meaning_under_transforms():
    def signed(flag, x):
        return bk.where(~flag, x, -x)

    check(bk.compile(signed)(np.True_, x), -a)
    check(bk.vmap(signed, (None, 0))(np.True_, x), -a)
    bytes_ = np.array([200], "u1")
    check(bk.compile(lambda x, k: x * k)(bk.asarray(bytes_), np.int64(2)), bytes_ * np.int64(2))


def test_constant_indices_stay_on_their_own_device():
    places = bk.asarray([2, 0])
    elsewhere, table = places.to_device("reference"), x.to_device("reference")

    def both(values):
        return bk.take(table, elsewhere).to_device(x.device) + bk.take(values, places)

    check(bk.compile(both)(x), 2 * a[[2, 0]])


def test_the_wave_inversion_finds_its_bodies_and_draws_them(tmp_path):
    example = Path(__file__).parents[2] / "examples/python/wave_inversion.py"
    picture = tmp_path / "found.png"
    printed = subprocess.check_output([sys.executable, example, picture], text=True)
    assert float(printed.split()[1].rstrip("%")) < 15
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_lbfgs_takes_a_gradient_from_outside():
    def bowl(at):
        x, y = np.asarray(at["x"]), np.asarray(at["y"])
        return np.sum((x - [1, 2]) ** 2) + np.cosh(y - 3), {
            "x": 2 * (x - [1, 2]),
            "y": np.sinh(y - 3),
        }

    found = bk.optimize.lbfgs(bowl, {"x": np.zeros(2), "y": np.array(0.0)}, has_gradient=True)
    np.testing.assert_allclose(
        [*found.point["x"].tolist(), float(found.point["y"])], [1, 2, 3], 1e-6
    )
