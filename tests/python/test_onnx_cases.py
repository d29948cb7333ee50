"""The node cases of the onnx package, which it generates here. Each passes or is refused."""

import copy
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import as_array, by_reference, held, loaded, run

import bktensor as bk

# The tolerance of most of these is finer than the rounding of their dtype.
ROUNDED = (
    r"test_(attention_.*_(bf16|bf16_expanded|fp16_expanded)|dft_inverse(_opset19)?"
    r"|logsoftmax_small_log_probability_.*_expanded.*)"
)
# They expect NumPy's own draws. test_onnx_random.py has these ops.
RANDOM = r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)"
# It counts what lies past the input as padding, which onnxruntime and PyTorch do not.
OVERHANG = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
LACKING = (
    r"ai\.onnx\..*|String.*|RegexFullMatch|TfIdfVectorizer|ImageDecoder|DequantizePacked"
    r"|tensors of strings|(sequences|optional values) as inputs or outputs"
)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return {case.name: case for case in collect_testcases(None)}


def agrees(case, y, expected):
    if y.shape != held(expected).shape or y.dtype != held(expected).dtype:
        return False
    if re.fullmatch(RANDOM, case.name):
        return True
    if re.fullmatch(ROUNDED, case.name):
        dtype = as_array(expected).dtype
        spacing = 2.0**-7 if dtype.name == "bfloat16" else np.finfo(dtype).eps
        return np.all(abs(y - held(expected)) <= spacing * abs(held(expected)).max())
    if y.dtype.kind != "f":
        return np.array_equal(y, held(expected))
    return np.allclose(y, held(expected), case.rtol, case.atol, equal_nan=True)


def passed_on(device, chosen):
    """The names of the cases that pass, less those that are rounded or random."""
    passed, wrong = [], []
    for case in chosen:
        try:
            model = loaded(case.model, device)
        except bk.UnsupportedError as error:
            for cause in str(error).split("lacks: ")[1].split(", "):
                assert re.fullmatch(LACKING, cause), case.name
            continue
        right = all(
            agrees(case, y, expected)
            for inputs, outputs in case.data_sets
            for y, expected in zip(run(model, inputs), outputs, strict=True)
        )
        if not right:
            wrong.append(case.name)
        elif not re.fullmatch(f"{ROUNDED}|{RANDOM}", case.name):
            passed.append(case.name)
    assert set(wrong) <= {OVERHANG}
    return passed


def test_all_cases(cases, device):
    assert len(passed_on(device, cases.values())) >= 2076


def test_the_last_case_of_each_op_on_cuda(cases):
    try:
        bk.backend("cuda")
    except bk.BackendError as error:
        pytest.skip(str(error))
    alone = (case for case in cases.values() if len(case.model.graph.node) == 1)
    last = {case.model.graph.node[0].op_type: case for case in alone}
    assert len(passed_on("cuda", last.values())) >= 170


def test_what_lies_past_the_input_is_no_padding(cases):
    case = cases[OVERHANG]
    without = copy.deepcopy(case.model)
    next(a for a in without.graph.node[0].attribute if a.name == "count_include_pad").i = 0
    inputs = case.data_sets[0][0]
    np.testing.assert_allclose(
        run(loaded(case.model), inputs), by_reference(without, inputs), atol=1e-6
    )


def on_tensors_alone(case):
    """The model with nodes that build its sequences and take them apart, and its data to match."""
    model = copy.deepcopy(case.model)
    graph, (inputs, outputs) = model.graph, case.data_sets[0]
    before, after, given, wanted = [], [], {}, {}
    for value, x in zip(graph.input, inputs, strict=True):
        parts = [] if x is None else x if isinstance(x, list) else [x]
        names = [f"{value.name}[{i}]" for i in range(len(parts))]
        given |= zip(names, parts, strict=True)
        op = (
            "Optional" if not isinstance(x, list) else "SequenceConstruct" if x else "SequenceEmpty"
        )
        before.append(helper.make_node(op, names, [value.name]))
    for value, y in zip(graph.output, outputs, strict=True):
        if not isinstance(y, list):
            wanted[value.name] = y
            continue
        after.append(helper.make_node("SequenceLength", [value.name], [f"len({value.name})"]))
        wanted[f"len({value.name})"] = np.array(len(y))
        for i, item in enumerate(y):
            place, name = f"{value.name}:{i}", f"{value.name}<{i}>"
            after.append(helper.make_node("Constant", [], [place], value_int=i))
            after.append(helper.make_node("SequenceAt", [value.name, place], [name]))
            wanted[name] = item
    untyped = helper.make_empty_tensor_value_info
    nodes = [*before, *graph.node, *after]
    graph.CopyFrom(helper.make_graph(nodes, "", map(untyped, given), map(untyped, wanted)))
    return model, given, wanted.values()


def test_sequences_and_optional_values_within_a_model(cases, device):
    def has_them(graph):
        return any(
            not v.type.HasField("tensor_type") and v.type != onnx.TypeProto()
            for v in [*graph.input, *graph.output]
        )

    chosen = [case for case in cases.values() if has_them(case.model.graph)]
    assert len(chosen) >= 29
    for case in chosen:
        model, inputs, outputs = on_tensors_alone(case)
        for y, expected in zip(loaded(model, device)(inputs), outputs, strict=True):
            np.testing.assert_allclose(np.asarray(y), expected, case.rtol, err_msg=case.name)
