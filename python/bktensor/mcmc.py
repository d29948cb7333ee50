"""Sampling from a density, and judging the draws."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

from bktensor import _nuts_defaults
from bktensor._core import Tensor, _mcmc, float64, stack
from bktensor._core._mcmc import *
from bktensor._core._mcmc import Samples
from bktensor._exchange import asarray
from bktensor._layout import Layout, is_container, raveled
from bktensor._trees import tree_map


def _stacked(starts: Any, layout: Layout | None) -> Tensor:
    """[chains, ...], from a start for each chain."""
    if layout is None:
        return asarray(starts)
    if not isinstance(starts, list | tuple) or not starts or not all(map(is_container, starts)):
        raise TypeError("sample_nuts: starts must be a list with one like initial for each chain")
    points = []
    for number, start in enumerate(starts):
        own, point = raveled(start)
        if own.variables() != layout.variables():
            raise ValueError(
                f"sample_nuts: starts[{number}] has the parts {own.variables()}, "
                f"and initial has {layout.variables()}"
            )
        points.append(own.reordered(point, layout).astype(float64))
    return stack(points)


def sample_nuts(
    log_density: Callable[[Any], Any],
    initial: Any,
    *,
    chains: int = _nuts_defaults.CHAINS,
    warmup: int = _nuts_defaults.WARMUP,
    draws: int = _nuts_defaults.DRAWS,
    seed: int = _nuts_defaults.SEED,
    target_acceptance: float = _nuts_defaults.TARGET_ACCEPTANCE,
    max_depth: int = _nuts_defaults.MAX_DEPTH,
    jitter: float = 2.0,
    parallel_chains: int = 0,
    keep: Callable[[Any], Any] | None = None,
    progress: Callable[[int, int], object] | None = None,
    starts: Any = None,
    mass_matrix: Literal["automatic", "variance", "diagonal", "low_rank"] = "automatic",
    max_rank: int = 32,
) -> Samples:
    """The no-U-turn sampler. `initial` is a tensor, or a dict or dataclass of them.

    `log_density` is traced once on each thread, and a point where it is not finite is rejected.
    Then no Python runs but `progress(done, total)`. `keep` says what is kept of each draw. Each
    reason to doubt the draws is a RuntimeWarning, and is in the result's warnings.

    `starts` has a point like `initial` for each chain, which `jitter` does not move. The mass
    matrix "low_rank" corrects "diagonal" in up to `max_rank` directions. Both are by least Fisher
    divergence, and "automatic" is the first for up to 2,000 coordinates. "variance" is Stan's.
    """
    layouts: list[Layout] = []
    layout = None
    if is_container(initial):
        layout, initial = raveled(initial)
        log_density = layout.of_flat(log_density)
        if keep is None:
            layouts.append(layout)
        else:
            keep = layout.of_flat(keep)

    def keep_flat(point: Any) -> Any:
        assert keep is not None
        kept = keep(point)
        if is_container(kept):
            layout, kept = raveled(kept)
            layouts.append(layout)
        return kept

    samples = _mcmc._sample_nuts(
        log_density,
        initial,
        chains,
        warmup,
        draws,
        seed,
        target_acceptance,
        max_depth,
        jitter,
        parallel_chains,
        keep_flat if keep else None,
        progress,
        None if starts is None else _stacked(starts, layout),
        mass_matrix,
        max_rank,
    )
    samples._layout = layouts[0].in_double() if layouts else None
    for doubt in samples.warnings:
        warnings.warn(f"sample_nuts: {doubt}", RuntimeWarning, stacklevel=2)
    return samples


def summarize(draws: Any) -> Any:
    """A list with a Summary for each element of a draw, from [chains, draws, ...].

    For a dict or a dataclass of draws, it gives the same container of such lists.
    """
    return tree_map(_mcmc._summarize, draws) if is_container(draws) else _mcmc._summarize(draws)
