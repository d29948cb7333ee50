"""A compiled function follows the changes to the objects that it is given."""

import collections
import dataclasses
import functools
import gc
import threading
import types
import weakref

import numpy as np
import pytest
from operands import check

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("error")


class Layer:
    def __init__(self, weight):
        self.weight = weight

    def __call__(self, x):
        return x * self.weight

    compiled = bk.compile(__call__)


class Slotted:
    __slots__ = ("__weight", "unset")

    def __init__(self, weight):
        self.weight = weight

    weight = property(lambda self: self.__weight)

    @weight.setter
    def weight(self, value):
        self.__weight = value


class Forwarding:
    def __init__(self, weight):
        self.weight = weight

    def __setattr__(self, name, value):
        vars(self).setdefault("table", {})[name] = value

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__dict__["table"][name]


@dataclasses.dataclass
class Record:
    weight: object


@dataclasses.dataclass(frozen=True)
class Frozen:
    weight: object


@pytest.fixture
def x(device):
    return bk.asarray([1.0, 2.0], device=device)


def counted(function):
    traces = []

    def noted(*args):
        traces.append(None)
        return function(*args)

    return bk.compile(noted), traces


@pytest.mark.parametrize("kind", [Layer, Slotted, Forwarding, Record])
def test_a_replaced_tensor_is_seen(kind, x):
    layer = kind(x)
    compiled, traces = counted(lambda layer, x: x * layer.weight)
    check(compiled(layer, x), [1, 4], "f4")
    check(compiled(layer, x + 1), [2, 6], "f4")
    assert len(traces) == 1
    layer.weight = 10 * x
    check(compiled(layer, x), [10, 40], "f4")


def test_nested_attributes_and_cycles(x):
    inner = Layer(x)
    model = Layer({"layers": [inner], "extra": types.SimpleNamespace(part=Frozen(x))})
    inner.parent = model

    @bk.compile
    def run(given, x):
        held = given[0].weight.weight["layers"][0].parent.weight
        return sum(layer(x) for layer in held["layers"]) + held["extra"].part.weight

    given = (Record(model),)
    check(run(given, x), [2, 6], "f4")
    inner.weight = 2 * x
    check(run(given, x), [3, 10], "f4")
    model.weight["layers"].append(Layer(100))
    check(run(given, x), [103, 210], "f4")
    model.weight["extra"].part = Frozen(0 * x)
    check(run(given, x), [102, 208], "f4")


@pytest.mark.parametrize(
    "bind",
    [
        bk.compile,
        lambda layer: layer.compiled,
        lambda layer: bk.compile(layer.__call__),
        lambda layer: bk.compile(functools.partial(Layer.__call__, layer)),
        lambda layer: bk.compile(bk.vmap(layer.__call__)),
        lambda layer: lambda x, run=bk.compile(lambda f, v: f(v)): run(layer.__call__, x),  # noqa: B008
    ],
)
def test_self_counts_as_an_argument(bind, x):
    layer = Layer(x[1])
    compiled = bind(layer)
    check(compiled(x), [2, 4], "f4")
    layer.weight = x[1] + 1
    check(compiled(x), [3, 6], "f4")


def test_numbers_stay_pythons_and_their_changes_are_seen(x):
    layer = Layer(None)
    compiled, traces = counted(lambda layer, x: x * layer.weight if layer.weight != 5 else -x)
    for weight in (2, 2.5, np.float32(3), 0.0, -0.0, float("nan"), float("nan")):
        layer.weight = weight
        np.testing.assert_equal(compiled(layer, x).tolist(), [1.0 * weight, 2.0 * weight])
    assert len(traces) == 6
    layer.weight = 5.0
    check(compiled(layer, x), [-1, -2], "f4")


def test_a_write_to_an_array_is_seen(x):
    layer = Layer(np.ones((2, 2))[:, 0])
    check(layer.compiled(x), [1.0, 2.0])
    layer.weight[1] = 5
    check(layer.compiled(x), [1.0, 10.0])
    whole = np.ones(1)
    layer.weight = np.broadcast_to(whole, 2)
    check(layer.compiled(x), [1.0, 2.0])
    whole += 1
    check(layer.compiled(x), [2.0, 4.0])


def test_attributes_that_appear_or_belong_to_the_class(x):
    class Scaled:
        scale = 2

    layer = Scaled()
    compiled = bk.compile(lambda layer, x: x * layer.scale + getattr(layer, "bias", 0))
    check(compiled(layer, x), [2, 4], "f4")
    Scaled.scale = 3
    check(compiled(layer, x), [3, 6], "f4")
    layer.bias = x
    check(compiled(layer, x), [4, 8], "f4")


def test_objects_that_are_equal_may_hold_other_tensors(x):
    class Named(Layer):
        def __eq__(self, other):
            return True

        def __hash__(self):
            return 0

    compiled, traces = counted(lambda layer, x: layer(x))
    for weight, expected in [(x, [1, 4]), (x, [1, 4]), (-x, [-1, -4])]:
        check(compiled(Named(weight), x), expected, "f4")
    assert len(traces) == 2


def test_what_is_not_read_and_the_functions_own_writes_cause_no_trace(x):
    class Trainer(Layer):
        def step(self, x):
            self.traces += 1
            return self(x)

    trainer = Trainer(x)
    trainer.traces, trainer.losses, trainer.lock = 0, collections.deque(), threading.Lock()
    step = bk.compile(trainer.step)
    for number in range(20):
        trainer.number = number
        trainer.losses.append(step(x))
    assert trainer.traces == 1


def test_a_flag_that_alternates_keeps_both_traces(x):
    layer = Layer(None)
    compiled, traces = counted(lambda layer, x: x if layer.weight else -x)
    for number in range(30):
        layer.weight = number % 2 == 0
        assert compiled(layer, x).tolist()[0] == (-1) ** number
    assert len(traces) == 2


def test_old_values_are_let_go(x):
    layer = Layer(np.ones(2))
    compiled, first = bk.compile(Layer.__call__), weakref.ref(layer.weight)
    for number in range(6):
        compiled(layer, x)
        layer.weight = np.full(2, number)
    gc.collect()
    assert first() is None


def test_classes_are_left_as_they_were_even_after_an_error(x):
    class Guarded(Layer):
        def __getattribute__(self, name):
            return 7 if name == "weight" else super().__getattribute__(name)

    before = dict(vars(Guarded)), dict(vars(Layer))
    check(bk.compile(lambda a, b: a(x) + b(x))(Guarded(x), Layer(x)), [8, 18], "f4")
    with pytest.raises(AttributeError, match="absent"):
        bk.compile(lambda a, b: b.absent)(Guarded(x), Layer(x))
    assert before == (vars(Guarded), vars(Layer))


def test_threads_trace_with_objects_of_one_class(x):
    together = threading.Barrier(3, timeout=60)
    found = {}

    def work(number):
        layer = Layer(number)
        compiled = bk.compile(lambda layer, x: (together.wait(), layer(x))[1])
        first = compiled(layer, x).tolist()
        layer.weight = -number
        found[number] = first + compiled(layer, x).tolist()

    threads = [threading.Thread(target=work, args=(number,)) for number in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {n: [n, 2 * n, -n, -2 * n] for n in (1, 2, 3)}
    assert "__getattribute__" not in vars(Layer)


def test_within_grad_the_object_may_hold_what_is_differentiated(x):
    layer = Layer(x)
    check(layer.compiled(x), [1, 4], "f4")

    def loss(weight):
        layer.weight = weight
        return bk.sum(layer.compiled(x))

    check(bk.grad(loss)(x), [1, 2], "f4")
    layer.weight = -x
    check(layer.compiled(x), [-1, -4], "f4")


def test_a_change_within_an_array_of_the_users_own_class_is_followed():
    class Parameter:
        def __init__(self, value):
            self.value = value

        def __array__(self, dtype=None, copy=None):
            return np.asarray(self.value)

    layer = Layer(Parameter(bk.asarray([2.0])))
    scaled = bk.compile(lambda layer, x: x * layer.weight.value)
    assert scaled(layer, bk.ones(1)).tolist() == [2]
    layer.weight.value = bk.asarray([3.0])
    assert scaled(layer, bk.ones(1)).tolist() == [3]
