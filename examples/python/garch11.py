"""Returns whose variance has a memory: posteriordb's garch11. Usage: garch11.py garch.json"""

import json
import sys
from pathlib import Path

import bktensor as bk
from bktensor import stats


def posterior(path: str | Path) -> stats.Posterior:
    data = json.loads(Path(path).read_text())
    y, first = (bk.asarray(value, dtype=bk.float64) for value in (data["y"], data["sigma1"] ** 2))

    def log_density(
        mu: bk.Tensor, alpha0: bk.Tensor, alpha1: bk.Tensor, beta1: bk.Tensor
    ) -> bk.Tensor:
        shocks = alpha0 + alpha1 * (y - mu) ** 2
        _, variances = bk.scan(lambda last, shock: (shock + beta1 * last, last), first, shocks)
        return stats.normal(mu, bk.sqrt(variances)).log_density(y).sum()

    parameters = {
        "mu": stats.real(),
        "alpha0": stats.positive(),
        "alpha1": stats.bounded(0, 1),
        "beta1": stats.bounded(0, lambda alpha1, **_: 1 - alpha1),
    }
    return stats.Posterior(parameters, log_density)


if __name__ == "__main__":
    for name, draws in posterior(sys.argv[1]).sample().draws.items():
        print(name, draws.mean(axis=(0, 1)))
