"""Counts the sampler's wrong chains beside Stan's, on the battery in tests/python."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict

import battery

import table
from manual import echoed, machine, rewrite
from peers import Array, stan

CHAINS = 40
# Here both samplers lose a few chains in a hundred by chance, so 40 tell nothing.
MORE_CHAINS = {"funnel_of_neal": 1000}


def with_stan(model: battery.Regression | battery.Funnel, chains: int) -> Array:
    data = asdict(model) | {"n": len(model.y)}
    if isinstance(model, battery.Regression):
        data |= {"family": battery.FAMILIES.index(model.family), "k": model.x.shape[1]}
    program = stan.compiled(type(model).__name__.lower())
    fit = program.sample(data, chains=chains, seed=1, sig_figs=15, show_progress=False)
    return fit.draws().swapaxes(0, 1)[..., 7:]


def lines() -> Iterator[table.Line]:
    yield f"CmdStan {stan.version()}, on {machine()}.\n"
    yield "| Density | Chains | Wrong | Stan's |\n|---|---|---|---|"
    for name, model in battery.BATTERY.items():
        chains = MORE_CHAINS.get(name, CHAINS)
        ours = battery.wrong_chains(model, battery.sample(model, chains))
        theirs = battery.wrong_chains(model, with_stan(model, chains))
        row = f"| {name} | {chains} | {ours} | {theirs} |"
        yield table.Judged(row, table.at_most(ours, theirs))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "sample_nuts")
    rewrite("wrong chains", echoed(lines()))
