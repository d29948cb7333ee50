"""A tensor as a Python object, its errors, and the exchange of memory with NumPy."""

import copy
import gc
import os
import pickle
import re
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from headers import OTHER_OPS
from hypothesis import given
from operands import ALL, check, operand

import bktensor as bk


def test_attributes_and_conversions():
    x = bk.asarray([[1, 2, 3], [4, 5, 6]], dtype=bk.float64)
    assert (x.shape, x.ndim, x.size, len(x), x.dtype, str(x.device)) == (
        (2, 3),
        2,
        6,
        2,
        np.float64,
        "cpu:0",
    )
    assert repr(x) == "Tensor(float64[2, 3] on cpu:0:\n[[1. 2. 3.]\n [4. 5. 6.]])"
    assert [row.tolist() for row in x] == x.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert (float(x[0, 1]), int(x[0, 1]), complex(x[0, 1]), bool(x[0, 1]), f"{x[0, 1]:.2f}") == (
        2,
        2,
        2,
        True,
        "2.00",
    )
    assert "abc"[bk.asarray(1)] == "b"
    assert bk.asarray(2**64 - 1).item() == 2**64 - 1
    assert x.__array_namespace__() is bk
    assert (x == None) is False  # noqa: E711
    check(divmod(7, x)[1], 7 % np.asarray(x))
    check(bk.asarray([x[0, 0], 2.5]), [1, 2.5])
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        check(twin, x)
    y = x
    y += 1
    assert (x[0, 0].item(), y[0, 0].item()) == (1, 2)


def test_an_array_or_a_tensor_serves_as_a_list_of_its_rows():
    a = np.arange(3000.0).reshape(1000, 3)
    check(bk.stack(a), a)
    check(bk.backend().bk_concat(bk.asarray(a)), a.ravel())


def test_numbers_go_straight_to_the_dtype_that_is_asked_for():
    assert bk.asarray([1, 2**63 + 1], dtype=bk.uint64).tolist() == [1, 2**63 + 1]
    assert bk.asarray(10**20, dtype=bk.float64).item() == 1e20
    with pytest.raises(ValueError, match="300"):
        bk.asarray(300, dtype=bk.uint8)


def test_a_copy_that_is_asked_for_is_made():
    a = np.zeros(2)
    x = bk.from_dlpack(a)
    copies = [
        bk.asarray(x, copy=True),
        bk.from_dlpack(x, copy=True),
        bk.astype(x, x.dtype),
        bk.reshape(x, 2, copy=True),
        copy.copy(x),
    ]
    a += 1
    assert [each.tolist() for each in copies] == [[0, 0]] * 5


@pytest.mark.parametrize("call", ["big + big", "compiled(big)", "bk.grad(bk.sum)(big)"])
def test_python_can_end_while_a_daemon_thread_works(call):
    code = f"""
import threading, time, bktensor as bk
big, compiled = bk.ones(100_000), bk.compile(bk.sin)
def work():
    while True: {call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)"""
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_dtypes():
    assert (bk.finfo(bk.complex64).eps, bk.finfo(bk.bfloat16).eps, bk.iinfo(bk.int8).min) == (
        2**-23,
        2**-7,
        -128,
    )
    assert bk.isdtype(bk.bfloat16, ("bool", "real floating")) and not bk.isdtype(bk.bool, "numeric")
    assert np.zeros(1, bk.int16).dtype == np.int16
    assert bk.asarray([1.5], dtype="bfloat16").tolist() == [1.5]


def test_pythons_floats_get_the_working_precision():
    assert bk.asarray([0.1]).dtype == bk.zeros(1).dtype == bk.float32
    assert bk.asarray(np.array([0.1])).item() == bk.asarray([0.1], dtype=bk.float64).item() == 0.1
    assert bk.asarray([0.1], device=bk.backend(precision="float64")).item() == 0.1


def test_the_environment_chooses_the_default():
    code = "from bktensor import *; print(backend(), ones(1).device, backend('cpu', 'float32'))"
    variables = os.environ | {"BK_BACKEND": "reference", "BK_PRECISION": "float64"}
    output = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert output == "Backend('reference:0', float64) reference:0 Backend('cpu:0', float32)\n"


def test_arrays_join_the_device_of_the_tensors_beside_them():
    x = bk.ones(2, device="reference")
    assert bk.add(x[0], [1]).device == bk.vecdot([1, 1], x).device == x.device
    assert (np.ones(2) + x).device == bk.concat([[1], x]).device == x.device != bk.ones(2).device


@pytest.mark.parametrize(
    ("kind", "text", "call"),
    [
        (ValueError, "inner sizes differ", lambda x: x @ x),
        (ValueError, "reference:0", lambda x: x + x.to_device("reference")),
        (ValueError, "is unknown", lambda x: bk.backend("abacus")),
        (ValueError, "precision", lambda x: bk.backend(precision="half-baked")),
        (ValueError, "6 elements", bool),
        (ValueError, "64 bits", lambda x: x + 2**64),
        (ValueError, "masked", lambda x: bk.asarray(np.ma.masked_less([1, 2], 2))),
        (ValueError, "without a copy", lambda x: bk.asarray([1], copy=False)),
        (TypeError, "complex", lambda x: bk.max(x * 1j)),
        (TypeError, "cannot be made from", lambda x: bk.sin("one")),
        (TypeError, "no length", lambda x: len(x[0, 0])),
        (TypeError, "no bfloat16", lambda x: np.asarray(x.astype(bk.bfloat16))),
        (TypeError, "being traced", bk.compile(lambda x: float(x[0, 0]))),
        (TypeError, "being differentiated", bk.grad(lambda x: bk.sum(x * np.sin(x)))),
        (TypeError, "being differentiated", bk.grad(lambda x: bk.linspace(0, x[0, 0], 3)[1])),
        (TypeError, "not a set", bk.compile(lambda x: {1})),
        (TypeError, "16 integers", lambda x: x.reshape(2.0, 3)),
        (IndexError, "out of range", lambda x: x[2]),
        (IndexError, "out of range", lambda x: x[[0, 1], [0, 3]]),
        (IndexError, "do not broadcast", lambda x: x[[0, 1], [0, 1, 2]]),
        (IndexError, "3 indices", lambda x: x[0, 0, 0]),
        (IndexError, "does not fit", lambda x: x[[True]]),
        (IndexError, "must be an integer", lambda x: x[0.5]),
        (MemoryError, "bytes|memory", lambda x: bk.zeros(2**50) + 1),
        (OSError, "absent.npy", lambda x: bk.load_tensor("absent.npy")),
    ],
)
def test_errors(kind, text, call):
    with pytest.raises(kind, match=text):
        call(bk.ones((2, 3)))


@given(operand(ALL))
def test_any_view_passes_both_ways(pair):
    a, x = pair
    check(bk.from_dlpack(a), a)
    check(bk.asarray(a.astype(a.dtype.newbyteorder())), a)
    np.testing.assert_array_equal(np.from_dlpack(x), a, strict=True)


def test_only_from_dlpack_sees_later_writes_and_it_keeps_the_array_alive():
    a = np.zeros(3)
    copied, shared, asked = bk.asarray(a), bk.from_dlpack(a), bk.asarray(a, copy=False)
    computed = bk.reshape(a, (3,))
    a += 1
    assert [float(x[0]) for x in (copied, computed, shared, asked)] == [0, 0, 1, 1]
    alive = weakref.ref(a)
    del a, asked
    assert alive() is not None
    del shared
    gc.collect()
    assert alive() is None


def test_numpy_gets_a_view_that_it_cannot_write_to():
    x = bk.arange(3)
    view = np.asarray(x)
    assert np.shares_memory(view, np.from_dlpack(x)) and not view.flags.writeable
    for own in (np.array(x), np.from_dlpack(x, copy=True), bk.backend().to_numpy(x)):
        own += 1
    del x
    assert view.tolist() == [0, 1, 2]


def test_every_op_of_the_library_is_here_and_is_tested():
    tests = "".join(file.read_text() for file in Path(__file__).parent.glob("*.py"))
    # test_ops.py runs every row of the elementwise tables. Python has other ways to say these.
    for name in OTHER_OPS - {
        "from_bytes",
        "wrap_bytes",
        "complex",
        "flatten",
        "slice",
        "slice_axis",
        "contiguous",
        "masked_select",
        "masked_update",
    }:
        assert (getattr(bk.fft, name, None) or getattr(bk, name)).__doc__
        assert re.search(rf"\b{name.removesuffix('n') if 'fft' in name else name}\b", tests), name


@pytest.mark.parametrize("convert", [bk.asarray, bk.from_dlpack])
def test_any_byte_but_zero_is_true(convert):
    mask = np.array([0, 255, 2, 1], "u1").view(bool)[::-1]
    check(~convert(mask), np.array([False, False, False, True]))
    assert int(bk.sum(convert(mask))) == 3


def test_full_refuses_an_integer_out_of_range():
    with pytest.raises(ValueError, match="300"):
        bk.full((2,), 300, dtype=bk.uint8)
    with pytest.raises(ValueError, match="300"):
        bk.full_like(bk.zeros((2,), dtype=bk.uint8), 300)


def test_tensordot_raises_numpys_error_for_an_axis_out_of_range():
    for axes in (3, ([2], [0])):
        with pytest.raises(np.exceptions.AxisError):
            bk.tensordot(bk.ones((2, 2)), bk.ones((2, 2)), axes=axes)


def test_tensordot_counts_axes_from_zero():
    ones = bk.ones((2, 3))
    assert float(bk.tensordot(ones, ones, axes=np.int64(2))) == 6
    with pytest.raises(ValueError, match="negative"):
        bk.tensordot(ones, ones, axes=-1)
