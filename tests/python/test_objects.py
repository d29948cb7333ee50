"""Containers of parameters, signatures, pickling and archives."""

import copy
import dataclasses
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from operands import check

import bktensor as bk

MODEL = Path(__file__).parents[1] / "model/samples/layer"


@dataclasses.dataclass
class Line:
    slope: object
    offsets: object


@bk.compile
def doubled(x):
    return 2 * x


def cubed(x):
    return x**3


def restored(value):
    return pickle.loads(pickle.dumps(value))


def test_tree_map():
    tree = {"line": Line(1.0, [bk.ones(2), 3]), "name": "kept"}
    total = bk.tree_map(lambda a, b: a + b, tree, dict(reversed(tree.items())))
    assert (total["line"].slope, total["line"].offsets[1], total["name"]) == (2, 6, "kept")
    assert len(bk.tree_leaves(tree)) == 3
    with pytest.raises(TypeError, match=r"tree\['line'\]\.offsets is a list of 2 in one"):
        bk.tree_map(max, tree, tree | {"line": Line(1.0, [])})


def test_lbfgs_takes_a_dict_of_mixed_parts():
    def loss(p):
        return (
            (p["a"] - 1) ** 2 + bk.sum(abs(p["z"] - 2j) ** 2) + bk.sum((p["line"].offsets + 3) ** 2)
        )

    start = {"a": 0, "z": np.zeros(2, complex), "line": Line(None, np.zeros((2, 2)))}
    point = restored(bk.optimize.lbfgs(loss, start)).point
    assert float(point["a"]) == pytest.approx(1, abs=1e-6)
    np.testing.assert_allclose(point["z"], [2j, 2j], atol=1e-6)
    np.testing.assert_allclose(point["line"].offsets, np.full((2, 2), -3.0), atol=1e-6, strict=True)


def test_the_sampler_takes_a_dict(tmp_path):
    def log_density(p):
        return -0.5 * ((p["mu"] - 3) ** 2 + bk.sum((p["u"] / 2) ** 2))

    samples = restored(bk.mcmc.sample_nuts(log_density, {"mu": 0.0, "u": [0, 0]}))
    assert samples.draws["u"].shape == (4, 1000, 2)
    assert repr(samples) == "Samples(float64[4, 1000, 3], 0 warnings)"
    assert samples.steps.min() >= 1
    summaries = restored(bk.mcmc.summarize(samples.draws))
    assert summaries["mu"][0].mean == pytest.approx(3, abs=0.1)
    assert summaries["u"][1].sd == pytest.approx(2, abs=0.15)
    assert ",mu,u.1,u.2\n" in bk.mcmc.save_cmdstan_csv(tmp_path / "d.csv", samples)[0].read_text()
    kept = bk.mcmc.sample_nuts(log_density, {"mu": 0.0, "u": [0, 0]}, keep=lambda p: {"m": p["mu"]})
    check(kept.draws["m"], samples.draws["mu"].astype(bk.float32), np.float64)


def test_every_function_has_a_signature():
    modules = (bk, bk.fft, bk.linalg, bk.signal, bk.random, bk.mcmc, bk.workloads)
    for space in (*modules, bk.Tensor, bk.ones(1)):
        for name in dir(space):
            member = getattr(space, name) if name[0] != "_" and name != "mT" else None
            if (
                callable(member)
                and not isinstance(member, type)
                and type(member).__module__ != "typing"
            ):
                assert [*inspect.signature(member).parameters] != ["args", "kwargs"], name
    parameters = inspect.signature(bk.sum).parameters.values()
    assert [(p.name, p.kind, p.default) for p in parameters][::3] == [
        ("x", inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.empty),
        ("keepdims", inspect.Parameter.KEYWORD_ONLY, False),
    ]
    assert [*inspect.signature(bk.ones(1).astype).parameters] == ["dtype"]
    assert [*inspect.signature(bk.compile(bk.grad(cubed))).parameters] == ["x"]


def test_functions_can_be_pickled():
    for function in (bk.sum, bk.linalg.solve, bk.fft.fft, bk.Tensor.sum, doubled):
        assert restored(function) is function
    transformed = bk.compile(bk.vmap(bk.grad(bk.checkpoint(cubed))))
    assert repr(transformed) == "compile(vmap(grad(checkpoint(cubed))))"
    assert restored(transformed)(bk.asarray([1.0, 2])).tolist() == [3, 12]
    assert copy.deepcopy(transformed) is transformed
    assert restored(bk.ones(3).sum)() == 3


def test_devices_matrices_and_models_can_be_pickled(device):
    backend = bk.backend(device, "float64")
    assert restored(backend.device) == backend.device
    assert repr(restored(backend)) == repr(backend)
    matrix = restored(bk.SparseMatrix([[1, 0]], backend.bk_cast([5]), (2, 2)))
    assert (matrix.to_dense().tolist(), matrix.device) == ([[0, 0], [5, 0]], backend.device)
    model = restored(bk.Model(MODEL, device))
    assert repr(model).startswith(f"Model({model.inputs[0]!r} -> ")
    given, expected = (
        bk.load_tensor(MODEL / f"test_data_set_0/{name}_0.pb") for name in ("input", "output")
    )
    check(model(given)[0], expected)


def test_archives(tmp_path):
    path, a = tmp_path / "a.npz", np.arange(3.0)
    bk.save_tensor(path, a)
    check(bk.load_tensor(path), np.load(path)["arr_0"])
    bk.save_npz(path, {"x": a, "y": bk.asarray(-a)}, compressed=True)
    check(bk.load_tensor(path, "y"), -a)
    with pytest.raises(bk.FileError, match="2 tensors, and not one: x, y"):
        bk.load_tensor(path)
    np.savez(path, x=a, note="text")
    with pytest.warns(UserWarning, match="note is left out"):
        check(bk.load_npz(path)["x"], a)


def test_the_namespace_describes_itself():
    info = bk.__array_namespace_info__()
    assert info.default_dtypes()["real floating"] == bk.zeros(1).dtype
    assert info.default_device() in info.devices()
    assert [*info.dtypes(kind=("bool", "complex floating"))] == ["bool", "complex64", "complex128"]
    assert (
        bk.zeros((1,) * info.capabilities()["max dimensions"]).to_device("cpu", stream=None).size
        == 1
    )
