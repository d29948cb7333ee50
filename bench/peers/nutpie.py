"""The Stan programs in nutpie, through a C interface of our own."""

import functools
import os
import subprocess
import time
from pathlib import Path

import nutpie
from nutpie import _lib
from nutpie.compile_stan import CompiledStanModel

from peers import Operands, stan

INTERFACE = Path(__file__).with_name("stan_for_nutpie.hpp")


def build(program: Path, library: Path) -> None:
    """With CmdStan's compiler, and the options that its own programs get."""
    home = Path(os.environ["BK_CMDSTAN"])
    cmdstan, code = home / "bin/cmdstan", library.with_suffix(".hpp")
    subprocess.run([cmdstan / "bin/stanc", "--O1", f"--o={code}", program], check=True)
    math = cmdstan / "stan/lib/stan_math"
    folders = [home / "include", cmdstan / "stan/src", math, *cmdstan.glob("stan/lib/rapidjson*")]
    folders += [
        *math.glob("lib/eigen*"),
        *math.glob("lib/boost*"),
        *math.glob("lib/sundials*/include"),
    ]
    macros = "_REENTRANT BOOST_DISABLE_ASSERTS STAN_NO_RANGE_CHECKS STAN_THREADS TBB_INTERFACE_NEW"
    command = [str(stan.make_options()["CXX"]), "-std=c++17", "-O3", "-march=native", "-w"]
    command += [*(f"-I{x}" for x in folders), *(f"-D{x}" for x in macros.split())]
    command += ["-shared", "-fPIC", "-fvisibility-inlines-hidden", "-Wl,-Bsymbolic", "-pthread"]
    command += ["-include", str(code), "-x", "c++", str(INTERFACE), "-o", str(library)]
    subprocess.run([*command, f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-ltbb"], check=True)


@functools.cache
def compiled(name: str) -> CompiledStanModel:
    program = stan.placed(name, Path(os.environ["BK_CMDSTAN"]))
    library = program.with_name(f"{name}_for_nutpie.so")
    if not library.exists() or library.stat().st_mtime < program.stat().st_mtime:
        build(program, library)
    return CompiledStanModel(
        code=program.read_text(),
        library=_lib.StanLibrary(library),
        dims={},
        _coords={},
        model_name=name,
        model=None,
        data=None,
    )


def sample(
    name: str, data: Operands, chains: int, cores: int, draws: int, seed: int, **settings: bool
) -> tuple[Operands, float]:
    """Each variable as [chains, draws, ...], and the seconds, short of those for ArviZ's form."""
    model = compiled(name).with_data(**data)
    start = time.perf_counter()
    running = nutpie.sample(
        model,
        draws=draws,
        chains=chains,
        cores=cores,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
        **settings,
    )
    running._sampler.wait(None)
    seconds = time.perf_counter() - start
    return {key: x.values for key, x in running.wait().posterior.items()}, seconds
