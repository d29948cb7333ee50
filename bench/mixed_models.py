"""Times mixed models' fits beside lme4 and glmmTMB, and writes their part of the manual."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import manual
import table
from timing import BENCH, PROGRAMS, Outcome, in_turns, peak_megabytes


@dataclass(frozen=True)
class Model:
    file: Path
    formula: str
    family: str = "gaussian"
    method: str = "ml"

    @property
    def command(self) -> list[str]:
        options = ["--formula", self.formula, "--family", self.family, "--method", self.method]
        return [str(PROGRAMS / "bk"), "glmm", "fit", str(self.file), *options, "--backend=cpu"]

    def ours(self, _: int = 0, cache: str | None = None) -> Outcome:
        environment = os.environ | ({"BK_CACHE_DIR": cache} if cache else {})
        command = [*self.command, "--json"]
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        seconds, report = time.perf_counter() - start, json.loads(done.stdout)
        assert report["converged"], report["warnings"]
        return Outcome(seconds, np.array([report["log_likelihood"]]))

    def by_peer(self, peer: str) -> Outcome:
        script = BENCH / "peers/mixed_models.R"
        command = ["Rscript", str(script), peer, str(self.file), self.formula, self.family]
        done = subprocess.run(command, capture_output=True, check=True)
        seconds, log_likelihood = map(float, done.stdout.split())
        return Outcome(seconds, np.array([log_likelihood]))


def beside_peers(data: Path, rounds: int) -> Iterator[table.Line]:
    verbagg = "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)"
    for model in (
        Model(data / "verbagg.csv", verbagg, "binomial"),
        Model(data / "insteval.csv", "y ~ service + (1 | s) + (1 | d) + (1 | dept)"),
    ):
        model.ours()  # It fills the cache of code.
        for peer in "lme4", "glmmTMB":

            def theirs(_: int, model: Model = model, peer: str = peer) -> Outcome:
                return model.by_peer(peer)

            own, other = in_turns(model.ours, theirs, rounds, 1e-5)
            yield table.Row(model.file.stem, own, peer, other, 5).line()


def smaller_models(data: Path) -> dict[str, Model]:
    def gaussian(name: str, formula: str, method: str = "reml") -> Model:
        return Model(data / f"{name}.csv", formula, method=method)

    ticks = "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + (1 | LOCATION)"
    herds = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)"
    return {
        "sleepstudy, REML": gaussian("sleepstudy", "Reaction ~ Days + (Days | Subject)"),
        "sleepstudy, ML": gaussian("sleepstudy", "Reaction ~ Days + (Days | Subject)", "ml"),
        "sleepstudy, uncorrelated": gaussian("sleepstudy", "Reaction ~ Days + (Days || Subject)"),
        "dyestuff2": gaussian("dyestuff2", "Yield ~ 1 + (1 | Batch)"),
        "penicillin": gaussian("penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)"),
        "pastes": gaussian("pastes", "strength ~ 1 + (1 | batch/cask)"),
        "cbpp": Model(data / "cbpp.csv", herds, "binomial"),
        "grouseticks, Poisson": Model(
            data / "grouseticks.csv", f"{ticks} + (1 | INDEX)", "poisson"
        ),
        "grouseticks, negative binomial": Model(
            data / "grouseticks.csv", ticks, "negative-binomial"
        ),
    }


def from_cold(model: Model) -> float:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        return model.ours(cache=cache).seconds


def generated(folder: str, rows: int) -> Model:
    random, groups = np.random.default_rng(1), rows // 20
    group, x = random.permutation(rows) % groups, random.normal(size=rows)
    arm = random.integers(3, size=rows)
    log_odds = -0.5 + 0.7 * x + 0.3 * arm + random.normal(size=groups)[group]
    y = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    file = Path(folder, f"{rows}.csv")
    cells = np.column_stack([y, x, arm, group])
    np.savetxt(file, cells, "%d,%.6f,arm%d,%d", header="y,x,arm,g", comments="")
    return Model(file, "y ~ x + arm + (1 | g)", "binomial")


def growth(rounds: int) -> Iterator[table.Line]:
    with tempfile.TemporaryDirectory() as folder:
        quarter, whole = generated(folder, 250_000), generated(folder, 1_000_000)
        quarter.ours()
        yield table.measure(
            "Memory for a million rows", [peak_megabytes(*whole.command)], 1000, " MB"
        )
        small, large = (
            statistics.median(model.ours().seconds for _ in range(rounds))
            for model in (quarter, whole)
        )
    times = f"{table.readable(large)} and {table.readable(small)}"
    name = f"Their time a row, over that of 250,000 rows ({times})"
    yield table.measure(name, [large / small / 4], 1.25)


def report(data: Path, rounds: int) -> Iterator[table.Line]:
    yield f"{manual.rounds_on_machine(rounds)}.\n\n{table.HEADER}"
    yield from beside_peers(data, rounds)
    yield "\n| Model | Whole command, with an empty cache of code |\n|---|---|"
    for name, model in smaller_models(data).items():
        seconds = statistics.median(from_cold(model) for _ in range(rounds))
        yield table.Judged(f"| {name} | {table.readable(seconds)} |", table.at_most(seconds, 0.5))
    yield f"\n{table.MEASURES_HEADER}"
    yield from growth(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    if "BK_TEST_DATA" not in os.environ:
        parser.error("BK_TEST_DATA must name the folder whose glmm/ has lme4's data as CSV files")
    data = Path(os.environ["BK_TEST_DATA"], "glmm")
    manual.rewrite("mixed models", manual.echoed(report(data, rounds)))


if __name__ == "__main__":
    main()
