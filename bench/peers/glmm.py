"""The hierarchical model in JAX and NumPyro."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from numpyro.infer import NUTS

from peers import Job

Array: TypeAlias = Any
Data = dict[str, Any]
CHAINS, WARMUP, DRAWS = 4, 1000, 1000

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", CHAINS)


def generated(groups: int) -> Data:
    i = np.arange(12 * groups)
    x, group = 2 * np.sin(0.7 * i), i // 12
    y = 1 + 0.8 * x + 0.9 * np.sin(2.1 * group) + 0.3 * np.cos(1.3 * i)
    return {"y": y, "X": np.stack([np.ones_like(x), x], 1), "g": group}


def shuffled(data: Data) -> Data:
    """Row i becomes the row 7919 i, modulo their number."""
    order = np.arange(len(data["y"])) * 7919 % len(data["y"])
    return {name: column[order] for name, column in data.items()}


def standardized(groups: int) -> Data:
    data = generated(groups)
    y, x, g = data["y"], data["X"], data["g"]
    y = (y - y.mean()) / y.std()
    x[:, 1] = (x[:, 1] - x[:, 1].mean()) / x[:, 1].std()
    sums = np.stack([np.bincount(g, column) for column in x.T], 1)
    return {"y": y, "X": x, "g": g, "sizes": np.bincount(g), "Y": np.bincount(g, y), "S": sums}


def log_density(data: Data, beta: Array, log_tau: Array, u: Array, log_sigma: Array) -> Array:
    n, k = data["X"].shape
    r = data["y"] - data["X"] @ beta - u[data["g"]]
    tau2, sigma = jnp.exp(2 * log_tau), jnp.exp(log_sigma)
    squares = (beta @ beta + tau2) / 25 + u @ u / tau2 + r @ r / sigma**2
    constant = math.log(2 / 5 ** (k + 1)) - (n + k + len(u) + 1) / 2 * math.log(2 * math.pi)
    return constant - squares / 2 - sigma + (1 - len(u)) * log_tau + (1 - n) * log_sigma


def gradients(groups: int, calls: int, shuffle: bool = False) -> Job:
    """`calls` gradients in one compiled loop, each of which waits for the one before."""
    data = shuffled(generated(groups)) if shuffle else generated(groups)
    slope = jax.value_and_grad(lambda t: log_density(data, t[:2], t[2], t[3:-1], t[-1]))

    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        value, gradient = slope(state[0])
        return state[0] + 1e-300 * gradient, state[1] + value / calls

    loop = jax.jit(lambda theta: jax.lax.fori_loop(0, calls, step, (theta, 0.0))[1])
    point = jnp.array([0.5, 0.5, math.log(1.2), *[0.1] * groups, math.log(0.35)])
    return lambda: loop(point).block_until_ready()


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
