"""Models from bytes, inputs by name, local functions, and sequences within a graph."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from onnx_models import loaded, parsed

import bktensor as bk

LAYER = Path(__file__).parents[1] / "model/samples/layer"
DIFFERENCE = "g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }"
A, B = np.array([5, -7], "f4"), np.array([1, 2], "f4")
LOCAL = '<domain: "local", opset_import: ["" : 29, "local" : 1]>'


def test_a_dict_of_inputs():
    model = loaded(parsed(DIFFERENCE))
    inputs = {"b": B, "a": A}
    assert model(inputs)[0].tolist() == model(A, b=B)[0].tolist() == [4, -9]
    assert list(inputs) == ["b", "a"]
    assert bk.grad(lambda d: bk.sum(model(d)[0]))(inputs)["b"].tolist() == [-1, -1]
    for given, problem in [
        ({"a": A}, '"b" is missing'),
        ({}, '"a" is missing'),
        (inputs | {"c": A}, "'c'"),
    ]:
        with pytest.raises(TypeError, match=problem):
            model(given)
    with pytest.raises(TypeError, match="both in a dict and beside it"):
        model({"a": A}, b=B)


def test_a_model_from_bytes_is_pickled_with_them():
    model = pickle.loads(pickle.dumps(loaded(parsed(DIFFERENCE), "reference")))
    (y,) = model(A, B)
    assert (y.tolist(), y.device) == ([4, -9], bk.backend("reference").device)


def test_bytes_that_are_a_path():
    assert bk.Model(os.fsencode(LAYER)).inputs[0].name == "x"


def test_bytes_that_are_no_whole_model():
    whole = parsed(DIFFERENCE).SerializeToString()
    for contents, problem in [
        (b"", "holds no graph"),
        (whole[:30], "cut short"),
        (
            (LAYER / "model.onnx").read_bytes(),
            '"weights.bin", so the model must be read from its path',
        ),
    ]:
        with pytest.raises(bk.FileError, match=f"the model's bytes: .*{problem}"):
            bk.Model(contents)


def test_local_functions(device):
    """They nest, pass attributes on, leave an input out, and reuse the caller's names."""
    model = parsed(f"""g (float[2] x, float[2] t) => (y, z, w) {{
        y = local.Twice<slope=0.5>(x)
        z = local.Leak(x)
        w = local.Limit(x, t)
    }}
    {LOCAL} Leak<rate: float = 0.25>(t) => (x) {{ x = LeakyRelu<alpha: float = @rate>(t) }}
    {LOCAL} Twice<slope>(x) => (y) {{
        t = local.Leak<rate: float = @slope>(x)
        y = local.Leak(t)
    }}
    {LOCAL} Limit(x, low, high) => (y) {{
        yes = Constant<value = bool {{1}}>()
        y = If(yes) <then_branch = a () => (u) {{ u = Clip(x, , high) }},
                     else_branch = b () => (v) {{ v = Identity(low) }}>
    }}""")
    assert [y.tolist() for y in loaded(model, device)(A, B)] == [[5, -0.875], [5, -1.75], [5, -7]]


def test_a_function_has_its_own_opset_and_overloads():
    model = parsed("""g (float[1,2,2] x) => (y, z) { y = local.F(x) z = local.F:new(x) }
    <domain: "local", opset_import: ["" : 11]> F(x) => (y) { y = Softmax(x) }
    <domain: "local", overload: "new", opset_import: ["" : 13]> F(x) => (y) { y = Softmax(x) }""")
    assert [y.tolist()[0][0][0] for y in loaded(model)(np.zeros((1, 2, 2), "f4"))] == [0.25, 0.5]


def test_functions_that_cannot_be_inlined():
    call = "g (float[2] x) => (y) { y = local.F(x) }"
    with pytest.raises(bk.FileError, match='"F" calls itself'):
        loaded(parsed(f"{call} {LOCAL} F(x) => (y) {{ y = local.F(x) }}"))
    with pytest.raises(bk.FileError, match="more inputs or outputs"):
        loaded(parsed(f"{call} {LOCAL} F() => (y) {{ y = Constant<value_int=1>() }}"))
    with pytest.raises(bk.UnsupportedError, match=r"lacks: local\.G$"):
        loaded(parsed(f"{call} {LOCAL} F(x) => (y) {{ y = local.G(x) }}"))


def test_calls_may_not_multiply_a_model_past_its_limits():
    call = "g (float[2] x) => (y) { y = local.F40(x) }"
    functions = [f"{LOCAL} F0(x) => (y) {{ y = Neg(x) }}"] + [
        f"{LOCAL} F{i + 1}(x) => (y) {{ t = local.F{i}(x) y = local.F{i}(t) }}" for i in range(40)
    ]
    model = parsed(call + " ".join(functions))
    model.functions[0].doc_string = "." * 2**20
    with pytest.raises(bk.FileError, match="come to over 2 GiB"):
        loaded(model)


GATHERED = """g (float[N] x, int64[3] sizes) => (y, z) {
    parts = SplitToSequence(x, sizes)
    count = SequenceLength(parts)
    none = SequenceEmpty()
    yes = Constant<value = bool {1}>()
    squares = Loop(count, yes, none) <body = b (int64 i, bool go, seq(float[]) before)
                                          => (bool on, seq(float[]) after) {
        on = Identity(go)
        part = SequenceAt(parts, i)
        square = Mul(part, part)
        first = Constant<value_int=0>()
        after = SequenceInsert(before, square, first)
    }>
    y = ConcatFromSequence<axis=0>(squares)
    second = Constant<value_int=-2>()
    fewer = SequenceErase(parts, second)
    z = ConcatFromSequence<axis=-1>(fewer)
}"""


def test_a_loop_gathers_a_sequence(device):
    x = np.arange(6, dtype="f4")
    model, sizes = loaded(parsed(GATHERED), device), bk.asarray([1, 2, 3], device=device)
    assert [y.tolist() for y in model(x, sizes)] == [[9, 16, 25, 1, 4, 0], [0, 3, 4, 5]]
    assert [y.tolist() for y in model(x, [4, 0, 2])] == [[16, 25, 0, 1, 4, 9], x.tolist()]
    slope = bk.compile(bk.grad(lambda v: bk.sum(model(v, sizes)[0])))(bk.asarray(x, device=device))
    assert slope.tolist() == (2 * x).tolist()


@pytest.mark.parametrize(
    ("rest", "error", "problem"),
    [
        ("y = Identity(s)", bk.UnsupportedError, "must be a tensor, and not a sequence"),
        (
            "i = Constant<value_int=1>() y = SequenceAt(s, i)",
            IndexError,
            "no position 1 in a sequence of 1",
        ),
        ("y = SequenceLength(x)", ValueError, "should be a sequence"),
        ("o = Optional() y = OptionalGetElement(o)", ValueError, "optional value is empty"),
        ("y = Relu(s)", ValueError, "absent"),
    ],
)
def test_a_misused_sequence(rest, error, problem):
    with pytest.raises(error, match=problem):
        loaded(parsed(f"g (float[2] x) => (y) {{ s = SequenceConstruct(x) {rest} }}"))(A)
