"""The hierarchical model in JAX and NumPyro."""

import math
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from numpyro.infer import NUTS

from peers import Array, Job, Operands

CHAINS, WARMUP, DRAWS = 4, 1000, 1000

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", CHAINS)


def generated(groups: int) -> Operands:
    i = np.arange(12 * groups)
    x, group = 2 * np.sin(0.7 * i), i // 12
    y = 1 + 0.8 * x + 0.9 * np.sin(2.1 * group) + 0.3 * np.cos(1.3 * i)
    return {"y": y, "X": np.stack([np.ones_like(x), x], 1), "g": group}


def at_test_point(groups: int, shuffled: bool) -> Operands:
    order = np.random.default_rng(1).permutation(12 * groups) if shuffled else slice(None)
    theta = np.array([0.5, 0.5, math.log(1.2), *[0.1] * groups, math.log(0.35)])
    return {name: column[order] for name, column in generated(groups).items()} | {"theta": theta}


def standardized(groups: int) -> Operands:
    data = generated(groups)
    y, x, g = data["y"], data["X"], data["g"]
    y = (y - y.mean()) / y.std()
    x[:, 1] = (x[:, 1] - x[:, 1].mean()) / x[:, 1].std()
    sums = np.stack([np.bincount(g, column) for column in x.T], 1)
    return {"y": y, "X": x, "g": g, "sizes": np.bincount(g), "Y": np.bincount(g, y), "S": sums}


def log_density(data: Operands, beta: Array, log_tau: Array, u: Array, log_sigma: Array) -> Array:
    n, k = data["X"].shape
    r = data["y"] - data["X"] @ beta - u[data["g"]]
    tau2, sigma = jnp.exp(2 * log_tau), jnp.exp(log_sigma)
    squares = (beta @ beta + tau2) / 25 + u @ u / tau2 + r @ r / sigma**2
    constant = math.log(2 / 5 ** (k + 1)) - (n + k + len(u) + 1) / 2 * math.log(2 * math.pi)
    return constant - squares / 2 - sigma + (1 - len(u)) * log_tau + (1 - n) * log_sigma


def gradients(calls: int, data: Operands) -> Job:
    """`calls` gradients in one compiled loop, each of which waits for the one before."""
    slope = jax.value_and_grad(lambda t: log_density(data, t[:2], t[2], t[3:-1], t[-1]))
    theta = jnp.array(data["theta"])

    def repeat(start: Array) -> Array:
        return jax.lax.fori_loop(
            0, calls, lambda _, last: slope(start + 1e-300 * (last[0] + last[1])), (0.0, start)
        )

    loop = jax.jit(repeat)
    return lambda: jax.block_until_ready(loop(theta))


def numpyro_sampler(groups: int) -> Callable[[int], tuple[NDArray[np.float64], float]]:
    """From a seed, the draws [chains, draws, parameters] and the seconds that they took."""
    data = standardized(groups)

    def effects(q: Array) -> tuple[Array, Array]:
        noise_precision = jnp.exp(-2 * q[-1])
        precision = data["sizes"] * noise_precision + jnp.exp(-2 * q[2])
        mean = (data["Y"] - data["S"] @ q[:2]) * noise_precision / precision
        return mean + q[3:-1] / jnp.sqrt(precision), -jnp.log(precision).sum() / 2

    def potential(q: Array) -> Array:
        u, log_jacobian = effects(q)
        return -log_density(data, q[:2], q[2], u, q[-1]) - log_jacobian

    def chain(key: Array) -> Array:
        kernel = NUTS(potential_fn=potential)
        start_key, key = jax.random.split(key)
        start = jax.random.uniform(start_key, (groups + 4,), minval=-2, maxval=2)

        def step(state: Array, _: None) -> tuple[Array, Array]:
            state = kernel.sample(state, (), {})
            return state, state.z.at[3:-1].set(effects(state.z)[0])

        return jax.lax.scan(step, kernel.init(key, WARMUP, start), length=WARMUP + DRAWS)[1]

    chains = jax.pmap(chain)

    def sample(seed: int) -> tuple[NDArray[np.float64], float]:
        keys = jax.random.split(jax.random.PRNGKey(seed), CHAINS)
        start = time.perf_counter()
        draws = np.asarray(chains(keys))[:, WARMUP:]
        return draws, time.perf_counter() - start

    sample(0)
    return sample
