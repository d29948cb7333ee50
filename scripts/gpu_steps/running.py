"""Runs steps in turn, and each one's commands until its time is up."""

import contextlib
import os
import shlex
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from .results import (
    COULD_NOT_RUN,
    CRASHED,
    FAILED,
    NOT_RUN,
    OUT_OF_TIME,
    PASSED,
    UNFINISHED,
    Findings,
    Results,
    worst,
)

Command = Sequence[str | Path]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

LINES_SHOWN = 20
SECONDS_TO_END = 2
interrupted = threading.Event()


@dataclass(frozen=True)
class Options:
    results: Path
    limit: float
    jobs: int = 1
    rehearsal: bool = False
    environment: dict[str, str] = field(default_factory=dict)
    repeat: str = "scripts/test-gpu"
    """The command that asks for the same, without the steps' names."""


@dataclass(frozen=True)
class Ending:
    state: str
    reason: str
    line: str
    """The command, as a shell takes it."""
    output: list[str]


def describe(status: int) -> tuple[str, str]:
    if status < 0:
        return CRASHED, signal.strsignal(-status) or f"signal {-status}"
    return (PASSED, "") if status == 0 else (FAILED, f"exit status {status}")


class Context:
    """What a step works with. Its methods may be called from several threads."""

    def __init__(self, options: Options, results: Results, findings: Findings, end: float) -> None:
        self.options, self.results, self.findings, self.end = options, results, findings, end

    def expired(self) -> bool:
        return interrupted.is_set() or time.monotonic() >= self.end

    def check(self, name: str, state: str, details: str = "", quiet: bool = False) -> None:
        with self.results.lock:
            self.findings.checks[name] = state, details
            self.results.save()
            if not quiet:
                self.results.say(f"{name}: {state}" + (f" ({details})" if details else ""))

    def add_row(self, row: str) -> None:
        self.findings.table.append(row)
        self.results.save()

    def conclude(self, name: str, ending: Ending, details: str = "") -> bool:
        """Makes a check of how a command ended."""
        with self.results.lock:
            self.check(name, ending.state, ", ".join(filter(None, [details, ending.reason])))
            if ending.state != PASSED:
                self.show([*ending.output[-LINES_SHOWN:], f"$ {ending.line}"])
        return ending.state == PASSED

    def show(self, lines: Iterable[str]) -> None:
        self.results.say("\n".join(f"    {line}" for line in lines))

    def at_once(self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            return list(pool.map(work, items))

    def line(self, command: Command) -> str:
        settings = [f"{key}={shlex.quote(text)}" for key, text in self.options.environment.items()]
        return " ".join([*settings, shlex.join(map(str, command))])

    def run(self, command: Command, on_line: Callable[[str], None] = lambda _: None) -> Ending:
        line = self.line(command)
        if self.expired():
            return Ending(OUT_OF_TIME, "not started", line, [])
        try:
            process = subprocess.Popen(
                command,
                env=os.environ | self.options.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                process_group=0,
            )
        except OSError as error:
            return Ending(FAILED, str(error), line, [])
        self.results.log(f"[{process.pid}] $ {line}")
        finished, stopped = threading.Event(), threading.Event()

        def watch() -> None:
            while not self.expired():
                if finished.wait(0.05):
                    return
            stopped.set()
            # Ninja needs the first signal to end its compilers, which are in groups of their own.
            for number in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, number)
                if finished.wait(SECONDS_TO_END):
                    return

        threading.Thread(target=watch, daemon=True).start()
        output = []
        with process:
            for text in process.stdout or ():
                output.append(text.rstrip())
                self.results.log(f"[{process.pid}] {output[-1]}")
                on_line(output[-1])
        finished.set()
        state, reason = describe(process.returncode)
        if stopped.is_set():
            state, reason = OUT_OF_TIME, "interrupted" if interrupted.is_set() else ""
        return Ending(state, reason, line, output)


@dataclass(frozen=True)
class Step:
    name: str
    share: int
    """Its seconds, with those of its build, when every step runs under the default limit."""
    work: Callable[[Context], None]


def deadlines(steps: Sequence[Step], limit: float) -> list[float]:
    """In seconds from the start, so the time that a step leaves goes to the next."""
    shares = [step.share for step in steps]
    return [limit * sum(shares[: count + 1]) / sum(shares) for count in range(len(steps))]


def run_steps(steps: Sequence[Step], options: Options) -> int:
    """Returns the exit status."""
    results, start, summary = Results(options.results), time.monotonic(), []
    for step in steps:
        results.steps[step.name] = Findings(
            options.rehearsal, f"{options.repeat} {step.name}", state=NOT_RUN
        )
    for step, deadline in zip(steps, deadlines(steps, options.limit), strict=True):
        findings, begun = results.steps[step.name], time.monotonic()
        context = Context(options, results, findings, start + deadline)
        if not interrupted.is_set():
            findings.state = UNFINISHED
            results.save()
            results.say(f"== {step.name}, within {context.end - begun:.0f} s: {findings.repeat}")
            try:
                step.work(context)
            except Exception as error:
                results.say(traceback.format_exc())
                context.check("the script", FAILED, repr(error))
            findings.state = worst([state for state, _ in findings.checks.values()])
            findings.seconds = time.monotonic() - begun
        results.save()
        summary.append(
            f"{step.name}: {findings.state} in {findings.seconds:.0f} s. Repeat: {findings.repeat}"
        )
    results.say("\n".join(["== Summary", *summary, f"The results are in {options.results}"]))
    # The simulator cannot serve compute-sanitizer or another library.
    allowed = {PASSED, COULD_NOT_RUN, NOT_RUN} if options.rehearsal else {PASSED}
    fine = all(results.steps[step.name].state in allowed for step in steps)
    return 0 if fine and not interrupted.is_set() else 1
