"""Every op beside NumPy's or SciPy's."""

import operator

import numpy as np
import pointwise
import pooling
import pytest
import scipy.signal
import scipy.special
from headers import BINARY_OPS, UNARY_OPS
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from operands import (
    ALL,
    COMPLEX,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    axes_of,
    axis_of,
    check,
    operand,
    operands,
    shapes,
)

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
BITS = ["bool", *INTEGERS]


def table(*rows):
    return [(name, dtypes) for names, dtypes in rows for name in names.split()]


REDUCTIONS = table(
    ("sum prod", [*BITS, *INEXACT]),
    ("mean var std", [*INTEGERS, *INEXACT]),
    ("any all count_nonzero", ALL),
    ("min max", REALS),
    ("logsumexp softmax log_softmax", FLOATS),
)
OTHER_NAMES = {
    "logsumexp": scipy.special.logsumexp,
    "softmax": scipy.special.softmax,
    "log_softmax": scipy.special.log_softmax,
}


def oracle(name):
    return OTHER_NAMES.get(name) or getattr(np, name)


def dtypes_by_kind(op, arity):
    """The integer, real and complex dtypes that an op takes. Its conformance case pins which."""

    def takes(dtype):
        try:
            op(*[bk.ones(1, dtype=dtype)] * arity)
        except TypeError:
            return False
        return True

    kinds = [list(filter(takes, kind)) for kind in (BITS, ["float16", *FLOATS], COMPLEX)]
    assert any(kinds)
    return [kind for kind in kinds if kind]


@pytest.mark.parametrize("name", UNARY_OPS)
@given(data=st.data())
def test_unary(name, data):
    op = getattr(bk, name)
    assert op.__doc__
    for dtypes in dtypes_by_kind(op, 1):
        a, x = data.draw(operand(dtypes))
        check(op(x), pointwise.UNARY[name](a))


@pytest.mark.parametrize("name", BINARY_OPS)
@given(data=st.data())
def test_binary(name, data):
    op = getattr(bk, name)
    assert op.__doc__
    kinds = dtypes_by_kind(op, 2)
    for dtypes in [*kinds, [dtype for kind in kinds for dtype in kind]]:
        arrays, tensors = data.draw(operands(dtypes))
        promoted = [a.astype(np.result_type(*arrays)) for a in arrays]
        try:
            expected = pointwise.BINARY[name](*promoted)
        except TypeError:  # Such as the bits of an int64 and a uint64, which promote to float64.
            with pytest.raises(TypeError):
                op(*tensors)
        else:
            check(op(*tensors), expected)


@given(operand(NUMBERS))
def test_positive(pair):
    check(bk.positive(pair[1]), np.positive(pair[0]))


@pytest.mark.parametrize(
    "name",
    "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq ne lt le gt ge".split(),
)
@given(operands(["uint8", "uint32"]))
def test_operators_with_each_kind_of_operand_on_each_side(name, pair):
    (a, b), (x, y) = pair
    op = getattr(operator, name)
    for ours, theirs in [
        ((x, y), (a, b)),
        ((x, b), (a, b)),
        ((a, y), (a, b)),
        ((x, 2), (a, 2)),
        ((2, y), (2, b)),
        ((np.uint16(2), y), (np.uint16(2), b)),
    ]:
        check(op(*ours), op(*theirs))


@given(operand(["int16", *INEXACT]))
def test_numbers_take_the_tensors_dtype_within_their_kind(pair):
    a, x = pair
    for number in (True, 3, 0.5, 2j, np.float64(0.5)):
        check(-x * number, -a * number)
        assert bk.result_type(number, x) == (a * number).dtype


@given(operands(REALS, 3))
def test_selection(triple):
    (a, b, c), (x, y, z) = triple
    check(bk.where(x > 0, y, z), np.where(a > 0, b, c))
    check(bk.clip(x, max=y), np.minimum(a, b))
    check(bk.clip(x, 1, 2), np.clip(a, 1, 2))


@given(operand(["bool", "uint8", "int32"]), st.sampled_from(ALL))
def test_astype(pair, dtype):
    check(bk.astype(pair[1], getattr(bk, dtype)), pair[0].astype(dtype))
    assert bk.can_cast(pair[1], dtype) == (np.result_type(pair[0], dtype) == dtype)


@pytest.mark.parametrize(("name", "dtypes"), REDUCTIONS)
@given(data=st.data())
def test_reductions(name, dtypes, data):
    may_be_empty = name in ("sum", "prod", "any", "all")
    a, x = data.draw(operand(dtypes, shapes(1, 3, 0 if may_be_empty else 1)))
    options = {"axis": data.draw(axes_of(a))}
    if not name.endswith("softmax"):
        options["keepdims"] = data.draw(st.booleans())
    check(getattr(bk, name)(x, **options), oracle(name)(a, **options), ulps=64)


@given(operand([*INTEGERS, *FLOATS], shapes(1, 3, 2)), st.data())
def test_along_an_axis(pair, data):
    a, x = pair
    axis = data.draw(axis_of(a))
    for name, options in [
        ("argmin", {"keepdims": True}),
        ("argmax", {}),
        ("var", {"correction": 1}),
        ("sum", {"dtype": np.float64}),
        ("sort", {}),
        ("argsort", {"stable": True}),
        ("cumulative_sum", {"include_initial": True}),
        ("cumulative_prod", {}),
        ("diff", {"n": 2}),
        ("flip", {}),
    ]:
        check(getattr(bk, name)(x, axis=axis, **options), oracle(name)(a, axis=axis, **options))
    check(bk.sort(x, axis=axis, descending=True), np.flip(np.sort(a, axis), axis))
    check(bk.cumulative_min(x, axis=axis), np.minimum.accumulate(a, axis))
    check(bk.cumulative_max(x, axis=axis), np.maximum.accumulate(a, axis))
    check(bk.take_along_axis(x, np.argsort(a, axis), axis=axis), np.sort(a, axis))
    check(bk.unstack(x, axis=axis)[1], np.unstack(a, axis=axis)[1])


@given(operand(REALS, shapes(1, 3)), st.booleans(), st.data())
def test_top_k(pair, largest, data):
    a, x = pair
    axis = data.draw(axis_of(a))
    k = data.draw(st.integers(0, a.shape[axis]))
    keys = -a.astype(float) if largest else a
    order = np.argsort(keys, axis, stable=True).take(np.arange(k), axis)
    values, indices = bk.top_k(x, k, axis=axis, largest=largest)
    check(values, np.take_along_axis(a, order, axis))
    check(indices, order)


@given(operand(ALL, shapes(2, 4, 1)), st.data())
def test_rearrangements(pair, data):
    a, x = pair
    axis = data.draw(axis_of(a))
    counts = np.arange(a.shape[axis]) % 3
    for call in [
        lambda xp, v: xp.reshape(v, (-1, a.shape[0])),
        lambda xp, v: v.reshape(a.shape[-1], -1).T,
        lambda xp, v: xp.matrix_transpose(v.mT[..., 1:]),
        lambda xp, v: xp.moveaxis(v, (0, 1), (-1, 0)),
        lambda xp, v: xp.squeeze(xp.expand_dims(v, axis=axis), axis=axis),
        lambda xp, v: xp.concat([v, a, v], axis=axis),
        lambda xp, v: xp.concat((v, v[0]), axis=None),
        lambda xp, v: xp.stack([v, v], axis=axis),
        lambda xp, v: xp.roll(v, (1, -2), axis=(0, axis)),
        lambda xp, v: xp.roll(v, 3),
        lambda xp, v: xp.tile(v, (2, 1)),
        lambda xp, v: xp.repeat(v, counts, axis=axis),
        lambda xp, v: xp.repeat(v, 2),
        lambda xp, v: xp.take(v, [[0, -1]], axis=axis),
        lambda xp, v: xp.tril(v, k=1),
        lambda xp, v: xp.triu(v),
        lambda xp, v: xp.diagonal(v, axis1=-2, axis2=-1),
        lambda xp, v: xp.nonzero(v)[-1],
        lambda xp, v: xp.broadcast_arrays(v[0], v)[0],
        lambda xp, v: xp.meshgrid(v.reshape(-1)[:3], counts)[0],
        lambda xp, v: xp.zeros_like(v),
        lambda xp, v: xp.ones_like(v, dtype=xp.int8),
        lambda xp, v: xp.full_like(v, True),
    ]:
        check(call(bk, x), call(np, a))
    assert bk.empty_like(x).shape == bk.empty(a.shape).shape == a.shape


@given(
    operand(NUMBERS, shapes(1, 3, 2)),
    st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"]),
)
def test_updates_and_padding(pair, mode):
    a, x = pair
    check(bk.pad(x, [(1, 2)] * a.ndim, mode), np.pad(a, (1, 2), mode))
    added, placed, sliced = (np.array(a) for _ in range(3))
    np.add.at(added, [1, 1], a[:2])
    placed[[1, 0]] = a[:2]
    sliced[::-2] = 3
    check(bk.scatter_add(x, [1, 1], x[:2]), added)
    check(bk.scatter(x, [1, 0], x[:2]), placed)
    check(bk.slice_update(x, np.s_[::-2], 3), sliced)


@given(operand(ALL), st.data())
def test_basic_indexing(pair, data):
    index = data.draw(hnp.basic_indices(pair[0].shape, allow_newaxis=True))
    check(pair[1][index], pair[0][index])


@given(operand(["int32"], shapes(4, 4, 2)), st.data())
def test_indexing_by_arrays(pair, data):
    a, x = pair
    entries = st.sampled_from(
        [slice(None, None, -1), -1, [1, 0, -2], np.array([[0], [1]], "u1"), None, np.int64(1)]
    )
    for _ in range(5):
        index = data.draw(st.lists(entries, min_size=1, max_size=4))
        index.insert(data.draw(st.integers(0, len(index))), ...)
        check(x[tuple(index)], a[tuple(index)])
    check(x[x > 0], a[a > 0])
    check(x[:, a[0, :, :, 0] > 0, 1], a[:, a[0, :, :, 0] > 0, 1])
    check(x[bk.asarray(1), :, bk.arange(2)], a[1, :, np.arange(2)])
    check(x[[]], a[[]])


@given(st.data())
def test_products(data):
    found = data.draw(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_side=4))
    (a, x), (b, y) = (
        data.draw(operand(["int32", *INEXACT], shape)) for shape in found.input_shapes
    )
    for result in (x @ y, a @ y, x @ b, bk.matmul(x, y)):
        check(result, a @ b, ulps=64)
    check(bk.vecdot(x, x), np.vecdot(a, a))
    check(bk.tensordot(x, x, axes=([0], [0])), np.tensordot(a, a, ([0], [0])))
    check(bk.einsum("...i,...j->...ji", x, a), np.einsum("...i,...j->...ji", a, a))


@given(operand(INEXACT, shapes(1, 1, 4)), st.integers(1, 9))
def test_signals(pair, size):
    a, x = pair
    check(
        bk.correlate(x[None, :, None], bk.conj(x[:3, None, None]))[0, :, 0],
        scipy.signal.correlate(a, a[:3], "valid", "direct"),
    )
    places = (np.arange(size) + 0.5) * a.size / size - 0.5
    check(bk.resize_linear(x, size), np.interp(places, np.arange(a.size), a), a.dtype)


@given(operand(["int8", "uint32", *FLOATS], shapes(3, 5, 3)), st.data())
def test_pooling(pair, data):
    a, x = pair

    def for_each_axis(values):
        return data.draw(st.tuples(*[values] * (a.ndim - 2)))

    window = for_each_axis(st.integers(2, 3))
    options = {
        "padding": for_each_axis(st.tuples(st.integers(0, 1), st.integers(0, 1))),
        "strides": for_each_axis(st.integers(1, 3)),
        "dilation": tuple(data.draw(st.integers(1, 4 - size)) for size in window),
        "ceil_mode": data.draw(st.booleans()),
    }
    for chosen in ({}, options):
        check(bk.max_pool(x, window, **chosen), pooling.max_pool(a, window, **chosen))
        for counted in (False, True):
            check(
                bk.average_pool(x, window, count_padding=counted, **chosen),
                pooling.average_pool(a, window, counted, **chosen),
            )


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@given(
    data=st.data(),
    n=st.none() | st.integers(1, 7),
    norm=st.sampled_from(["backward", "ortho", "forward"]),
)
def test_fft(name, data, n, norm):
    a, x = data.draw(operand(FLOATS if name == "rfft" else INEXACT, shapes(1, 3, 2)))
    axis = data.draw(axis_of(a))
    for called, options in [
        (name, {"n": n, "axis": axis}),
        (name + "n", {"s": n and [n], "axes": [axis]}),
        (name + "n", {}),
    ]:
        check(
            getattr(bk.fft, called)(x, norm=norm, **options),
            getattr(np.fft, called)(a, norm=norm, **options),
        )
    check(bk.fft.fftshift(x), np.fft.fftshift(a))
    check(bk.fft.ifftshift(x, axes=axis), np.fft.ifftshift(a, axis))


@given(st.integers(1, 9), st.sampled_from(FLOATS))
def test_creation(n, dtype):
    for call in [
        lambda xp: xp.zeros((n, 0), dtype=dtype),
        lambda xp: xp.ones(n, dtype=dtype),
        lambda xp: xp.full((2, n), n),
        lambda xp: xp.arange(n),
        lambda xp: xp.arange(np.int32(n), -1.0, -0.5, dtype=dtype),
        lambda xp: xp.linspace(-1, 2, n, dtype=dtype),
        lambda xp: xp.linspace(-1, 2, n, dtype=dtype, endpoint=False),
        lambda xp: xp.eye(n, 4, k=1, dtype=dtype),
    ]:
        check(call(bk), call(np))
    check(bk.fft.fftfreq(n, d=0.5, dtype=dtype), np.fft.fftfreq(n, 0.5), dtype)
    check(bk.fft.rfftfreq(n, dtype=dtype), np.fft.rfftfreq(n), dtype)


@pytest.mark.parametrize("length", [1, 2, 3, 7, 64, 100, 513])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_rows_of_every_length_are_sorted_stably(length, dtype):
    rows = np.random.default_rng(length).integers(-9, 99, (19, length)).astype(dtype)
    if dtype[0] == "f":
        rows[0, ::3], rows[1, ::3], rows[1, 1::3], rows[2, ::5] = np.nan, -0.0, 0.0, np.inf
    found = np.asarray(bk.sort(bk.asarray(rows)))
    assert found.tobytes() == np.sort(rows, stable=True).tobytes()
    descending = bk.sort(bk.asarray(rows.T), axis=0, descending=True)
    np.testing.assert_array_equal(descending, np.sort(rows)[:, ::-1].T)
