"""Fits a Gaussian process by its likelihood, and draws what it predicts. It needs matplotlib."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import bktensor as bk
from bktensor import linalg, stats

random = np.random.default_rng(1)
places = np.concatenate([random.uniform(0, 4, 25), random.uniform(7, 10, 20)])
x, y = bk.asarray(places), bk.asarray(np.sin(1.5 * places) + random.normal(0, 0.2, places.size))


def kernel(a: bk.Tensor, b: bk.Tensor, scale: bk.Tensor, length: bk.Tensor) -> bk.Tensor:
    return scale**2 * bk.exp(-0.5 * ((a[:, None] - b) / length) ** 2)


def covariance(scale: bk.Tensor, length: bk.Tensor, noise: bk.Tensor) -> bk.Tensor:
    return kernel(x, x, scale, length) + noise**2 * bk.eye(len(x))


def log_likelihood(**parameters: bk.Tensor) -> bk.Tensor:
    return stats.multivariate_normal(0, covariance(**parameters)).log_density(y)


domains = {name: stats.positive() for name in ("scale", "length", "noise")}
best = stats.Posterior(domains, log_likelihood).maximize().values

grid = bk.linspace(0, 10, 200, dtype=bk.float64)
across = kernel(x, grid, best["scale"], best["length"])
weights = linalg.solve(covariance(**best), across)
mean = np.asarray(y @ weights)
sd = np.asarray(bk.sqrt(best["scale"] ** 2 - bk.sum(across * weights, axis=0)))

figure, panel = plt.subplots(figsize=(7.5, 3.2), layout="constrained")
panel.fill_between(np.asarray(grid), mean - 2 * sd, mean + 2 * sd, alpha=0.25, label="Within 2 sd")
panel.plot(np.asarray(grid), mean, label="Mean")
panel.plot(np.asarray(grid), np.sin(1.5 * np.asarray(grid)), "k:", label="Truth")
panel.plot(places, np.asarray(y), "k.", label="Readings")
panel.set(xlabel="x", ylabel="y")
figure.legend(loc="outside upper center", ncols=4)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "gp_prediction.png")
