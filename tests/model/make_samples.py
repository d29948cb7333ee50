"""Writes the models in samples/, with onnxruntime's results for them.

It needs the onnx and onnxruntime of bench/peers/requirements.txt. The models cover the newer opsets
and the options that ONNX's own suite, as Debian packages it, does not.
"""

import struct
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import numpy_helper

SAMPLES = Path(__file__).parent / "samples"
random = np.random.default_rng(1)


def normal(*shape):
    return random.standard_normal(shape).astype("f4")


def integers(*values):
    return np.array(values, "i8")


def floats(*values):
    return np.array(values, "f4")


def build(opset, signature, body, **weights):
    """In ONNX's text syntax. With no "=>", each value whose name starts with y is an output."""
    declared = signature if "=>" in signature else f"{signature} => ()"
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "other" : 1]>'
    model = onnx.parser.parse_model(f"{header} g {declared} {{ {body} }}")
    model.graph.initializer.extend(numpy_helper.from_array(w, n) for n, w in weights.items())
    if "=>" not in signature:
        for name in (n for node in model.graph.node for n in node.output if n.startswith("y")):
            model.graph.output.add().name = name
    return model


def run(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def with_results(name, model, *input_sets):
    """NAME.npz has in_S_I and out_S_I for each set S."""
    arrays = {}
    for number, inputs in enumerate(input_sets):
        outputs = run(model, {v.name: x for v, x in zip(model.graph.input, inputs, strict=True)})
        arrays |= {f"in_{number}_{i}": x for i, x in enumerate(inputs)}
        arrays |= {f"out_{number}_{i}": y for i, y in enumerate(outputs)}
    onnx.save(model, SAMPLES / f"{name}.onnx")
    np.savez_compressed(SAMPLES / f"{name}.npz", **arrays)


def windows():
    body = """
    c = Conv<pads=[1,0,2,1], dilations=[1,2]>(x, w, b)
    y0 = Conv<group=4, auto_pad="SAME_LOWER", strides=[2,1]>(c, depthwise)
    y1 = ConvTranspose<group=2, strides=[2,3], pads=[1,0,0,2], output_padding=[1,1]>(c, depthwise)
    y2, y3 = MaxPool<kernel_shape=[2,3], strides=[2,2], pads=[1,1,0,1], ceil_mode=1>(c)
    y4 = AveragePool<kernel_shape=[2,2], dilations=[2,1], strides=[2,2], ceil_mode=1>(c)
    y5 = AveragePool<kernel_shape=[3,3], strides=[3,3], pads=[1,1,1,1], ceil_mode=1,
                     count_include_pad=1>(c)
    y6 = AveragePool<kernel_shape=[9,1], pads=[2,0,2,0]>(c)
    y7 = LpPool<kernel_shape=[2,2], p=3, strides=[2,2]>(c)
    y8 = Concat<axis=1>(c, c)
    y9 = Pad<mode="wrap">(c, pads, , last)
    y10 = BatchNormalization(c, b, b, b, variance)
    y11 = PRelu(c, slope)
    y12 = GlobalMaxPool(c)
    y13 = Resize<mode="linear", antialias=1, axes=[2,3]>(c, , , sizes)
    y14 = Resize<mode="cubic", axes=[2,3], keep_aspect_ratio_policy="not_larger">(c, , , sizes)
    y15 = Resize<mode="linear", coordinate_transformation_mode="half_pixel_symmetric">(c, , scales)
    y16 = Resize<mode="linear", coordinate_transformation_mode="align_corners">(c, , scales)
    y17 = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(c, , thirds)
    """
    weights = {
        "w": normal(4, 2, 3, 2), "b": normal(4), "depthwise": normal(4, 1, 2, 2),
        "thirds": floats(1, 1, 1 / 3, 0.4),
        "pads": integers(2, 1), "last": integers(-1), "variance": normal(4) ** 2,
        "slope": normal(4, 1, 1), "sizes": integers(3, 4), "scales": floats(1, 1, 0.6, 1.3),
    }  # fmt: skip
    with_results("windows", build(19, "(float[N,2,H,W] x)", body, **weights), [normal(1, 2, 6, 6)])


def newer():
    body = """
    y0 = Gelu(x)
    y1 = Gelu<approximate="tanh">(x)
    y2 = Mish(x)
    y3 = RMSNormalization(x, scale)
    y4 = GroupNormalization<num_groups=2>(x, scale, scale)
    y5 = LpNormalization<p=1, axis=1>(x)
    y6 = ReduceMax<keepdims=0>(x, last)
    y7 = ReduceL2(x, last)
    y8, y9 = Split<num_outputs=2, axis=-1>(k)
    y10 = Attention<is_causal=1, q_num_heads=2, kv_num_heads=1>(x, pairs, pairs)
    y11 = Attention<q_num_heads=2, kv_num_heads=2, softcap=1.5>(x, x, x, mask)
    y12 = RotaryEmbedding<num_heads=2, interleaved=1>(x, turn, turn)
    y13 = BitwiseXor(k, last)
    y14 = Div(k, two)
    y15 = Mod<fmod=1>(k, two)
    y16 = QuantizeLinear<axis=1>(x, steps, zero)
    y17 = DequantizeLinear<axis=1>(y16, steps, zero)
    y18 = Slice(k, far, farther, last, last)
    y19 = ReduceL2(large)
    """
    weights = {
        "large": np.array([50000, 50000], "i4"),
        "scale": normal(4), "last": integers(-1), "pairs": normal(1, 4, 2), "turn": normal(1, 4, 1),
        "mask": np.tri(4, k=1) > 0, "two": integers(2), "steps": floats(0.01, 0.1, 0.02, 0.5),
        "zero": np.array([0, 3, -4, 100], "i1"), "far": integers(-9), "farther": integers(-99),
    }  # fmt: skip
    model = build(23, "(float[1,4,4] x, int64[5] k)", body, **weights)
    with_results("newer", model, [normal(1, 4, 4), integers(-7, -2, 0, 3, 7)])


def recurrent():
    body = """
    y0, y1, y2 = LSTM<hidden_size=2, direction="bidirectional">(x, w4, r4, b4, lengths, h, h, p)
    y3, y4 = GRU<hidden_size=2, direction="reverse", linear_before_reset=1>(x, w3, r3, b3, lengths)
    y5 = RNN<hidden_size=2, activations=["Relu"], clip=0.7>(x, w1, r1)
    """
    weights = {
        "w4": normal(2, 8, 3), "r4": normal(2, 8, 2), "b4": normal(2, 16), "h": normal(2, 2, 2),
        "p": normal(2, 6), "w3": normal(1, 6, 3), "r3": normal(1, 6, 2), "b3": normal(1, 12),
        "w1": normal(1, 2, 3), "r1": normal(1, 2, 2),
    }  # fmt: skip
    model = build(14, "(float[T,2,3] x, int32[2] lengths)", body, **weights)
    with_results("recurrent", model, [normal(4, 2, 3), np.array([4, 2], "i4")])


def dynamic():
    """Shapes that follow from an input's shape, from an input's values, and from computed data."""
    body = """
    shape = Shape(x)
    flipped = Gather(shape, swap)
    y0 = Reshape(x, flipped)
    y1 = Reshape(x, wanted)
    positive = Greater(x, zero)
    places = NonZero(positive)
    pairs = Transpose(places)
    y2 = GatherND(x, pairs)
    count = Shape(y2)
    y3 = ConstantOfShape(count)
    doubled = Add(wanted, wanted)
    halved = Sub(doubled, wanted)
    y4 = Reshape(y0, halved)
    total = ReduceSum<keepdims=0>(x)
    large = Greater(total, zero)
    y5 = If<then_branch = a () => (float[?,?] u) { u = Reshape(x, flipped) },
            else_branch = b () => (float[?,?] v) { v = Neg(x) }>(large)
    y6, y7 = Loop<body = c (int64 i, bool go, float t) => (bool on, float next, float seen) {
        next = Add(t, total)
        on = Identity(go)
        seen = Mul(t, t)
    }>(three, , zero)
    y8 = Loop<body = d (int64 j, bool run) => (bool more, float each) {
        more = Identity(run)
        each = Identity(total)
    }>(three, large)
    """
    weights = {"swap": integers(1, 0), "zero": np.array(0, "f4"), "three": np.array(3)}
    model = build(17, "(float[H,W] x, int64[2] wanted)", body, **weights)
    x = normal(2, 6)
    sets = [x, integers(3, 4)], [x, integers(4, 3)], [-x, integers(4, 3)]
    with_results("dynamic", model, *sets, [-abs(normal(1, 3)), integers(3, 1)])


def control():
    """Loops and branches whose shapes are fixed, and a loop whose carried value grows."""
    body = """
    y0, y1, y2 = Scan<num_scan_inputs=2, scan_input_axes=[1, 0], scan_input_directions=[0, 1],
                      scan_output_axes=[-1, 0], scan_output_directions=[1, 0],
                      body = a (float[2] s, float[2] u, float[2] v)
                          => (float[2] next, float[2] before, float[1,2] row) {
        product = Mul(u, v)
        next = Add(s, product)
        before = Identity(s)
        row = Reshape(next, flat)
    }>(start, x, w)
    y3 = Loop<body = b (int64 i, bool go, float[2] t) => (bool on, float[2] larger) {
        size = ReduceSumSquare<keepdims=0>(t)
        on = Less(size, limit)
        small = Less(size, one)
        larger = If<then_branch = c () => (float[2] tripled) { tripled = Mul(t, three) },
                    else_branch = d () => (float[2] doubled) { doubled = Add(t, t) }>(small)
    }>(, yes, start)
    y4, y5 = Loop<body = e (int64 j, bool run, float[2] h) => (bool more, float[2] g, float[2] k) {
        more = Identity(run)
        column = Gather<axis=1>(x, j)
        g = Add(h, column)
        k = Tanh(g)
    }>(count, yes, start)
    """
    weights = {
        "w": normal(3, 2), "flat": integers(1, 2), "count": np.array(3), "yes": np.array(True),
        "limit": np.array(100, "f4"), "one": np.array(1, "f4"), "three": np.array(3, "f4"),
    }  # fmt: skip
    signature, sets = "(float[2,3] x, float[2] start)", [[normal(2, 3), floats(0.01, 0.02)]]
    sets.append([normal(2, 3), floats(2, -1)])
    with_results("control", build(17, signature, body, **weights), *sets)
    growing = """
    y = Loop<body = a (int64 i, bool go, float[?] t) => (bool on, float[?] longer) {
        on = Identity(go)
        longer = Concat<axis=0>(t, start)
    }>(count, , start)
    """
    with_results("growing", build(17, signature, growing, count=np.array(3)), *sets)


def layer():
    """tanh(x w + b), in a folder of test data with external weights, and as CONNX."""
    w, b, x = floats([1, 2], [-1, 0.5], [0.25, -2]), floats(0.5, -1), floats([1, 0.5, 2])
    body = "z = Gemm(x, w, b) y = Tanh(z)"
    model = build(13, "(float[N,3] x) => (float[N,2] y)", body, w=w, b=b)
    (y,) = run(model, {"x": x})
    for folder in ("layer", "layer_connx"):
        (SAMPLES / folder / "test_data_set_0").mkdir(parents=True, exist_ok=True)
    (SAMPLES / "layer/weights.bin").unlink(missing_ok=True)
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(model, SAMPLES / "layer/model.onnx", **options)
    for name, values in [("input_0", x), ("output_0", y)]:
        onnx.save_tensor(
            numpy_helper.from_array(values), SAMPLES / f"layer/test_data_set_0/{name}.pb"
        )
    files = {"0_1": w, "0_2": b, "test_data_set_0/input_0": x, "test_data_set_0/output_0": y}
    for name, values in files.items():
        header = struct.pack(f"{2 + values.ndim}I", 1, values.ndim, *values.shape)
        (SAMPLES / f"layer_connx/{name}.data").write_bytes(header + values.tobytes())
    (SAMPLES / "layer_connx/model.connx").write_text("connx 5\nopset_import 1 0  13\ngraph 1\n")
    (SAMPLES / "layer_connx/0.text").write_text(
        "value_info 5\ninitializer 2\noutput 1 5\ninput 3 3 1 2\nnode 3\n"
        "Gemm_13 1 3 4 4 3 1 2 1 1.0 1 1.0 2 0 2 0 # 0  1 z 1 x 1 w 1 b\n"
        "_ref_0 1 1 1 4 4 2 1\n"
        "Tanh_13 1 1 0 5 4\n"
    )


def defaults():
    """Attributes and operands that are left out, and whose values depend on the opset."""
    signature = "(float[3] x, double[3] wide, float16[3] narrow)"
    body = "y0 = Clip(x) y1 = Clip(wide) y2 = Clip(narrow) y3 = Selu(x)"
    for opset in (1, 6, 13):
        onnx.save(build(opset, signature, body), SAMPLES / f"defaults_{opset}.onnx")


def noise():
    onnx.save(build(22, "()", "y = RandomNormal<shape=[2]>()"), SAMPLES / "noise.onnx")


def refused():
    body = "a = MaxRoiPool(x) b = other.Blur(a) c = Relu<shine=1>(b) y = Cast<to=8>(c)"
    body += ' d = RNN<activations=["Elu"]>(x, x, x)'
    onnx.save(build(13, "(float[2,2] x)", body), SAMPLES / "lacking.onnx")
    body = "y = Identity(x)"
    for _ in range(17):
        body = f"y = If<then_branch = a () => (bool y) {{ {body} }}>(x)"
    onnx.save(build(13, "(bool x)", body), SAMPLES / "deep.onnx")


for write in (windows, newer, recurrent, dynamic, layer, defaults, refused, control, noise):
    write()
