"""Times the radar's detection chain beside SciPy and JAX, and writes its part of the manual."""

import argparse
import functools
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Iterator

import fmcw
import numpy as np

import bktensor as bk
import manual
import table
from bktensor import workloads
from peers import Array, Job, detection
from timing import in_python, in_turns

SHAPE = (128, 8, 1024)


def made_frame() -> Array:
    targets = [(3 + 4.3 * i, 1.37 * i - 6, 11 * i - 50, 0.1) for i in range(10)]
    return (fmcw.noise(SHAPE) + fmcw.echoes(SHAPE, targets)).astype(np.complex64)


def chain(kind: str) -> Job:
    """It gives the rows that the peers do."""
    backend = bk.backend("cpu", "float32")
    detector = workloads.Detector(backend, workloads.FmcwRadar(**fmcw.SETTINGS), cfar=kind)
    frame, (metres, speed) = backend.bk_cast(made_frame()), fmcw.bins(SHAPE)

    def job() -> Array:
        found = sorted((d.range, d.velocity, d.angle) for d in detector(frame).detections)
        distance, velocity, angle = np.transpose(found)
        return np.stack([distance / metres, velocity / speed, np.sin(np.radians(angle))], 1)

    return job


def beside_peers(rounds: int) -> Iterator[table.Line]:
    for peer, job, target in ("SciPy", detection.with_scipy, 5), ("JAX", detection.with_jax, 2):
        theirs = in_python(job(made_frame()))
        for kind in "ca", "os":
            # The greatest number is a range of 900 bins, so they agree to a twentieth of a bin.
            own, other = in_turns(in_python(chain(kind)), theirs, rounds, 5e-5)
            yield table.Row(f"chain_{kind}", own, peer, other, target).line()


def slowest_frame(cache: str) -> float:
    """Its time over the median. This must be the first work of its process."""
    os.environ["BK_CACHE_DIR"] = cache
    job, seconds = chain("os"), []
    job()
    for _ in range(300):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return max(seconds) / statistics.median(seconds)


def steadiness(rounds: int) -> Iterator[table.Line]:
    def in_new_process(cache: str) -> float:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            ratio = pool.apply(slowest_frame, [cache])
        time.sleep(0.5)  # The measuring of FFT plans may outlast the process.
        return ratio

    first, later = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            first.append(in_new_process(cache))
            later.append(in_new_process(cache))
    yield table.measure("Slowest frame over the median, with an empty cache of code", first, 2)
    yield table.measure("The same, in the next process", later, 2)


def kinds_of_cfar(rounds: int) -> Iterator[table.Line]:
    backend = bk.backend("cpu", "float32")
    power = workloads.range_doppler(backend, fmcw.noise((512, 8, 1024))).power
    seconds, sizes = {}, {}
    for kind in "os", "ca":
        test = bk.compile(lambda x, kind=kind: workloads.cfar(backend, x, 8, kind=kind))
        seconds[kind] = [
            in_python(functools.partial(test, power))(i).seconds for i in range(rounds)
        ]
        report = test.report(power)
        sizes[kind] = (report.result_bytes + report.workspace_bytes) / 1e6
    times = " and ".join(table.readable(statistics.median(own)) for own in seconds.values())
    ratios = [a / b for a, b in zip(seconds["os"], seconds["ca"], strict=True)]
    yield table.measure(f"Ordered-statistic CFAR over cell-averaging, in time ({times})", ratios, 3)
    yield table.measure(
        f"The same in memory ({sizes['os']:.1f} MB and {sizes['ca']:.1f} MB)",
        [sizes["os"] / sizes["ca"]],
        3,
    )


def report(rounds: int) -> Iterator[table.Line]:
    yield f"{manual.rounds_on_machine(rounds)}.\n\n{table.HEADER}"
    yield from beside_peers(rounds)
    yield f"\n{table.MEASURES_HEADER}"
    yield from steadiness(rounds)
    yield from kinds_of_cfar(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    manual.rewrite("radar detection", manual.echoed(report(parser.parse_args().rounds)))


if __name__ == "__main__":
    main()
