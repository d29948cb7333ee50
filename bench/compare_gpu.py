"""Times the cuda backend beside CUDA's own libraries, and the Python peers that are installed."""

import argparse
import json
import os
import subprocess
import time
from collections import defaultdict

import table
from peers import Job

SECONDS_A_ROUND = 0.1
TARGETS = {"copy": 0.85, "cuBLAS": 0.95, "cuFFT": 0.95}


def time_in_cpp(program: str, side: int) -> dict[str, float]:
    done = subprocess.run(
        [program, "--benchmark_format=json", f"--benchmark_min_time={SECONDS_A_ROUND}"],
        env=os.environ | {"BK_BENCH_SIDE": str(side)},
        stdout=subprocess.PIPE,
        check=True,
    )
    runs = json.loads(done.stdout)["benchmarks"]
    return {run["name"].removesuffix("/real_time"): run["real_time"] / 1e9 for run in runs}


def time_in_python(job: Job) -> float:
    for _ in ("warm-up", "measurement"):
        calls, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < SECONDS_A_ROUND:
            job()
            calls += 1
    return seconds / calls


def peer_jobs(device: str, side: int) -> dict[str, Job]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    try:
        from peers import gpu
    except ImportError as error:
        print(f"The Python peers are left out: {error}")
        return {}
    jobs = {}
    for name, start in gpu.PEERS.items():
        try:
            for job, call in gpu.jobs(start(device), side).items():
                call()
                jobs[f"{job}/{name}"] = call
        except Exception as error:
            print(f"{name} is left out: {error}")
    return jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bk_bench_gpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--peer-device", default="cuda")
    arguments = parser.parse_args()

    jobs = peer_jobs(arguments.peer_device, arguments.side)
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(arguments.rounds):
        measured = time_in_cpp(arguments.program, arguments.side)
        measured |= {name: time_in_python(job) for name, job in jobs.items()}
        for name, seconds in measured.items():
            job, library = name.split("/")
            times[job][library].append(seconds)

    print(table.HEADER)
    for job, libraries in times.items():
        ours = libraries.pop("bktensor")
        for peer, theirs in libraries.items():
            target = 1 if job == "radar_large" else TARGETS.get(peer)
            print(table.Row(job, ours, peer, theirs, target))


if __name__ == "__main__":
    main()
