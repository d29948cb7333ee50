"""Models in CmdStan, from the conda environment that BK_CMDSTAN names."""

import functools
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import cmdstanpy
import numpy as np
from numpy.typing import NDArray

from peers import glmm


def version() -> str:
    stanc = Path(os.environ["BK_CMDSTAN"]) / "bin/cmdstan/bin/stanc"
    return subprocess.check_output([stanc, "--version"], text=True).split()[1].lstrip("v")


@functools.cache
def compiled(name: str) -> cmdstanpy.CmdStanModel:
    home = Path(os.environ["BK_CMDSTAN"])
    cmdstanpy.set_cmdstan_path(str(home / "bin/cmdstan"))
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    return cmdstanpy.CmdStanModel(
        stan_file=shutil.copy2(Path(__file__).with_name(f"{name}.stan"), home),
        stanc_options={"O1": True},
        cpp_options={
            "CXX": next(home.glob("bin/*-linux-gnu-g++")),
            "CXXFLAGS_OPTIM": "-march=native",
            "STAN_NO_RANGE_CHECKS": True,
        },
    )


def sampler(groups: int) -> Callable[[int], tuple[NDArray[np.float64], float]]:
    """Its time is what the chains report, shared among the cores: no start-up, and no waiting."""
    model = compiled("glmm")
    data = glmm.standardized(groups)
    given = data | {"g": data["g"] + 1, "n": len(data["y"]), "k": 2, "groups": groups}
    cores = min(len(os.sched_getaffinity(0)), glmm.CHAINS)

    def sample(seed: int) -> tuple[NDArray[np.float64], float]:
        fit = model.sample(
            given, chains=glmm.CHAINS, parallel_chains=cores, seed=seed, show_progress=False
        )
        reports = "".join(Path(file).read_text() for file in fit.csv_files)
        seconds = sum(map(float, re.findall(r"([\d.]+) seconds \(Total\)", reports))) / cores
        beta, tau, sigma, z = np.split(fit.draws().swapaxes(0, 1)[..., 7:], [2, 3, 4], -1)
        precision = data["sizes"] / sigma**2 + 1 / tau**2
        u = (data["Y"] - beta @ data["S"].T) / sigma**2 / precision + z / np.sqrt(precision)
        return np.concatenate([beta, np.log(tau), u, np.log(sigma)], -1), seconds

    return sample
