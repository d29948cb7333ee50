"""Finds a hidden body from the sound that has passed through it, and draws what it finds.

Sources around a plate each send a pulse, and a ring of receivers records it. The speed of sound in
the plate is then fitted to those records, by the gradient through the whole simulation.
It needs matplotlib.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import bktensor as bk

SIDE, STEPS, TIME_STEP = 64, 260, 0.45
"""Lengths are in grid points, and speeds in the plate's own."""

Fields = tuple[bk.Tensor, bk.Tensor]


def ring(count: int, radius: float) -> bk.Tensor:
    """The rows, and the columns, of points around the middle."""
    angles = 2 * np.pi * np.arange(count) / count
    return bk.asarray(
        np.rint(SIDE / 2 + radius * np.array([np.sin(angles), np.cos(angles)])), dtype=bk.int64
    )


def records(speed: bk.Tensor, source: bk.Tensor, receivers: bk.Tensor) -> bk.Tensor:
    """What each receiver hears on each step, when a Ricker pulse starts at the source."""
    gain = (TIME_STEP * speed[1:-1, 1:-1]) ** 2
    phase = (bk.arange(STEPS, dtype=speed.dtype) * TIME_STEP - 14) / 5
    pulse = (1 - 2 * phase**2) * bk.exp(-(phase**2))

    def step(fields: Fields, push: bk.Tensor) -> tuple[Fields, bk.Tensor]:
        before, u = fields
        middle = u[1:-1, 1:-1]
        curvature = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * middle
        after = bk.pad(2 * middle - before[1:-1, 1:-1] + gain * curvature, ((1, 1), (1, 1)))
        after = after.at[source[0], source[1]].add(push)
        return (u, after), after[receivers[0], receivers[1]]

    at_rest = bk.zeros_like(speed)
    heard: bk.Tensor = bk.scan(step, (at_rest, at_rest), pulse, checkpoint=True)[1]
    return heard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="wave_inversion.png")
    parser.add_argument("--iterations", type=int, default=40)
    arguments = parser.parse_args()

    y, x = np.ogrid[:SIDE, :SIDE]
    fast = np.exp(-((((x - 26) ** 2 + (y - 27) ** 2) / 45) ** 2))
    slow = np.exp(-((((x - 40) / 4) ** 2 + ((y - 38) / 8) ** 2) ** 2))
    truth = bk.asarray(1 + 0.1 * fast - 0.08 * slow, dtype=bk.float32)
    sources, receivers = ring(8, 28), ring(48, 25)
    survey = bk.vmap(records, in_axes=(None, 1, None))
    observed = bk.compile(survey)(truth, sources, receivers)

    # The fit stays within speeds for which the steps are stable.
    def speed_of(change: bk.Tensor) -> bk.Tensor:
        return 1 + 0.3 * bk.tanh(change)

    def misfit(change: bk.Tensor) -> bk.Tensor:
        return bk.sum((survey(speed_of(change), sources, receivers) - observed) ** 2)

    best = bk.optimize.lbfgs(misfit, bk.zeros_like(truth), iterations=arguments.iterations)
    found = speed_of(best.point)
    error = bk.sqrt(bk.sum((found - truth) ** 2) / bk.sum((1 - truth) ** 2))
    print(f"error: {error:.1%} of the bodies' contrast")

    figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.6), layout="constrained")
    for panel, speed, title in zip(panels, [truth, found], ["True", "Found"], strict=True):
        image = panel.imshow(np.asarray(speed), cmap="RdBu_r", vmin=0.88, vmax=1.12)
        panel.plot(*np.asarray(receivers)[::-1], "k.", markersize=3, label="Receivers")
        panel.plot(*np.asarray(sources)[::-1], "k*", label="Sources")
        panel.set(title=title, xticks=[], yticks=[])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.colorbar(image, ax=panels, label="Speed of sound")
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
