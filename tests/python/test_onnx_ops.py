"""What ONNX's own cases leave untried, beside its reference implementation or NumPy."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import by_reference, check_with_reference, held, loaded, one_node, parsed, run

import bktensor as bk

SMALL_FLOATS = [
    "FLOAT8E4M3FN",
    "FLOAT8E4M3FNUZ",
    "FLOAT8E5M2",
    "FLOAT8E5M2FNUZ",
    "FLOAT4E2M1",
    "FLOAT6E2M3",
    "FLOAT6E3M2",
    "FLOAT8E8M0",
]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("f4")


def integers(*values):
    return np.array(values, "i8")


def check_node(device, op, inputs, outputs=1, **attributes):
    check_with_reference(one_node(op, inputs, outputs, **attributes), inputs, device)


def all_values(name):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
    bits = int(name.removeprefix("FLOAT").lstrip("UINT")[0])
    return np.arange(2**bits, dtype="u1").view(dtype)


@pytest.mark.parametrize("name", [*SMALL_FLOATS, "INT4", "UINT4", "INT2", "UINT2"])
def test_every_pattern_of_a_small_type_is_read(name, tmp_path):
    values = np.concatenate([all_values(name), all_values(name)[1:2]])
    raw = numpy_helper.from_array(values)
    (tmp_path / "x.pb").write_bytes(raw.SerializeToString())
    np.testing.assert_array_equal(bk.load_tensor(tmp_path / "x.pb"), held(values), strict=True)
    listed = helper.make_tensor("x", raw.data_type, values.shape, values)
    (tmp_path / "x.pb").write_bytes(listed.SerializeToString())
    np.testing.assert_array_equal(bk.load_tensor(tmp_path / "x.pb"), held(listed), strict=True)
    raw.raw_data = raw.raw_data[:-1]
    (tmp_path / "x.pb").write_bytes(raw.SerializeToString())
    with pytest.raises(bk.FileError, match=f"{name.lower()}.* takes"):
        bk.load_tensor(tmp_path / "x.pb")


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_casts_round_at_and_beside_every_tie(name, device):
    values = held(all_values(name)).astype("f8")
    values = np.unique(values[np.isfinite(values)])
    marks = np.concatenate(
        [values, (values[1:] + values[:-1]) / 2, values[-1] * np.arange(32, 60) / 32]
    ).astype("f4")
    x = np.concatenate(
        [marks, np.nextafter(marks, np.float32(0)), np.nextafter(marks, np.float32(np.inf))]
    )
    modes = ["up", "down", "nearest"] if name == "FLOAT8E8M0" else ["up"]
    for saturate, mode in itertools.product([0, 1], modes):
        # Below the least power of two, the reference saturates where the specification gives NaN.
        given = [x[x >= 2.0**-127] if name == "FLOAT8E8M0" and not saturate else x]
        model = one_node(
            "Cast", given, to=getattr(TensorProto, name), saturate=saturate, round_mode=mode
        )
        np.testing.assert_array_equal(
            run(loaded(model, device), given)[0], held(by_reference(model, given)[0])
        )


@pytest.mark.parametrize(("opset", "expected"), [(23, np.nan), (24, 240)])
def test_infinity_saturates_from_opset_24(opset, expected):
    x = [np.array(np.inf, "f4")]
    model = one_node("Cast", x, opset=opset, to=TensorProto.FLOAT8E4M3FNUZ)
    np.testing.assert_array_equal(run(loaded(model), x)[0], expected)


def test_a_small_type_is_followed_through_the_graph(device):
    model = parsed("""g (float[3] x, bool c) => (float[3] y) {
        zero = Constant<value = float[1] {0}>()
        small = Cast<to=22>(zero)
        turned = Transpose(small)
        y = If(c) <then_branch = a () => (float[3] u) {
                       one = Constant<value = float[1] {1}>()
                       q = QuantizeLinear(x, one, turned)
                       u = DequantizeLinear(q, one, turned) },
                   else_branch = b () => (float[3] v) { v = Neg(x) }>
    }""")
    (y,) = run(loaded(model, device), [np.array([-20, 2.5, 20], "f4"), np.array(True)])
    assert y.tolist() == [-8, 2, 7]
    with pytest.raises(bk.UnsupportedError, match="lacks: Add of float8e5m2"):
        loaded(parsed("g (float[3] x) => (y) { s = Cast<to=19>(x) y = Add(s, s) }"))


@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min", "mean"])
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_scatters_reduce_many_updates_of_one_place(reduction, dtype, device):
    places = np.random.default_rng(1).integers(-4, 4, (37, 3))
    x, updates = (3 * normal(6, 3)).astype(dtype), (1.5 * normal(37, 3)).astype(dtype)
    if dtype == "f4":
        updates[5, 1] = np.nan
    combine = {"add": np.sum, "mul": np.prod, "max": np.max, "min": np.min}.get(
        reduction, np.mean if dtype == "f4" else lambda terms: sum(terms) // len(terms)
    )
    for op, indices in [("ScatterElements", places), ("ScatterND", places[:, :1])]:
        hits = np.broadcast_to(indices % 6, updates.shape)
        expected = [
            [combine(np.append(updates[hits[:, j] == i, j], x[i, j])) for j in range(3)]
            for i in range(6)
        ]
        inputs = [x, indices, updates]
        (y,) = run(loaded(one_node(op, inputs, reduction=reduction), device), inputs)
        np.testing.assert_allclose(y, np.array(expected, dtype), 1e-5, 1e-6, strict=True)


def test_a_mean_of_integers_does_not_overflow(device):
    inputs = [integers(2**63 - 1), integers(0, 0), integers(2**63 - 2, 2**63 - 4)]
    (y,) = run(loaded(one_node("ScatterElements", inputs, reduction="mean"), device), inputs)
    assert y.tolist() == [(3 * 2**63 - 7) // 3]


def test_a_cache_is_not_written_past_its_end():
    for start in (3, -1):
        inputs = [normal(1, 4, 2), normal(1, 2, 2), integers(start)]
        with pytest.raises(IndexError, match="out of range for an axis of size 4"):
            run(loaded(one_node("TensorScatter", inputs)), inputs)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grids_that_reach_far_outside(mode, padding, device):
    for corners, shape in itertools.product([0, 1], [(5,), (4, 3)]):
        x, grid = normal(2, 3, *shape), 2 * normal(2, *[4] * len(shape), len(shape))
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        (y,) = run(loaded(one_node("GridSample", [x, grid], **options), device), [x, grid])
        if (mode, padding) == ("cubic", "border"):
            # onnxruntime and PyTorch extend the image, where the reference clamps the place.
            span = np.array(shape[::-1], "f4") - corners
            x = np.pad(x, [(0, 0)] * 2 + [(20, 20)] * len(shape), "edge")
            grid = grid * span / (span + 40)
        (expected,) = by_reference(one_node("GridSample", [x, grid], **options), [x, grid])
        np.testing.assert_allclose(y, expected, 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("mapping", ["half_pixel", "output_half_pixel"])
def test_regions_of_any_size_take_their_own_number_of_samples(mode, mapping, device):
    regions = np.array([[0, 0, 17, 13], [3, 2, 3.5, 9], [-7, -5, 30, 6], [4, 4, 4, 4]], "f4")
    options = {"mode": mode, "coordinate_transformation_mode": mapping, "spatial_scale": 0.5}
    inputs = [normal(2, 2, 7, 9), regions, integers(1, 0, 1, 0)]
    check_node(device, "RoiAlign", inputs, output_height=2, output_width=3, **options)


def test_deformed_convolution_with_groups(device):
    inputs = [
        normal(2, 4, 5, 6),
        normal(6, 2, 2, 3),
        normal(2, 24, 3, 3),
        normal(6),
        normal(2, 12, 3, 3),
    ]
    options = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}
    check_node(device, "DeformConv", inputs, group=2, offset_group=2, **options)


@pytest.mark.parametrize(("rows", "groups"), [(1, 8), (23, 4), (40, 7)])
def test_groups_of_uneven_size(rows, groups, device):
    chosen = np.minimum(np.random.default_rng(rows).geometric(0.4, (rows, 2)), groups) - 1
    check_node(
        device, "GroupedMatMul", [normal(rows, 3), normal(groups, 3, 5), chosen, normal(groups, 5)]
    )


def test_causal_attention_ends_at_the_last_key_that_is_not_padding(device):
    """Equal scores make each result the mean of the values that its query sees."""
    values = np.tile(np.arange(1, 6, dtype="f4").reshape(1, 1, 5, 1), (2, 1, 1, 1))
    inputs = [np.zeros((2, 1, 3, 1), "f4"), values, values, None, None, None, integers(4, 2)]
    (y,) = run(loaded(one_node("Attention", inputs, is_causal=1), device), inputs)
    np.testing.assert_allclose(y.reshape(2, 3), [[1.5, 2, 2.5], [0, 1, 1.5]], 1e-6)


@pytest.mark.parametrize(("opset", "edge"), [(17, 4 / 46), (28, 4 / 46), (29, 0.08)])
def test_hamming_window_follows_its_opset(opset, edge):
    (y,) = run(loaded(one_node("HammingWindow", [np.array(4)], opset=opset)), [np.array(4)])
    np.testing.assert_allclose(y[[0, 2]], [edge, 1], 1e-6)


def test_running_log_sums_over_a_wide_range(device):
    x = np.concatenate(
        [[-np.inf, -np.inf], 300 * normal(1000), [np.inf, np.inf, np.nan, 0]]
    ).astype("f4")
    with np.errstate(invalid="ignore"):
        expected = np.logaddexp.accumulate(x.astype("f8"))
    np.testing.assert_allclose(
        run(loaded(one_node("LogCumSumExp", [x]), device), [x])[0], expected, 1e-6
    )


def test_mel_weights_of_speech(device):
    sizes = [np.array(n, "i4") for n in (80, 400, 16000)]
    check_node(device, "MelWeightMatrix", [*sizes, np.array(20, "f4"), np.array(7600, "f4")])


def test_distinct_slices(device):
    x = np.random.default_rng(1).integers(-1, 1, (2, 30, 2))
    check_node(device, "Unique", [x], 4, axis=1)
    x = np.array([np.nan, 0.0, -0.0, np.nan, -1], "f4")
    for y, expected in zip(
        run(loaded(one_node("Unique", [x], 4), device), [x]),
        np.unique(x, True, True, True),
        strict=True,
    ):
        np.testing.assert_array_equal(y, expected)


def test_the_oldest_forms_of_tile_and_lp_pool(device):
    x = [normal(1, 1, 2), np.array(3, "f4"), np.array(1, "f4")]
    np.testing.assert_array_equal(
        run(loaded(one_node("Tile", x, opset=1), device), x)[0], np.tile(x[0], (1, 3, 1))
    )
    (y,) = run(loaded(one_node("GlobalLpPool", x[:1], opset=1, p=1.5), device), x[:1])
    np.testing.assert_allclose(y.item(), np.linalg.norm(x[0].ravel(), 1.5), 1e-6)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("GridSample", [normal(1, 2, 3, 4), 0.7 * normal(1, 2, 2, 2)], {"mode": "cubic"}),
        (
            "ScatterND",
            [normal(3, 2), integers([0], [2], [0]), normal(4, 2)[:3]],
            {"reduction": "mul"},
        ),
        (
            "RoiAlign",
            [normal(1, 1, 5, 5), np.array([[0.3, 1.1, 3.2, 4.3]], "f4"), integers(0)],
            {"sampling_ratio": 2},
        ),
        ("GroupedMatMul", [normal(3, 2), normal(2, 2, 2), integers([1], [0], [1])], {}),
        ("LogCumSumExp", [normal(7)], {}),
    ],
)
def test_gradients_under_compile(op, inputs, attributes, device):
    inputs = [x.astype("f8") if x.dtype.kind == "f" else x for x in inputs]
    model = one_node(op, inputs, **attributes)
    ours, direction = loaded(model, device), normal(1, *inputs[0].shape)[0].astype("f8")
    slope = bk.compile(bk.grad(lambda x, *rest: bk.sum(ours(x, *rest)[0] ** 2)))(
        *(bk.asarray(x, device=device) for x in inputs)
    )
    high, low = (
        np.sum(by_reference(model, [inputs[0] + step * direction, *inputs[1:]])[0] ** 2)
        for step in (1e-3, -1e-3)
    )
    np.testing.assert_allclose(np.sum(np.asarray(slope) * direction), (high - low) / 2e-3, 1e-3)
