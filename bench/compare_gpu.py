"""Times the cuda backend beside CUDA's own libraries, and the Python peers that are installed.

Each row is printed as soon as it is measured, and a job that fails does not stop the rest.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import table
from peers import Job

SECONDS_A_ROUND = 0.1
TARGETS = {"copy": 0.85, "cuBLAS": 0.95, "cuFFT": 0.95}
HEADER = (
    "A ratio is the peer's time over ours.\n\n"
    "| Job | bktensor | Peer | Its time | Ratio (range) | Target | Launches |\n"
    "|---|---|---|---|---|---|---|"
)
Peers = dict[str, dict[str, Callable[[], Job]]]
"""By peer and job, what sets that job up."""


@dataclass
class Measured:
    seconds: list[float] = field(default_factory=list)
    launches: str = ""


def run_cpp(program: str, side: int, *options: str) -> str:
    environment = os.environ | {"BK_BENCH_SIDE": str(side)}
    return subprocess.check_output([program, *options], env=environment, text=True)


def job_names(program: str, side: int) -> list[str]:
    """The large radar frame is first, as the one that a run cut short can least spare."""
    listed = run_cpp(program, side, "--benchmark_list_tests").split()
    names = dict.fromkeys(name.split("/")[0] for name in listed)
    return sorted(names, key=lambda name: name != "radar_large")


def time_in_cpp(program: str, side: int, job: str, rounds: int) -> dict[str, Measured]:
    report = run_cpp(
        program,
        side,
        "--benchmark_format=json",
        f"--benchmark_filter=^{job}/",
        f"--benchmark_min_time={SECONDS_A_ROUND}",
        f"--benchmark_repetitions={rounds}",
    )
    libraries: dict[str, Measured] = defaultdict(Measured)
    for run in json.loads(report)["benchmarks"]:
        if run.get("error_occurred"):
            raise ValueError(run["error_message"])
        if run["run_type"] == "iteration":
            measured = libraries[run["name"].split("/")[1]]
            measured.seconds.append(run["real_time"] / 1e9)
            measured.launches = f"{run['launches']:.0f}" if "launches" in run else ""
    return libraries


def time_in_python(job: Job) -> float:
    calls, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS_A_ROUND:
        job()
        calls += 1
    return seconds / calls


def start_peers(device: str, side: int) -> Peers:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    try:
        from peers import gpu
    except ImportError as error:
        print(f"The Python peers are left out: {error}", flush=True)
        return {}
    peers = {}
    for name, start in gpu.PEERS.items():
        try:
            peers[name] = gpu.jobs(start(device), side)
        except Exception as error:
            print(f"{name} is left out: {error}", flush=True)
    return peers


def time_peers(peers: Peers, job: str, rounds: int) -> Iterator[tuple[str, list[float]]]:
    for name, jobs in peers.items():
        if job not in jobs:
            continue
        try:
            call = jobs[job]()
            call()  # This one compiles, and the next round warms up.
            seconds = [time_in_python(call) for _ in range(1 + rounds)][1:]
        except Exception as error:
            print(f"{name} is left out of {job}: {error}", flush=True)
        else:
            yield name, seconds


def rows(job: str, libraries: dict[str, Measured], peers: Peers) -> Iterator[str]:
    ours = libraries.pop("bktensor")

    def beside(peer: str, theirs: list[float]) -> str:
        target = 1 if job == "radar_large" else TARGETS.get(peer)
        line = table.Row(job, ours.seconds, peer, theirs, target).line()
        return f"{line.text} {line.verdict} | {ours.launches} |"

    alone = not libraries
    for peer, measured in libraries.items():
        yield beside(peer, measured.seconds)
    for peer, seconds in time_peers(peers, job, len(ours.seconds)):
        alone = False
        yield beside(peer, seconds)
    if alone:
        median = table.readable(statistics.median(ours.seconds))
        yield f"| {job} | {median} | | | | | {ours.launches} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bk_bench_gpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--peer-device", default="cuda")
    arguments = parser.parse_args()

    jobs = job_names(arguments.program, arguments.side)
    peers = start_peers(arguments.peer_device, arguments.side)
    print(HEADER, flush=True)
    status = 0
    for job in jobs:
        try:
            libraries = time_in_cpp(arguments.program, arguments.side, job, arguments.rounds)
        except (subprocess.CalledProcessError, ValueError) as error:
            print(f"{job} failed: {error}", flush=True)
            status = 1
            continue
        for row in rows(job, libraries, peers):
            print(row, flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
