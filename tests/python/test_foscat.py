"""What of the adapter for FOSCAT needs neither FOSCAT nor torch. tests/foscat has the rest."""

import copy
import importlib.metadata
import pickle
import sys
import tomllib
import types
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

import bktensor as bk
from bktensor import foscat
from bktensor.foscat import Tensor, _deferred
from bktensor.foscat._backend import Backend
from bktensor.foscat._loss import LossBackend

backend = Backend("float64")
random = np.random.default_rng(0)


def ramp(*shape):
    return np.arange(1.0, 1 + np.prod(shape)).reshape(shape)


def stepper(function):
    """Gives the loss and its gradient at a point, as FOSCAT's Synthesis asks for them."""
    losses, loss = LossBackend(None, 0, 0), types.SimpleNamespace(eval=lambda x, _: function(x))
    return lambda x: [part.numpy() for part in losses.loss(x, None, loss, None)]


@pytest.fixture
def compilations(monkeypatch):
    """Counts the programs that are compiled with a gradient."""
    made, value_and_grad = [], bk.value_and_grad
    monkeypatch.setattr(bk, "value_and_grad", lambda f: made.append(f) or value_and_grad(f))
    return made


def test_install_checks_the_version_and_the_order(monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", absent)
    with pytest.raises(ImportError, match=r"not installed.*bktensor\[foscat\]"):
        foscat.install()
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "2026.7.1")
    with pytest.raises(ImportError, match=r"needs FOSCAT 2026\.6\.1, not 2026\.7\.1"):
        foscat.install()
    monkeypatch.setattr(importlib.metadata, "version", lambda _: "2026.6.1")
    monkeypatch.setitem(sys.modules, "foscat.FoCUS", types.ModuleType("foscat.FoCUS"))
    with pytest.raises(RuntimeError, match=r"before FOSCAT is imported, as foscat\.FoCUS"):
        foscat.install()


def test_the_extra_brings_the_version_that_install_needs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"foscat=={foscat.FOSCAT_VERSION}" in project["optional-dependencies"]["foscat"]


def test_a_statistic_divided_by_its_own_real_part_changes_that_too():
    statistic = backend.bk_cast(ramp(2, 3)) * 2
    norm = backend.bk_real(statistic)
    statistic /= norm
    np.testing.assert_array_equal(norm.numpy(), np.ones((2, 3)))


@pytest.mark.parametrize(
    "code",
    [
        "part = x[1]; x += 1; x = part",
        "x[0][1][2] = 0",
        "part = x.reshape(6, 4); part *= 2",
        "x[..., 1] += x[..., 2]",
        "x[x.real > 7] = 1j",
        "x.T[0] = 5",
        "part = x.real; part /= 4",
        "part = x.imag; x *= 1j; x = part",
        "part = x[[0]]; part += 1",
        "part = x + 0; part -= 1",
    ],
)
def test_writes_reach_what_they_reach_in_numpy(code):
    array = ramp(2, 3, 4) * (1 + 2j)
    ours, theirs = {"x": Tensor(bk.asarray(array))}, {"x": array}
    exec(code, ours)
    exec(code, theirs)
    np.testing.assert_array_equal(ours["x"].numpy(), theirs["x"], strict=True)


def test_memory_is_shared_with_numpy_unless_a_cast_converts():
    array = ramp(4)
    shared, converted = backend.bk_cast(array), Backend("float32").bk_cast(array)
    array[0] = 9
    shared[1] = 8
    assert shared.tolist() == array.tolist() == [9, 8, 3, 4] and converted.tolist() == [1, 2, 3, 4]
    doubled = 2 * converted
    tail = doubled[2:]
    tail.numpy()[0] = 0
    assert doubled.tolist() == [2, 4, 0, 8] and tail.tolist() == [0, 8]
    for duplicate in [copy.deepcopy(doubled), pickle.loads(pickle.dumps(doubled))]:
        duplicate += 1
        assert duplicate.tolist() == [3, 5, 1, 9] and doubled.tolist() == [2, 4, 0, 8]


def test_a_write_that_torch_may_or_may_not_share_raises_where_it_would_be_seen():
    x = Tensor(bk.asarray(ramp(2, 3)))
    flat = x.T.reshape(-1)
    flat += 1
    assert flat.tolist() == [2, 5, 3, 6, 4, 7]
    with pytest.raises(NotImplementedError, match="clone"):
        x.sum()
    x = Tensor(bk.asarray(ramp(2, 3)))
    flat = x.T.reshape(-1)
    x += 1
    with pytest.raises(NotImplementedError, match="clone"):
        flat.sum()


def test_convolutions_and_sparse_matrices_have_the_layouts_of_torchs_backend():
    images, filters = random.normal(size=(2, 6, 7)), random.normal(size=(3, 5, 3))
    expected = [[scipy.ndimage.correlate(x, w, mode="mirror") for w in filters] for x in images]
    np.testing.assert_allclose(backend.conv2d(images, filters), expected, 1e-12)
    expected = [np.convolve(x, filters[0, :, 0], "same") for x in images[0]]
    np.testing.assert_allclose(backend.conv1d(images[0], filters[0, :, 0]), expected, 1e-12)
    places = backend.bk_constant(np.array([[0, 1, 1], [2, 0, 0]]))
    matrix = backend.bk_SparseTensor(places, backend.bk_cast(ramp(3)), dense_shape=[2, 3])
    assert backend.bk_sparse_dense_matmul(np.array([[1.0, 10]]), matrix).tolist() == [[50, 0, 1]]


def test_a_loss_sees_each_change_of_its_state_and_compiles_once(compilations):
    state = {"calls": 0, "last": backend.bk_cast(np.zeros(3))}
    data = np.zeros(3)

    def loss(x):
        state["calls"] += 1
        data[0] += 1
        offset, state["last"] = backend.bk_cast(data) + state["last"], x.detach().clone()
        return state["calls"] * ((x - offset) ** 2).sum()

    step, last = stepper(loss), 0
    for calls, x in enumerate(random.normal(size=(4, 3)), 1):
        value, gradient = step(x)
        residual, last = x - [calls, 0, 0] - last, x
        np.testing.assert_allclose(value, calls * residual @ residual, 1e-14)
        np.testing.assert_allclose(gradient, 2 * calls * residual, 1e-14)
    assert len(compilations) == 1


def test_a_loss_may_branch_on_its_values_and_outgrow_its_programs():
    step = stepper(lambda x: x[int(x.argmax())] ** 2 if x.min() > 0 else x.sum())
    size = _deferred.MOST_PROGRAMS + 2
    for x in 1 + 2 * np.eye(size):
        value, gradient = step(x)
        assert value == 9 and (gradient == 3 * (x - 1)).all()
    assert step(np.full(size, -1.0))[0] == -size


@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (lambda x: np.sum(np.asarray(x)), RuntimeError, "NumPy would lose"),
        (lambda x: x.sum().item(), RuntimeError, "a float, has no gradient"),
        (lambda x: x.detach().sum(), RuntimeError, "has no gradient"),
        (lambda x: x, RuntimeError, r"one real number, not torch.float64\[3\]"),
        (lambda x: x.detach().add_(1), NotImplementedError, r"detach\(\).clone\(\)"),
        (lambda x: x.clone().add_(1j), RuntimeError, "cannot be stored in place"),
        (lambda x: x.to("float16"), NotImplementedError, "float16 is not covered"),
        (lambda x: x.sum().backward(), AttributeError, "not cover torch's Tensor.backward"),
        (lambda x: backend.backend.einsum("i->", x), AttributeError, "not cover torch.einsum"),
        (lambda x: backend.bk_masked_median(x, x), AttributeError, "not cover the backend's"),
        (lambda x: stepper(lambda y: (x * y).sum())(ramp(3)), NotImplementedError, "within"),
    ],
)
def test_what_is_not_covered_raises(loss, error, message):
    with pytest.raises(error, match=message):
        stepper(loss)(ramp(3))
