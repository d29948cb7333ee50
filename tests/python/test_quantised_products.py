"""MatMulInteger is exact, however long its sums."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import bktensor as bk


def product_of(path, device, given, weights):
    def described(name, values):
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        return helper.make_tensor_value_info(name, kind, values.shape)

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b", "a_zero", "b_zero"], ["y"])],
        "product",
        [described(*item) for item in given.items()],
        [helper.make_tensor_value_info("y", onnx.TensorProto.INT32, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return np.asarray(bk.Model(path, device=device)(*given.values())[0])


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("terms", [258, 259, 1500])
@pytest.mark.parametrize("lowest", [-128, -108, 120])
def test_sums_beyond_the_bits_of_float32(tmp_path, device, constant, terms, lowest):
    random = np.random.default_rng(terms)
    a = random.integers(250, 256, (2, 5, terms), np.uint8)
    b = random.integers(lowest, lowest + 8, (terms, 40), np.int8)
    a[0, 0], b[:, 0] = 255, lowest + 7
    left = {"a": a, "a_zero": np.array(0, np.uint8)}
    right = {"b": b, "b_zero": np.full(40, -128, np.int8)}
    given, weights = (left, right) if constant else (left | right, {})
    found = product_of(tmp_path / "model.onnx", device, given, weights)
    np.testing.assert_array_equal(
        found, a.astype(np.int32) @ (b.astype(np.int32) + 128), strict=True
    )
