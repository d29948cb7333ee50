"""Loops and branches against plain Python loops over NumPy, and against formulas."""

import _thread
import collections
import dataclasses
import threading

import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import bktensor as bk

RANDOM = np.random.default_rng(1)
SERIES = RANDOM.normal(size=23)


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    return bk.compile if request.param == "compiled" else lambda function: function


def tensor(values, device="cpu"):
    return bk.asarray(np.asarray(values), device=device)


def one_pole(pole, xs, **options):
    return bk.scan(lambda y, x: (pole * y + x,) * 2, 0.0, xs, **options)


def slope(function, at, step=1e-6):
    return (function(at + step) - function(at - step)) / (2 * step)


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_is_a_filter(run, device, reverse):
    last, ys = run(lambda xs: one_pole(0.9, xs, reverse=reverse))(tensor(SERIES, device))
    order = slice(None, None, -1 if reverse else 1)
    expected = scipy.signal.lfilter([1], [1, -0.9], SERIES[order])
    assert_allclose(ys, expected[order])
    assert_allclose(last, expected[-1])


def test_a_number_in_the_state_takes_the_dtype_of_what_is_added_to_it(run):
    xs = tensor(SERIES.astype(np.float32))
    last, ys = run(lambda xs: bk.scan(lambda total, x: (total + x, total), 0, xs))(xs)
    assert last.dtype == ys.dtype == bk.float32
    assert_allclose(ys[1:], np.cumsum(SERIES)[:-1], rtol=1e-4)
    scaled = run(lambda x: bk.fori_loop(1, 5, lambda i, x: x * i, x))(xs)
    assert scaled.dtype == bk.float32
    assert_allclose(scaled, 24 * SERIES, rtol=1e-6)


def test_states_nest(run):
    Pair = collections.namedtuple("Pair", "older newer")

    @dataclasses.dataclass
    class State:
        pair: Pair
        counts: dict

    def step(state, row):
        pair = Pair(state.pair.newer, state.pair.older + state.pair.newer)
        counts = {"rows": state.counts["rows"] + row["a"], "steps": state.counts["steps"] + 1}
        return State(pair, counts), [pair.older, None]

    start = State(Pair(0, 1), {"steps": 0, "rows": 0.0})
    last, (numbers, nothing) = run(lambda a: bk.scan(step, start, {"a": a}))(tensor(SERIES[:8]))
    assert_array_equal(numbers, [1, 1, 2, 3, 5, 8, 13, 21])
    assert nothing is None
    assert int(last.counts["steps"]) == 8
    assert_allclose(last.counts["rows"], SERIES[:8].sum())


def test_a_loop_may_take_no_steps(run):
    x = tensor(SERIES)
    last, ys = run(lambda x: bk.scan(lambda s, _: (s + 1, s), x, length=0))(x)
    assert_array_equal(last, SERIES)
    assert ys.shape == (0, 23)
    assert_array_equal(run(lambda x: bk.fori_loop(5, 2, lambda i, s: s + 1, x))(x), SERIES)
    never = run(lambda x, i: bk.while_loop(lambda s: i < 23, lambda s: s + x[i], x))
    assert_array_equal(never(x, tensor(23)), SERIES)


def test_a_compiled_body_is_traced_once_whatever_the_length():
    calls = []

    def halved(i, x):
        calls.append(i)
        return x / 2 + 1

    function = bk.compile(lambda x: bk.fori_loop(0, 1_000_000, halved, x))
    assert_allclose(function(tensor(SERIES)), 2)
    assert len(calls) == 1
    assert function.report(tensor(SERIES)).workspace_bytes < 2000


def collatz_steps(n):
    def step(state):
        n, count = state
        return bk.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + 1

    return bk.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]


def test_while_loop_and_cond_count_collatz_steps(run, device):
    assert int(run(collatz_steps)(tensor(27, device))) == 111
    starts = tensor([1, 2, 3, 6, 7, 27], device)
    assert_array_equal(run(bk.vmap(collatz_steps))(starts), [0, 1, 7, 8, 16, 111])


def test_max_steps_ends_a_loop(run):
    doubled = run(lambda x: bk.while_loop(lambda x: x > 0, lambda x: 2 * x, x, max_steps=5))
    assert float(doubled(tensor(1.0))) == 32


def test_a_member_that_has_finished_reads_no_further(run):
    def prefix_sum(row, count):
        return bk.fori_loop(0, count, lambda i, total: total + row[i], 0.0)

    rows, counts = SERIES[:12].reshape(3, 4), [4, 0, 2]
    sums = run(bk.vmap(prefix_sum))(tensor(rows), tensor(counts))
    assert_allclose(sums, [row[:count].sum() for row, count in zip(rows, counts, strict=True)])

    def suffix_sum(row, start):
        return bk.fori_loop(start, 4, lambda i, total: total + row[i], 0.0)

    sums = run(bk.vmap(suffix_sum))(tensor(rows), tensor(counts))
    assert_allclose(sums, [row[count:].sum() for row, count in zip(rows, counts, strict=True)])


def test_the_branch_that_is_not_taken_does_not_run(run):
    def guarded(x, i):
        return bk.cond(i < 23, lambda: x[i], lambda: 0.0)

    x = tensor(SERIES)
    assert float(run(guarded)(x, tensor(99))) == 0
    assert float(run(guarded)(x, tensor(3))) == SERIES[3]
    assert_array_equal(run(bk.vmap(guarded, (None, 0)))(x, tensor([99, 3])), [0, SERIES[3]])
    assert_array_equal(run(bk.vmap(guarded, (None, 0)))(x, tensor([99, 98])), [0, 0])


def test_the_branch_that_is_not_taken_has_no_part_in_a_gradient(run):
    def root(scale, x):
        return bk.cond(x > 0, lambda: bk.sqrt(scale * x), lambda: -x)

    xs, scale = tensor([-1.0, 4.0, 0.0]), tensor(1.0)
    assert float(run(bk.grad(root, 1))(scale, xs[0])) == -1
    assert_allclose(run(bk.vmap(bk.grad(root, 1), (None, 0)))(scale, xs), [-1, 0.25, -1])
    total = run(bk.grad(lambda scale, xs: bk.sum(bk.vmap(root, (None, 0))(scale, xs)), (0, 1)))
    by_scale, by_xs = total(scale, xs)
    assert_allclose(by_scale, 1)
    assert_allclose(by_xs, [-1, 0.25, -1])


@pytest.mark.parametrize("checkpoint", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_three_orders_of_derivatives_of_a_polynomial_by_horner(run, checkpoint, reverse):
    def value(x):
        return one_pole(x, tensor(SERIES), reverse=reverse, checkpoint=checkpoint)[0]

    polynomial = np.poly1d(SERIES[::-1] if reverse else SERIES)
    for order in range(1, 4):
        value = bk.grad(value)
        assert_allclose(run(value)(tensor(0.7)), polynomial.deriv(order)(0.7))


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_gradient_by_the_inputs_of_a_filter_is_the_filter_backward(run, checkpoint):
    weights = RANDOM.normal(size=23)
    gradient = bk.grad(lambda xs: one_pole(0.9, xs, checkpoint=checkpoint)[1] @ weights)
    expected = scipy.signal.lfilter([1], [1, -0.9], weights[::-1])[::-1]
    assert_allclose(run(gradient)(tensor(SERIES)), expected)


def test_an_output_that_the_loss_ignores_leaves_the_gradient_finite(run):
    def loss(x):
        def step(state, _):
            y, record = state
            return (y * x, record + bk.sqrt(y - y)), bk.sqrt(y - y)

        return bk.scan(step, (x, 0.0), length=2)[0][0]

    assert float(run(bk.grad(loss))(tensor(2.0))) == 12


def newton_root(a, **options):
    return bk.while_loop(lambda x: abs(x * x - a) > 1e-13, lambda x: (x + a / x) / 2, a, **options)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_while_loop_with_max_steps_has_derivatives(run, checkpoint):
    first = bk.grad(lambda a: newton_root(a, max_steps=50, checkpoint=checkpoint))
    points = np.array([2.0, 90.0, 0.3])
    assert_allclose(run(first)(tensor(2.0)), 0.5 / np.sqrt(2))
    assert_allclose(run(bk.grad(first))(tensor(2.0)), -0.25 * 2**-1.5)
    assert_allclose(run(bk.vmap(first))(tensor(points)), 0.5 / np.sqrt(points))
    roots = bk.vmap(lambda a: newton_root(a, max_steps=50, checkpoint=checkpoint))
    assert_allclose(run(bk.grad(lambda a: bk.sum(roots(a))))(tensor(points)), 0.5 / np.sqrt(points))


def test_a_while_loop_without_max_steps_has_only_forward_derivatives(run):
    with pytest.raises(bk.TraceError, match="only if it is given max_steps"):
        run(bk.grad(newton_root))(tensor(2.0))
    tangent = run(lambda a: bk.jvp(newton_root, (a,), (1.0,))[1])(tensor(2.0))
    assert_allclose(tangent, 0.5 / np.sqrt(2))
    stopped = bk.grad(lambda a: a * bk.stop_gradient(newton_root(a)))
    assert_allclose(run(stopped)(tensor(4.0)), 2)


def test_loops_nest(run):
    def total(matrix):
        def row(i, total):
            return bk.fori_loop(0, i + 1, lambda j, t: bk.sin(t) + matrix[i, j], total, max_steps=4)

        return bk.fori_loop(0, 4, row, 0.0)

    def expected(matrix):
        total = 0
        for i, j in zip(*np.tril_indices(4), strict=True):
            total = np.sin(total) + matrix[i, j]
        return total

    matrix, direction = RANDOM.normal(size=(2, 4, 4))
    value, gradient = run(bk.value_and_grad(total))(tensor(matrix))
    assert_allclose(value, expected(matrix))
    along = slope(lambda t: expected(matrix + t * direction), 0)
    assert_allclose(np.sum(np.asarray(gradient) * direction), along, rtol=1e-6)


def test_each_step_draws_other_numbers_and_compiling_changes_none():
    backend = bk.backend(precision="float64")

    def walk(x):
        def step(x, _):
            inner = bk.fori_loop(0, 2, lambda i, s: s + backend.bk_random_normal((2,)), x)
            return inner, (backend.bk_random_uniform((3,)), backend.bk_random_uniform((3,)))

        return *bk.scan(step, x, length=50), backend.bk_random_uniform((3,))

    compiled, results = bk.compile(walk), []
    for function in [walk, compiled]:
        backend.bk_random_seed(5)
        results.append(function(tensor([0.0, 0.0])))
    (end, pair, after), (same_end, same_pair, same_after) = results
    assert_allclose(end, same_end)
    assert_array_equal([*pair, bk.tile(after, (50, 1))], [*same_pair, bk.tile(same_after, (50, 1))])
    again = compiled(tensor([0.0, 0.0]))[1]
    members = bk.vmap(walk)(tensor(np.zeros((2, 2))))[1][0]
    assert len(np.unique([*pair, *again, *members])) == 6 * 150


def test_what_is_computed_again_draws_the_same_numbers(run):
    backend = bk.backend(precision="float64")

    def noisy(x):
        return x * backend.bk_random_uniform(())

    def looped(x):
        return bk.fori_loop(0, 10, lambda i, x: noisy(x), x, checkpoint=True)

    for function in [bk.checkpoint(noisy), looped]:
        value, gradient = run(bk.value_and_grad(function))(tensor(1.0))
        assert_allclose(value, gradient)


def test_checkpoints_keep_about_the_square_root_of_the_steps():
    def workspace(**options):
        def loss(x):
            return bk.sum(bk.fori_loop(0, 400, lambda i, x: bk.sin(x), x, **options))

        return bk.compile(bk.grad(loss)).report(bk.zeros(10_000, dtype=bk.float64)).workspace_bytes

    assert 400 <= workspace() / 80_000 < 410
    assert workspace(checkpoint=True) / 80_000 < 55


def test_checkpoint_keeps_only_the_arguments():
    def block(x):
        for _ in range(8):
            x = bk.sin(bk.cumulative_sum(x))
        return x

    def gradient(wrap):
        def loss(x):
            for _ in range(8):
                x = wrap(block)(x / 300)
            return bk.sum(x)

        return bk.compile(bk.grad(loss))

    x = tensor(RANDOM.normal(size=100_000) * 1e-30)
    plain, lean = gradient(lambda function: function), gradient(bk.checkpoint)
    assert lean.report(x).workspace_bytes < plain.report(x).workspace_bytes / 3
    assert_allclose(lean(x[:5] * 1e29), plain(x[:5] * 1e29))


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (lambda s: {**s, "u": s["u"][1:]}, ValueError, r"state\['u'\] is float64\[23\] before a"),
        (lambda s: {**s, "u": bk.astype(s["u"], bk.float32)}, TypeError, r"\['u'\].*Its dtype"),
        (lambda s: {**s, "n": (s["n"][0],)}, TypeError, r"state\['n'\] is a tuple of 2 at first"),
        (lambda s: {"u": s["u"]}, TypeError, r"state is a dict of \['n', 'u'\] at first"),
    ],
)
def test_a_state_that_changes_is_named(run, step, error, message):
    loops = [
        lambda s: bk.scan(lambda s, _: (step(s), None), s, length=2),
        lambda s: bk.fori_loop(0, 2, lambda i, s: step(s), s),
        lambda s: bk.while_loop(lambda s: s["u"][22] < 1e9, step, s),
    ]
    for loop in loops:
        with pytest.raises(error, match=message):
            run(loop)({"n": (0, 1), "u": tensor(SERIES)})


def test_other_mistakes_are_named(run):
    x = tensor(SERIES)
    mistakes = {
        "has not the length 23": lambda x: bk.scan(lambda s, x: (s, s), 0, (x, x[1:])),
        "must be given a length": lambda x: bk.scan(lambda s, x: (s, s), x),
        "must give a pair": lambda x: bk.scan(lambda s, x: s, 0.0, x),
        "no axis to scan": lambda x: bk.scan(lambda s, x: (s, s), 0, x[0]),
        "must be a scalar": lambda x: bk.cond(x > 0, bk.sin, bk.cos, x),
        "bounds must be integer": lambda x: bk.fori_loop(0, 2.5, lambda i, s: s, x),
        "is negative": lambda x: bk.while_loop(bk.all, bk.sin, x, max_steps=-1),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError), match=message):
            run(mistake)(x)
    with pytest.raises(ValueError, match=r"result\[1\] is float64\[23\] in the true branch"):
        bk.compile(lambda x: bk.cond(x[0] > 0, lambda: (x, x), lambda: (x, x[1:])))(x)
    with pytest.raises(bk.TraceError, match="inside a loop"):
        bk.compile(lambda x: bk.fori_loop(0, 3, lambda i, x: x if i > 1 else -x, x))(x)
    with pytest.raises(IndexError, match="23"):
        run(lambda x: bk.fori_loop(0, 24, lambda i, s: s + x[i], 0.0))(x)


@pytest.mark.parametrize("size", [1, 100_000])
def test_ctrl_c_stops_a_compiled_loop(size):
    endless = bk.compile(lambda x: bk.while_loop(lambda x: x[0] < 2, bk.sin, x))
    x = bk.ones(size)
    endless.report(x)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless(x)
    assert float(endless(3 * x)[0]) == 3


def test_ctrl_c_stops_a_loop_within_the_sampler():
    def log_density(x):
        return bk.sum(x + bk.while_loop(lambda y: y[0] < 9, bk.sin, bk.stop_gradient(x)))

    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        bk.mcmc.sample_nuts(log_density, bk.zeros(1))


def test_the_index_counts_beyond_the_dtype_of_its_lower_bound(run):
    total = run(lambda lower, upper: bk.fori_loop(lower, upper, lambda i, total: total + i, 0))
    assert int(total(tensor(np.int8(0)), tensor(200))) == 199 * 200 // 2


def test_a_compiled_function_in_a_body_draws_as_its_ops_would():
    backend = bk.backend(precision="float64")
    step = bk.compile(lambda x: x * backend.bk_random_uniform(()))

    def looped(x):
        return bk.fori_loop(0, 3, lambda i, x: step(x), x)

    results = []
    for function in [looped, bk.compile(looped), bk.grad(looped)]:
        backend.bk_random_seed(1)
        results.append(function(tensor(1.0)))
    assert_allclose(results, float(results[0]))
