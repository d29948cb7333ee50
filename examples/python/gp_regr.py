"""A Gaussian process with noise: posteriordb's gp_regr. Usage: gp_regr.py gp_pois_regr.json"""

import json
import sys
from pathlib import Path

import bktensor as bk
from bktensor import stats


def posterior(path: str | Path) -> stats.Posterior:
    data = json.loads(Path(path).read_text())
    x, y = (bk.asarray(data[name], dtype=bk.float64) for name in "xy")
    squared_distance, identity = (x[:, None] - x) ** 2, bk.eye(len(x), dtype=bk.float64)

    def log_density(rho: bk.Tensor, alpha: bk.Tensor, sigma: bk.Tensor) -> bk.Tensor:
        covariance = alpha**2 * bk.exp(-0.5 / rho**2 * squared_distance) + sigma * identity
        return (
            stats.gamma(25, 4).log_density(rho)
            + stats.half_normal(2).log_density(alpha)
            + stats.half_normal(1).log_density(sigma)
            + stats.multivariate_normal(0, covariance).log_density(y)
        )

    parameters = {name: stats.positive() for name in ("rho", "alpha", "sigma")}
    return stats.Posterior(parameters, log_density)


if __name__ == "__main__":
    for name, draws in posterior(sys.argv[1]).sample().draws.items():
        print(name, draws.mean(axis=(0, 1)))
