"""jvp and its kin, and custom_vjp, against formulas."""

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import bktensor as bk

X, V = np.array([0.5, -1.0, 2.0]), np.array([1.0, 2.0, -0.5])


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    return bk.compile if request.param == "compiled" else lambda function: function


def test_jvp_takes_and_gives_containers(run):
    def function(p, scale):
        return {"wave": bk.exp(1j * scale * p["x"]), "place": bk.argmax(p["x"])}

    value, tangent = run(lambda *both: bk.jvp(function, *both))(({"x": X}, 2.0), ({"x": V}, 3.0))
    assert_allclose(value["wave"], np.exp(2j * X))
    assert_allclose(tangent["wave"], 1j * (2 * V + 3 * X) * np.exp(2j * X))
    assert int(tangent["place"]) == 0


def test_jvp_names_a_tangent_that_does_not_fit():
    with pytest.raises(ValueError, match=r"tangent float64\[2\] has not the shape of its primal"):
        bk.jvp(bk.sin, (X,), (V[:2],))
    with pytest.raises(TypeError, match=r"tangents\[0\] is a tuple of 2"):
        bk.jvp(bk.sin, (X,), ((V, V),))
    with pytest.raises(TypeError, match="must be tuples"):
        bk.jvp(bk.sin, X, V)


def rosenbrock(x):
    def term(total, pair):
        return total + 100 * (pair[1] - pair[0] ** 2) ** 2 + (1 - pair[0]) ** 2, None

    return bk.scan(term, 0.0, (x[:-1], x[1:]))[0]


def test_second_derivatives_through_a_loop_are_those_of_scipy(run):
    product = run(lambda x, v: bk.hvp(rosenbrock, (x,), (v,)))(X, V)
    assert_allclose(product, scipy.optimize.rosen_hess_prod(X, V))
    for outer in [bk.jacfwd, bk.jacobian]:
        for inner in [bk.jacfwd, bk.jacobian]:
            assert_allclose(run(outer(inner(rosenbrock)))(X), scipy.optimize.rosen_hess(X))


def test_jacfwd_puts_the_axes_of_the_result_first(run):
    by_x, by_v = run(bk.jacfwd(lambda x, v: x[:2, None] * v, (0, 1)))(X, V)
    assert_allclose(by_x, np.einsum("ik,j->ijk", np.eye(2, 3), V))
    assert_allclose(by_v, np.einsum("i,jk->ijk", X[:2], np.eye(3)))


def test_forward_mode_through_a_loop_saves_nothing():
    def tangent(x):
        return bk.jvp(lambda x: bk.fori_loop(0, 100_000, lambda i, x: bk.sin(x), x), (x,), (x,))

    assert bk.compile(tangent).report(X).workspace_bytes < 2000


def implicit_root(calls):
    @bk.custom_vjp
    def root(a):
        calls.append(a)
        return bk.while_loop(lambda x: abs(x * x - a) > 1e-13, lambda x: (x + a / x) / 2, a)

    root.defvjp(lambda a: (root(a),) * 2, lambda x, g: (g / (2 * x),))
    return root


def test_custom_vjp_differentiates_a_solver_to_any_order(run):
    calls = []
    root, a = implicit_root(calls), np.array([4.0, 9.0])
    assert_allclose(run(bk.grad(root))(bk.asarray(a[0])), 0.25)
    assert len(calls) == 1
    assert_allclose(run(bk.vmap(bk.grad(bk.grad(root))))(a), -0.25 * a**-1.5)
    assert_allclose(run(bk.jacfwd(bk.vmap(root)))(a), np.diag(0.5 / np.sqrt(a)))


def test_custom_vjp_holds_inside_a_loop(run):
    root, a = implicit_root([]), np.array([4.0, 9.0])
    eighth_root = bk.vmap(lambda a: bk.fori_loop(0, 3, lambda i, x: root(x), a))
    assert_allclose(run(bk.grad(lambda a: bk.sum(eighth_root(a))))(a), a ** (-7 / 8) / 8)


def test_custom_vjp_passes_fixed_arguments_first_and_takes_none_for_zero(run):
    limited = bk.custom_vjp(lambda limit, x, other: x, nondiff_argnums=[0])
    limited.defvjp(
        lambda limit, x, other: (x, None), lambda limit, _, g: (bk.clip(g, 0, limit), None)
    )
    gradients = run(bk.grad(lambda x, y: limited(1.5, x, [y]) @ V, (0, 1)))(X, X)
    assert_allclose(gradients, [[1, 1.5, 0], [0, 0, 0]])


def test_custom_vjp_names_mistakes():
    function = bk.custom_vjp(bk.sin)
    with pytest.raises(TypeError, match="call defvjp"):
        function(1.0)
    function.defvjp(lambda x: (x, None), lambda _, g: g)
    with pytest.raises(TypeError, match="must give a tuple of 1"):
        bk.grad(function)(1.0)


def test_custom_vjp_runs_fwd_in_place_of_the_function_when_it_is_differentiated(run):
    def scaled_twice(x):
        for factor in (2.0, 3.0):
            scaled = bk.custom_vjp(lambda x: 0 * x)
            scaled.defvjp(lambda x: (x * factor, factor), lambda k, g: (g * k,))  # noqa: B023
            x = scaled(x)
        return x

    assert_allclose(run(bk.value_and_grad(scaled_twice))(bk.asarray(1.0)), [6, 6])


def test_custom_vjp_takes_keywords_and_defaults_and_leaves_a_fixed_float_alone(run):
    def scaled(x, factor=3.0):
        return x * factor if factor > 1 else x

    function = bk.custom_vjp(scaled, nondiff_argnums=[1])
    function.defvjp(lambda x, k: (function(x, k), None), lambda k, _, g: (10 * k * g,))

    def looped(x):
        return bk.fori_loop(0, 2, lambda i, x: function(function(x), factor=2.0), x)

    assert_allclose(run(bk.value_and_grad(looped))(bk.asarray(1.0)), [36, 600**2])
