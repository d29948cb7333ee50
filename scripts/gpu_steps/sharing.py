"""Runs a GoogleTest program's tests in a few processes, since each process has to start CUDA."""

import re
from collections import Counter
from pathlib import Path

from .results import CRASHED, FAILED, NOT_RUN, OUT_OF_TIME, PASSED, UNFINISHED, worst
from .running import LINES_SHOWN, Context

MARK = re.compile(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+)")
STATES = {"OK": PASSED, "FAILED": FAILED, "SKIPPED": NOT_RUN}


def names_in(listing: list[str]) -> list[str]:
    names, suite = [], ""
    for line in listing:
        name = line.partition("#")[0].strip()
        if line.startswith("  ") and suite:
            names.append(suite + name)
        else:
            suite = name if re.fullmatch(r"\S+\.", name) else ""
    return names


def tally(states: list[str]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(states).most_common())


class Tests:
    def __init__(self, context: Context, title: str, program: Path, names: list[str]) -> None:
        self.context, self.title, self.program = context, title, program
        self.states = dict.fromkeys(names, UNFINISHED)

    def note(self, test: str, state: str, output: list[str]) -> None:
        with self.context.results.lock:
            self.states[test] = state
            if state not in (PASSED, NOT_RUN):
                self.context.check(test, state)
                repeat = self.context.line([self.program, f"--gtest_filter={test}"])
                self.context.show([*output[-LINES_SHOWN:], f"$ {repeat}"])
            states = list(self.states.values())
            left = states.count(UNFINISHED)
            self.context.check(self.title, UNFINISHED, tally(states), quiet=True)
            if left > 0 and left % 50 == 0:
                self.context.results.say(f"{self.title}: {left} of {len(states)} to go")

    def run_process(self, tests: list[str]) -> bool:
        """Runs them up to the first failure. Returns whether a new process can get further."""
        current, failed = "", False
        output: list[str] = []

        def read(line: str) -> None:
            nonlocal current, failed
            mark = MARK.search(line)
            # After a failure GoogleTest lists the rest as skipped.
            if failed or mark is None:
                output.append(line)
            elif mark[1] == "RUN" and mark[2] in tests:
                current = mark[2]
                output.clear()
            elif mark[2] == current:
                self.note(current, STATES[mark[1]], output)
                current, failed = "", mark[1] == "FAILED"

        ending = self.context.run(
            [self.program, "--gtest_fail_fast", f"--gtest_filter={':'.join(tests)}"], read
        )
        if ending.state == OUT_OF_TIME:
            if current:
                self.note(current, OUT_OF_TIME, output)
            return False
        if current:
            self.note(current, CRASHED, [*output, f"The process ended: {ending.reason}"])
        elif ending.state != PASSED and not (failed and ending.state == FAILED):
            self.context.conclude(f"the process of {tests[0]}, outside its tests", ending)
        return bool(current) or failed

    def run_shard(self, tests: list[str]) -> None:
        # A kernel's fault spoils CUDA for its whole process, so the rest get a new one.
        while tests and self.run_process(tests):
            tests = [test for test in tests if self.states[test] == UNFINISHED]


def run_tests(
    context: Context, title: str, program: Path, pattern: str, processes: int, one_in: int = 1
) -> None:
    listing = context.run([program, "--gtest_list_tests", f"--gtest_filter={pattern}"])
    names = names_in(listing.output)[::one_in]
    if listing.state != PASSED:
        context.conclude(title, listing)
    elif not names:
        context.check(title, FAILED, f"no test matches {pattern}")
    else:
        tests = Tests(context, title, program, names)
        context.at_once(tests.run_shard, [names[first::processes] for first in range(processes)])
        states = list(tests.states.values())
        # The tests that skip themselves are those on public data. The tally shows them.
        state = worst([state for state in states if state != NOT_RUN])
        late = state == UNFINISHED and context.expired()
        context.check(title, OUT_OF_TIME if late else state, tally(states))
