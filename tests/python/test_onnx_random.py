"""ONNX's random ops: their distributions, and when their draws repeat."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import loaded, one_node, parsed, run
from scipy import special, stats

import bktensor as bk

COUNT = 20000
NOISE = """g (float[4] x) => (float[4] y, float[4] z, float[3,4] turns) {
    y = RandomNormalLike(x)
    z = RandomNormalLike(x)
    three = Constant<value_int=3>()
    turns = Loop(three, ) <body = b (int64 i, bool go) => (bool on, float[4] u) {
        on = Identity(go)
        u = RandomUniform<shape=[4]>()
    }>
}"""
X = np.zeros(4, "f4")


def drawn(device, op, inputs, outputs=1, **attributes):
    model = loaded(one_node(op, inputs, outputs, **attributes), device)
    model.seed(1)
    return run(model, inputs)


def rows(model):
    return np.vstack([np.asarray(y) for y in model(X)])


@pytest.mark.parametrize(
    ("op", "attributes", "law"),
    [
        ("RandomNormal", {}, stats.norm()),
        ("RandomNormal", {"mean": 3.0, "scale": 0.5}, stats.norm(3, 0.5)),
        ("RandomUniform", {}, stats.uniform()),
        ("RandomUniform", {"low": -2.0, "high": 5.0}, stats.uniform(-2, 7)),
    ],
)
def test_distributions(op, attributes, law, device):
    draws = {
        "f4": drawn(device, op, [], shape=[COUNT], **attributes),
        "f2": drawn(device, op + "Like", [np.zeros(COUNT, "f2")], **attributes),
        "f8": drawn(
            device, op + "Like", [np.zeros(COUNT, "i1")], dtype=TensorProto.DOUBLE, **attributes
        ),
    }
    for dtype, (y,) in draws.items():
        assert (y.dtype, y.shape) == (dtype, (COUNT,))
        assert stats.kstest(y.astype("f8"), law.cdf).pvalue > 1e-3


def test_bernoulli(device):
    (y,) = drawn(device, "Bernoulli", [np.tile(np.array([0, 0.2, 1], "f4"), (COUNT, 1))])
    assert (y[:, 0].max(), y[:, 2].min()) == (0, 1)
    assert stats.binomtest(int(y[:, 1].sum()), COUNT, 0.2).pvalue > 1e-3


def test_multinomial(device):
    scores = np.array([[1000, 1001, 999, -np.inf], [-np.inf, 0, 0, 2]], "f4")
    (y,) = drawn(device, "Multinomial", [scores], sample_size=COUNT)
    assert (y.dtype, y.shape) == ("i4", (2, COUNT))
    for row, chances in zip(y, special.softmax(scores.astype("f8"), 1), strict=True):
        counts = np.bincount(row, minlength=4)
        assert counts[chances == 0] == 0
        assert stats.chisquare(counts[chances > 0], COUNT * chances[chances > 0]).pvalue > 1e-3


def test_dropout_in_training(device):
    x = np.arange(1, COUNT + 1, dtype="f4")
    y, kept = drawn(device, "Dropout", [x, np.array(0.75, "f4"), np.array(True)], 2)
    np.testing.assert_array_equal(y, 4 * x * kept, strict=True)
    assert stats.binomtest(int(kept.sum()), COUNT, 0.25).pvalue > 1e-3


@pytest.mark.parametrize(
    "wrap", [lambda model: model, lambda model: bk.compile(lambda x: model(x))]
)
def test_each_call_node_and_turn_draws_afresh_and_a_seed_repeats_them(wrap, device):
    model = loaded(parsed(NOISE), device)
    call = wrap(model)
    given = lambda _: call(bk.asarray(X, device=device))  # noqa: E731
    model.seed(5)
    first = np.vstack([rows(given), rows(given), rows(given)])
    assert len(np.unique(first)) == first.size
    model.seed(5)
    np.testing.assert_array_equal(np.vstack([rows(given), rows(given), rows(given)]), first)
    model.seed(6)
    assert not np.isin(rows(given), first).any()


def test_a_seed_gives_one_result_on_every_load_and_backend():
    models = [loaded(parsed(NOISE), device) for device in ("cpu", "reference")]
    assert not np.array_equal(rows(models[0]), rows(models[1]))
    for model in models:
        model.seed(5)
    np.testing.assert_allclose(rows(models[0]), rows(models[1]), atol=1e-5)


def test_a_node_keeps_its_own_seed():
    one, other, third = (
        loaded(one_node("RandomUniformLike", [X], seed=s)) for s in (0.5, 0.5, 0.25)
    )
    first = rows(one)
    assert np.array_equal(rows(other), first)
    assert not np.isin(np.vstack([rows(one), rows(third)]), first).any()
    one.seed(9)
    assert np.array_equal(rows(one), first)


def test_a_shape_that_is_drawn_is_drawn_at_each_call():
    model = loaded(
        parsed("""g () => (y) {
        u = RandomUniform<shape=[1], high=100.0>()
        size = Cast<to=7>(u)
        y = ConstantOfShape(size)
    }""")
    )
    model.seed(1)
    assert len({model()[0].shape for _ in range(5)}) > 1
