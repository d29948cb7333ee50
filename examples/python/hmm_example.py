"""Two hidden Markov states: posteriordb's hmm_example. Usage: hmm_example.py hmm_example.json"""

import json
import sys
from pathlib import Path

import bktensor as bk
from bktensor import stats


def posterior(path: str | Path) -> stats.Posterior:
    data = json.loads(Path(path).read_text())
    y, prior_means = (bk.asarray(values, dtype=bk.float64) for values in (data["y"], [3, 10]))

    def log_density(theta: bk.Tensor, mu: bk.Tensor) -> bk.Tensor:
        # theta[j, k] is the probability that state k follows state j, and `belief` that of state 0.
        def forward(belief: bk.Tensor, likelihood: list[bk.Tensor]) -> tuple[bk.Tensor, bk.Tensor]:
            first, second = belief * likelihood[0], (1 - belief) * likelihood[1]
            total = first + second
            return (first * theta[0, 0] + second * theta[1, 0]) / total, total

        # Each step's likelihoods are taken relative to their greatest, so that none underflows.
        emissions = stats.normal(mu[:, None], 1).log_density(y)
        peaks = bk.stop_gradient(emissions.max(axis=0))
        _, evidence = bk.scan(forward, 0.5, list(bk.exp(emissions - peaks)))
        prior = stats.normal(prior_means, 1).log_density(mu).sum()
        return prior + peaks.sum() + bk.log(evidence).sum()

    parameters = {"theta": stats.simplex((2, 2)), "mu": stats.positive_ordered(2)}
    return stats.Posterior(parameters, log_density)


if __name__ == "__main__":
    for name, draws in posterior(sys.argv[1]).sample().draws.items():
        print(name, draws.mean(axis=(0, 1)))
