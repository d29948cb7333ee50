"""An autoregression of order K: posteriordb's arK. Usage: ar_k.py arK.json"""

import json
import sys
from pathlib import Path

import bktensor as bk
from bktensor import stats


def posterior(path: str | Path) -> stats.Posterior:
    data = json.loads(Path(path).read_text())
    order, y = data["K"], bk.asarray(data["y"], dtype=bk.float64)
    past = bk.stack([y[order - lag : -lag] for lag in range(1, order + 1)])

    def log_density(alpha: bk.Tensor, beta: bk.Tensor, sigma: bk.Tensor) -> bk.Tensor:
        return (
            stats.normal(0, 10).log_density(alpha)
            + stats.normal(0, 10).log_density(beta).sum()
            + stats.half_cauchy(2.5).log_density(sigma)
            + stats.normal(alpha + beta @ past, sigma).log_density(y[order:]).sum()
        )

    parameters = {"alpha": stats.real(), "beta": stats.real(order), "sigma": stats.positive()}
    return stats.Posterior(parameters, log_density)


if __name__ == "__main__":
    for name, draws in posterior(sys.argv[1]).sample().draws.items():
        print(name, draws.mean(axis=(0, 1)))
