"""NUTS on eight posteriors beside Stan and nutpie, as the least bulk ESS a second."""

import argparse
import fnmatch
import functools
import json
import os
import runpy
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import arviz
import numpy as np

import bktensor as bk
import table
from manual import echoed, rewrite, rounds_on_machine
from peers import Array, Operands, mixed, nutpie, stan
from timing import BENCH

CHAINS = 4
CORES = min(len(os.sched_getaffinity(0)), CHAINS)
PEERS = {"Stan": stan.sample, "nutpie": nutpie.sample}
TARGETS = {"Stan": 5, "nutpie": 2}

FORMULAS = {
    "cbpp": ("cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)", "binomial"),
    "grouseticks": (
        "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)",
        "poisson",
    ),
    "sleepstudy": ("Reaction ~ Days + (Days | Subject)", "gaussian"),
    "verbagg": ("r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)", "binomial"),
}
EXAMPLES = {
    "arK": ("ar_k.py", "arK.json"),
    "garch11": ("garch11.py", "garch.json"),
    "gp_regr": ("gp_regr.py", "gp_pois_regr.json"),
    "hmm_example": ("hmm_example.py", "hmm_example.json"),
}
FEWER_DRAWS = {"verbagg": 500}


@dataclass(frozen=True)
class Posterior:
    ours: Callable[..., tuple[Array, float]]
    """From the sampler's options, the draws as [chains, draws, parameters] and the seconds."""
    program: str
    data: Operands
    parameters: Callable[[Operands], Array]
    """Those same parameters, from the Stan program's variables."""


def side_by_side(variables: Operands) -> Array:
    return np.dstack(
        [np.reshape(x, (*x.shape[:2], -1)) for x in map(np.asarray, variables.values())]
    )


def mixed_model(name: str, folder: Path) -> Posterior:
    formula, family = FORMULAS[name]
    file = folder / f"glmm/{name}.csv"
    model = mixed.example(file)

    def ours(warmup: int, draws: int, seed: int = 1) -> tuple[Array, float]:
        fit = bk.glmm.fit(
            formula, file, family=family, chains=CHAINS, warmup=warmup, draws=draws, seed=seed
        )
        return side_by_side(fit.draws), fit.seconds

    return Posterior(ours, "mixed", model.data(), model.parameters)


def own_model(name: str, folder: Path) -> Posterior:
    example, data = EXAMPLES[name]
    file = folder / "posteriordb" / data
    posterior = runpy.run_path(str(BENCH.parent / "examples/python" / example))["posterior"](file)

    def ours(**options: int) -> tuple[Array, float]:
        # The last report of progress comes before the draws are judged, which no peer's time has.
        times = [time.perf_counter()]
        samples = posterior.sample(
            chains=CHAINS, progress=lambda *_: times.append(time.perf_counter()), **options
        )
        return side_by_side(samples.draws), times[-1] - times[0]

    return Posterior(ours, name, json.loads(file.read_text()), side_by_side)


@dataclass(frozen=True)
class Run:
    draws: Array
    seconds: float

    @functools.cached_property
    def ess(self) -> Array:
        return arviz.ess(arviz.convert_to_dataset(self.draws), method="bulk").x.values

    @property
    def rate(self) -> float:
        return float(self.ess.min()) / self.seconds

    def check_means(self, other: "Run") -> None:
        """They must be within 5 Monte Carlo errors."""
        error = np.sqrt(sum(run.draws.var((0, 1)) / run.ess for run in (self, other)))
        np.testing.assert_allclose((self.draws - other.draws).mean((0, 1)) / error, 0, atol=5)


def rates(posterior: Posterior, draws: int, seed: int) -> dict[str, float]:
    """`whole` is ours with its set-up: what a run of one draw takes, once its code is cached."""
    set_up = min(posterior.ours(warmup=0, draws=1)[1] for _ in range(4))
    own, seconds = posterior.ours(warmup=draws, draws=draws, seed=seed)
    ours = Run(own, seconds - set_up)
    found = {"ours": ours.rate, "whole": ours.rate * ours.seconds / seconds}
    for peer, sample in PEERS.items():
        variables, seconds = sample(posterior.program, posterior.data, CHAINS, CORES, draws, seed)
        theirs = Run(posterior.parameters(variables), seconds)
        ours.check_means(theirs)
        found[peer] = theirs.rate
    return found


def lines(names: list[str], folder: Path, rounds: int) -> Iterator[table.Line]:
    yield f"{rounds_on_machine(rounds)}. CmdStan {stan.version()}, nutpie {version('nutpie')}.\n"
    yield "| Posterior | bktensor | With set-up | Stan | nutpie | Times Stan | Times nutpie |"
    yield "|---|---|---|---|---|---|---|"
    ratios: dict[tuple[str, str], list[float]] = {}
    for name in names:
        posterior = (mixed_model if name in FORMULAS else own_model)(name, folder)
        runs = [rates(posterior, FEWER_DRAWS.get(name, 1000), 1 + i) for i in range(rounds)]
        medians = [statistics.median(run[key] for run in runs) for key in runs[0]]
        cells = [f"{float(f'{x:.3g}'):,.{int(x < 100)}f}" for x in medians]
        for peer in PEERS:
            ours, whole = (
                statistics.median(run[key] / run[peer] for run in runs) for key in ("ours", "whole")
            )
            ratios.setdefault((peer, "ours"), []).append(ours)
            ratios.setdefault((peer, "whole"), []).append(whole)
            cells.append(f"{ours:.1f} ({whole:.1f})")
        yield f"| {name} | {' | '.join(cells)} |"

    def row(title: str, of: Callable[[list[float]], float], targets: dict[str, int]) -> table.Line:
        whole = {peer: of(ratios[peer, "whole"]) for peer in PEERS}
        cells = [f"{of(ratios[peer, 'ours']):.1f} ({whole[peer]:.1f})" for peer in PEERS]
        verdicts = [table.at_least(whole[peer], targets[peer]) for peer in PEERS]
        return table.Judged(f"| {title} | | | | | {' | '.join(cells)} |", ", ".join(verdicts))

    yield row("Geometric mean", statistics.geometric_mean, TARGETS)
    yield row("Least", min, dict.fromkeys(PEERS, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="patterns. With none, it rewrites the manual")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if "BK_TEST_DATA" not in os.environ:
        parser.error("BK_TEST_DATA must name a folder with glmm/ and posteriordb/")
    patterns = arguments.jobs or ["*"]
    names = [n for n in FORMULAS | EXAMPLES if any(fnmatch.fnmatch(n, p) for p in patterns)]
    if not names:
        parser.error(f"the posteriors are {', '.join(FORMULAS | EXAMPLES)}")
    warnings.filterwarnings("ignore", "sample_nuts|glmm")
    found = list(echoed(lines(names, Path(os.environ["BK_TEST_DATA"]), arguments.rounds)))
    if not arguments.jobs:
        rewrite("nuts", found)


if __name__ == "__main__":
    main()
