"""Small ONNX models, and running them on NumPy arrays."""

import re

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import bktensor as bk

NEWEST = onnx.defs.onnx_opset_version()


def parsed(text, opset=NEWEST):
    """From ONNX's text syntax. Local functions have the domain "local"."""
    return onnx.parser.parse_model(f'<opset_import: ["" : {opset}, "local" : 1]> {text}')


def one_node(op, inputs, outputs=1, opset=NEWEST, **attributes):
    """With the types of `inputs`, in which None is one that is left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    node = helper.make_node(op, names, [f"y{i}" for i in range(outputs)], **attributes)
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in zip(names, inputs, strict=True)
        if name
    ]
    graph = helper.make_graph(
        [node], op, declared, map(helper.make_empty_tensor_value_info, node.output)
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def loaded(model, device="cpu"):
    return bk.Model(model.SerializeToString(), device)


def as_array(x):
    return numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


def held(x):
    """An array of a type that NumPy itself lacks, in one that it has."""
    x = as_array(x)
    if re.match("bfloat16|float[468]_", x.dtype.name):
        return x.astype("f4")
    return x.astype(x.dtype.name[0] + "1") if re.fullmatch("u?int[24]", x.dtype.name) else x


def run(model, inputs):
    """Outputs in bfloat16 come as float32."""
    given = [x for x in inputs if x is not None]
    outputs = model(
        *(bk.astype(bk.asarray(held(x)), v.dtype) for x, v in zip(given, model.inputs, strict=True))
    )
    for y, declared in zip(outputs, model.outputs, strict=True):
        assert declared.dtype is None or y.dtype == declared.dtype
    return [np.asarray(bk.astype(y, bk.float32) if y.dtype == bk.bfloat16 else y) for y in outputs]


def by_reference(model, inputs):
    given = [x for x in inputs if x is not None]
    names = [value.name for value in model.graph.input]
    return ReferenceEvaluator(model).run(None, dict(zip(names, given, strict=True)))


def check_with_reference(model, inputs, device):
    for y, expected in zip(
        run(loaded(model, device), inputs), by_reference(model, inputs), strict=True
    ):
        np.testing.assert_allclose(y, held(expected), rtol=1e-5, atol=1e-5, strict=True)
