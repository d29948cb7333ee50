"""NUTS on the hierarchical model, as the time for each effective draw of its worst parameter."""

from collections.abc import Callable

import arviz
import numpy as np

from peers import Array, glmm
from timing import Outcome, Way, bk

Sampler = Callable[[int], tuple[Array, float]]
"""From a seed, the draws [chains, draws, parameters] and the seconds that they took."""


def ours(groups: int) -> Sampler:
    data = glmm.standardized(groups)
    columns = np.stack([data["y"], data["X"][:, 1], data["g"]], 1)
    np.savetxt("data.csv", columns, ["%.17g", "%.17g", "%03d"], ",", header="y,x,g", comments="")
    model = ["data.csv", "--response=y", "--predictors=x", "--group=g", "--priors=raw"]

    def sample(seed: int) -> tuple[Array, float]:
        seconds = bk("glmm", "fit", *model, f"--seed={seed}", "--out=draws.csv")["seconds"]
        found = arviz.from_cmdstan("draws_*.csv").posterior
        parts = [
            found.intercept,
            found.x,
            np.log(found.sd_group),
            found.u,
            np.log(found.sd_residual),
        ]
        return np.dstack(parts), seconds

    return sample


def per_effective_draw(sampler: Sampler) -> Way:
    def run(seed: int) -> Outcome:
        draws, seconds = sampler(seed)
        least = float(arviz.ess(arviz.convert_to_dataset(draws), method="bulk").x.min())
        return Outcome(seconds / least, np.concatenate([draws.mean((0, 1)), draws.std((0, 1))]))

    return run
