"""The warning for a compiled function that is traced on each call."""

import numpy as np
import pytest

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("error")


class Holder:
    def __init__(self, step):
        self.step = step

    def add(self, x):
        return x + self.step


def the_warning(call, x):
    with pytest.warns(bk.RetraceWarning) as caught:
        results = [float(call(x, step)) for step in range(30)]
    assert results == [1 + step for step in range(30)]
    assert [warning.filename for warning in caught] == [__file__]
    return str(caught[0].message)


@pytest.fixture
def x(device):
    return bk.asarray(1.0, device=device)


@pytest.mark.parametrize(
    ("name", "function", "call"),
    [
        ("step", lambda x, step: x + step, lambda f, x, i: f(x, i)),
        ("step", lambda x, step: x + step, lambda f, x, i: f(x, np.int32(i))),
        ("step", lambda x, *, step: x + step, lambda f, x, i: f(x, step=i)),
        ("step", lambda x, odd, step: x + step, lambda f, x, i: f(x, i % 2, i)),
        ("rest[1]", lambda x, *rest: x + rest[1], lambda f, x, i: f(x, 7, i)),
        ("state['t']", lambda x, state: x + state["t"], lambda f, x, i: f(x, {"t": i})),
        ("x2", bk.add, lambda f, x, i: f(x, i)),
    ],
)
def test_a_counter_is_named_once_with_the_remedy(name, function, call, x):
    compiled = bk.compile(function)
    message = the_warning(lambda x, step: call(compiled, x, step), x)
    assert f"`{name}` keeps changing" in message and "as a float, or as a tensor" in message


def test_an_attribute_and_a_new_object_are_named(x):
    holder = Holder(0)
    method = bk.compile(holder.add)

    def changed(x, step):
        holder.step = x * step
        return method(x)

    assert "`self.step`" in the_warning(changed, x)
    compiled = bk.compile(lambda holder, x: holder.add(x))
    assert "`holder`" in the_warning(lambda x, step: compiled(Holder(step), x), x)


@pytest.mark.parametrize("remedy", [float, bk.asarray])
def test_the_remedies_need_one_trace(remedy):
    traces = []
    compiled = bk.compile(lambda x, step: traces.append(None) or x + step)
    assert [float(compiled(bk.ones(()), remedy(step))) for step in range(30)] == [*range(1, 31)]
    assert len(traces) == 1


def test_a_few_values_and_rare_changes_are_quiet(x):
    compiled = bk.compile(lambda x, step: x + step)
    for step in range(100):
        compiled(x, step % 5)
    for epoch in range(12):
        for _ in range(300):
            compiled(x, 100 + epoch)


def test_within_another_transform_nothing_is_compiled_and_so_it_is_quiet(x):
    inner = bk.compile(lambda x, step: x + step)
    unrolled = bk.compile(lambda x: sum(inner(x, step) for step in range(30)))
    assert float(unrolled(x)) == 30 + 435
