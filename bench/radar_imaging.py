"""Times backprojection beside a C loop and JAX, and writes its part of the manual."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator

import numpy as np

import bktensor as bk
import manual
import table
from bktensor import workloads
from peers import Operands, imaging
from timing import PROGRAMS, in_python, in_turns, peak_megabytes

PULSES, FREQUENCIES, SIZE, SPACING = 469, 424, 1024, 0.1


def made_flight() -> Operands:
    """Noise, along four degrees of a circle."""
    azimuth = np.radians(np.linspace(0, 4, PULSES))
    positions = 7100 * np.stack([np.cos(azimuth), np.sin(azimuth), np.ones(PULSES)], 1)
    parts = np.random.default_rng(1).normal(size=(PULSES, FREQUENCIES, 2))
    return {
        "samples": (parts @ np.array([1, 1j])).astype(np.complex64),
        "frequencies": np.linspace(9.29e9, 9.91e9, FREQUENCIES),
        "positions": positions,
        "reference_ranges": np.linalg.norm(positions, axis=1),
    }


def report(rounds: int) -> Iterator[table.Line]:
    backend, flight = bk.backend("cpu", "float32"), made_flight()
    history = workloads.PhaseHistory(backend, **flight)
    whole_job = in_python(lambda: workloads.form_image(backend, history, SIZE, SPACING).image)
    yield f"{manual.rounds_on_machine(rounds)}.\n\n{table.HEADER}"
    for peer, job, target in ("a C loop", imaging.with_c, 1), ("JAX", imaging.with_jax, 4):
        own, other = in_turns(whole_job, in_python(job(flight, SIZE, SPACING)), rounds, 0.01)
        yield table.Row("backprojection", own, peer, other, target).line()

    def entropy(phases: bk.Tensor) -> bk.Tensor:
        image = workloads.backproject(backend, history, SIZE, SPACING, phases=phases)
        return workloads.image_entropy(backend, image)

    slope, phases = bk.compile(bk.grad(entropy)), backend.bk_zeros([PULSES])
    gradient = [in_python(lambda: slope(phases))(number).seconds for number in range(rounds)]
    name = f"The entropy's gradient ({table.readable(statistics.median(gradient))}) over the image"
    yield f"\n{table.MEASURES_HEADER}"
    yield table.measure(name, [a / b for a, b in zip(gradient, own, strict=True)], 3)
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, **flight)
        command = [str(PROGRAMS / "bk"), "radar", "image", file.name]
        command += [f"--size={SIZE}", f"--spacing={SPACING}"]
        yield table.measure("Memory of `bk radar image`", [peak_megabytes(*command)], 200, " MB")
        focusing = peak_megabytes(*command, "--autofocus", "--iterations=1")
        yield table.measure("The same with `--autofocus`", [focusing], 500, " MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    manual.rewrite("radar imaging", manual.echoed(report(parser.parse_args().rounds)))


if __name__ == "__main__":
    main()
