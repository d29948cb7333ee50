"""Jobs under mpirun, with one thread for each rank."""

import json
import subprocess

import numpy as np

from timing import PROGRAMS, Outcome, Way


def launch(count: int, program: str, *arguments: str) -> str:
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(count)]
    return subprocess.check_output([*command, str(PROGRAMS / program), *arguments], text=True)


def radar(count: int) -> Way:
    def run(_: int) -> Outcome:
        command = ["bk", "radar", "--backend=cpu", "--threads=1", "--json"]
        launch(count, *command, "--frames=3", "--out=result.npy")
        rate = json.loads(launch(count, *command))["frames_per_second"]
        return Outcome(1 / rate, np.load("result.npy").ravel())

    return run


def gradient(count: int) -> Way:
    return lambda _: Outcome(float(launch(count, "bk_bench_ranks")), np.load("result.npy"))


def gradients_apart(_: int) -> Outcome:
    return Outcome(float(launch(2, "bk_bench_ranks", "apart")), None)
