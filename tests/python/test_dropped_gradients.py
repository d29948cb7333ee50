"""No gradient is lost in silence on the way out of a tensor."""

import math
import pickle

import numpy as np
import pytest

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("error")
READS = {
    "float": float,
    "complex": lambda t: complex(t).real,
    "item": lambda t: t.item(),
    "tolist": lambda t: t.tolist(),
}


def test_a_function_of_math_warns_at_the_callers_line():
    with pytest.warns(bk.GradientWarning, match="gradient is dropped.*stop_gradient") as caught:
        slope = bk.grad(lambda t: math.exp(t) * t)(1.0)
    assert float(slope) == pytest.approx(math.e)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("name", READS)
@pytest.mark.parametrize("transform", [bk.grad, bk.jacobian, lambda f: bk.grad(bk.compile(f))])
def test_each_read_warns_and_gives_the_value(name, transform, device):
    with pytest.warns(bk.GradientWarning, match=f"^{name}: the float32") as caught:
        slope = transform(lambda t: READS[name](2 * t) * t)(bk.asarray(3.0, device=device))
    assert (float(slope), [warning.filename for warning in caught]) == (6, [__file__])


def test_the_gradient_of_an_outer_grad_counts():
    with pytest.warns(bk.GradientWarning):
        bk.grad(lambda outer: bk.grad(lambda inner: inner * float(outer))(1.0))(2.0)


def test_the_warning_can_be_made_an_error():
    with pytest.raises(bk.GradientWarning):
        bk.grad(lambda t: math.exp(t) * t)(1.0)


@pytest.mark.parametrize("read", READS.values())
def test_a_tensor_that_carries_no_gradient_is_read_quietly(read, device):
    constant = bk.asarray(3.0, device=device)

    def loss(t):
        return t * (read(bk.stop_gradient(t)) + read(constant) + read(t > 0))

    value, slope = bk.value_and_grad(loss)(constant)
    assert (read(value), read(slope)) == (21, 7)


def test_printing_and_branching_are_quiet(device):
    def loss(t):
        assert (str(t), f"{t}", f"{t:.1f}", int(t), bool(t)) == ("2.5", "2.5", "2.5", 2, True)
        assert "2.5" in repr(t)
        return t * t

    assert float(bk.grad(loss)(bk.asarray(2.5, device=device))) == 5


@pytest.mark.parametrize(
    "lend", [np.asarray, np.from_dlpack, lambda t: np.array([t, t]), pickle.dumps]
)
def test_its_memory_is_not_lent(lend, device):
    with pytest.raises(bk.TraceError, match="stop_gradient"):
        bk.grad(lend)(bk.ones(2, device=device))


@pytest.mark.parametrize("read", READS.values())
def test_under_compile_there_is_no_value_to_read(read, device):
    with pytest.raises(bk.TraceError, match="being traced"):
        bk.compile(bk.grad(lambda t: read(t) * t))(bk.asarray(3.0, device=device))
