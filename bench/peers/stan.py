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

from peers import Operands, glmm


def version() -> str:
    stanc = Path(os.environ["BK_CMDSTAN"]) / "bin/cmdstan/bin/stanc"
    return subprocess.check_output([stanc, "--version"], text=True).split()[1].lstrip("v")


def placed(name: str, folder: Path) -> Path:
    """A copy of a program. If it is unchanged it keeps its date, and so is not compiled again."""
    source, copy = Path(__file__).with_name(f"{name}.stan"), folder / f"{name}.stan"
    if not copy.exists() or copy.read_text() != source.read_text():
        shutil.copy(source, copy)
    return copy


def make_options() -> dict[str, object]:
    return {
        "CXX": next(Path(os.environ["BK_CMDSTAN"]).glob("bin/*-linux-gnu-g++")),
        "CXXFLAGS_OPTIM": "-march=native",
        "STAN_NO_RANGE_CHECKS": True,
    }


@functools.cache
def compiled(name: str) -> cmdstanpy.CmdStanModel:
    home = Path(os.environ["BK_CMDSTAN"])
    cmdstanpy.set_cmdstan_path(str(home / "bin/cmdstan"))
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    return cmdstanpy.CmdStanModel(
        stan_file=placed(name, home),
        stanc_options={"O1": True},
        cpp_options=make_options(),
    )


def reported_seconds(fit: cmdstanpy.CmdStanMCMC, cores: int) -> float:
    """What the chains report, shared among the cores: no start-up, and no waiting."""
    reports = "".join(Path(file).read_text() for file in fit.csv_files)
    return sum(map(float, re.findall(r"([\d.]+) seconds \(Total\)", reports))) / cores


def sample(
    name: str, data: Operands, chains: int, cores: int, draws: int, seed: int
) -> tuple[Operands, float]:
    """Each variable as [chains, draws, ...], and the seconds. Warm-up is as long as the draws."""
    fit = compiled(name).sample(
        data,
        chains=chains,
        parallel_chains=cores,
        iter_warmup=draws,
        iter_sampling=draws,
        seed=seed,
        show_progress=False,
    )
    variables = {k: x.reshape(chains, draws, *x.shape[1:]) for k, x in fit.stan_variables().items()}
    return variables, reported_seconds(fit, cores)


def sampler(groups: int) -> Callable[[int], tuple[NDArray[np.float64], float]]:
    model = compiled("glmm")
    data = glmm.standardized(groups)
    given = data | {"g": data["g"] + 1, "n": len(data["y"]), "k": 2, "groups": groups}
    cores = min(len(os.sched_getaffinity(0)), glmm.CHAINS)

    def run(seed: int) -> tuple[NDArray[np.float64], float]:
        fit = model.sample(
            given, chains=glmm.CHAINS, parallel_chains=cores, seed=seed, show_progress=False
        )
        beta, tau, sigma, z = np.split(fit.draws().swapaxes(0, 1)[..., 7:], [2, 3, 4], -1)
        precision = data["sizes"] / sigma**2 + 1 / tau**2
        u = (data["Y"] - beta @ data["S"].T) / sigma**2 / precision + z / np.sqrt(precision)
        return np.concatenate([beta, np.log(tau), u, np.log(sigma)], -1), reported_seconds(
            fit, cores
        )

    return run
