"""The logic of scripts/test-gpu and bench/compare_gpu.py, with stand-ins for what they run."""

import contextlib
import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

from gpu_steps import steps  # noqa: E402
from gpu_steps.build import prepared_oracle  # noqa: E402
from gpu_steps.mirror import mirror  # noqa: E402
from gpu_steps.record import record  # noqa: E402
from gpu_steps.results import load  # noqa: E402
from gpu_steps.running import Options, Step, deadlines, run_steps  # noqa: E402
from gpu_steps.sharing import run_tests  # noqa: E402

NAMES = ["radar", "conformance", "workloads", "speed", "sanitizer", "python"]

# A test's name says how it ends.
GOOGLETEST = r"""
import os, sys, time
if "--gtest_list_tests" in sys.argv:
    print("Running main() from gtest_main.cc\nSuite.")
    sys.exit(print(*(f"  {name}  # GetParam() = 1" for name in NAMES), sep="\n"))
print(os.getpid(), file=open(sys.argv[0] + ".starts", "a"))
failed = False
for test in sys.argv[-1].partition("=")[2].split(":"):
    print(f"[ RUN      ] {test}", flush=True)
    if not failed and "crashes" in test: os.kill(os.getpid(), 9)
    if not failed and "hangs" in test: time.sleep(60)
    mark = "SKIPPED" if failed or "skips" in test else "FAILED" if "fails" in test else "OK"
    print(f"[ {mark:>8} ] {test}, where GetParam() = 1 (0 ms)", flush=True)
    failed |= mark == "FAILED"
if "spoils" in test: os.kill(os.getpid(), 9)
sys.exit(failed)
"""

BENCHMARKS = r"""
import json, sys
times = {"add/bktensor": 2e3, "add/copy": 1e3, "broken/bktensor": 1, "lone/bktensor": 5e6}
if "--benchmark_list_tests" in sys.argv:
    sys.exit(print(*(f"{name}/real_time" for name in times), sep="\n"))
job = next(word for word in sys.argv if "filter" in word).partition("^")[2]
if job == "broken/": sys.exit(1)
print(json.dumps({"benchmarks": [
    {"name": f"{name}/real_time", "run_type": kind, "real_time": time * scale}
    | ({"launches": 7.0} if job == "lone/" else {})
    for name, time in times.items() if name.startswith(job)
    for kind, scale in [("iteration", 1), ("aggregate", 0)]]}))
"""


def shell(code):
    return lambda context: context.conclude(code, context.run(["sh", "-c", code]))


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_all(self, works, results="results", **options):
        """Returns the exit status, and keeps what was printed and saved."""
        options = Options(self.folder / results, **{"limit": 60, "jobs": 2} | options)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            status = run_steps([Step(name, 1, work) for name, work in works.items()], options)
        self.printed, self.saved = printed.getvalue(), load(options.results)
        return status

    def checks(self, work, **options):
        self.status = self.run_all({"step": work}, **options)
        return {name: tuple(found) for name, found in self.saved["step"].checks.items()}

    def program(self, name, code):
        path = self.folder / name
        path.write_text(f"#!{sys.executable} -S\n{code}")
        path.chmod(0o755)
        return path


class Running(Case):
    def test_the_limits_add_up_to_under_ten_minutes(self):
        self.assertEqual([step.name for step in steps.STEPS], NAMES)
        ends = deadlines(steps.STEPS, steps.LIMIT)
        self.assertEqual(ends[0], steps.STEPS[0].share)
        self.assertEqual(ends, sorted(set(ends)))
        self.assertLessEqual(ends[-1], 580)
        self.assertEqual(deadlines(steps.STEPS[2:3], 100), [100])

    def test_later_steps_run_after_each_kind_of_failure(self):
        works = {
            "fails": shell("echo the cause; exit 3"),
            "crashes": shell("kill -9 $$"),
            "raises": lambda context: 1 / 0,
            "absent": lambda context: context.conclude("it", context.run([self.folder / "none"])),
            "passes": shell("true"),
        }
        self.assertEqual(self.run_all(works), 1)
        states = [findings.state for findings in self.saved.values()]
        self.assertEqual(states, ["FAILED", "CRASHED", "FAILED", "FAILED", "passed"])
        self.assertIn("    the cause\n    $ sh -c", self.printed)

    def test_a_time_out_keeps_the_rows_and_ends_a_process_that_resists(self):
        rows = ["| Job | a | b | c | d | Target |", "|-|-|-|-|-|-|", "| add | 1 | copy | 1 | 1 | |"]
        code = f"trap '' TERM; printf '%s\\n' {shlex.join(rows)}; sleep 60; true"
        works = {"slow": lambda context: steps.time_jobs(context, ["sh", "-c", code])}
        start = time.monotonic()
        self.assertEqual(self.run_all(works | {"next": shell("true")}, limit=8), 1)
        self.assertLess(time.monotonic() - start, 30)
        self.assertEqual(
            (self.saved["slow"].state, self.saved["slow"].table), ("OUT OF TIME", rows)
        )
        self.assertEqual(self.saved["next"].state, "passed")

    def test_results_are_on_disk_while_the_step_runs(self):
        seen = []

        def work(context):
            shell("echo $((6 * 7))")(context)
            seen.extend(
                [load(self.folder / "results"), (self.folder / "results/log.txt").read_text()]
            )

        self.assertEqual(self.run_all({"step": work}), 0)
        self.assertEqual(seen[0]["step"].state, "UNFINISHED")
        self.assertEqual(list(seen[0]["step"].checks.values()), [["passed", ""]])
        self.assertIn("] 42\n", seen[1])
        self.assertEqual(sorted(os.listdir(self.folder / "results")), ["log.txt", "results.json"])

    def test_a_step_run_again_replaces_only_its_own_results(self):
        self.run_all({"one": shell("false"), "two": shell("false")})
        self.assertEqual(self.run_all({"two": shell("true")}), 0)
        self.assertEqual([each.state for each in self.saved.values()], ["FAILED", "passed"])

    def test_the_repeat_line_does_the_same_again(self):
        self.program("cmake", "import sys; sys.exit('no toolkit')")
        path = f"{self.folder}:{os.environ['PATH']}"
        # A copy, so that its build folder is a temporary one.
        mirror([ROOT / "scripts"], self.folder / "checkout")
        line = "scripts/test-gpu speed --results 'my results' radar --jobs 3"

        def summary(line):
            done = subprocess.run(
                ["sh", "-c", line],
                cwd=self.folder / "checkout",
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertIn("no toolkit", done.stdout)
            return [row.split("Repeat: ")[1] for row in done.stdout.splitlines() if "Repeat" in row]

        same = "scripts/test-gpu --results 'my results' --jobs 3"
        self.assertEqual(summary(line), [f"{same} radar", f"{same} speed"])
        self.assertEqual(summary(f"{same} speed"), [f"{same} speed"])

    def test_an_unknown_step_is_refused(self):
        done = subprocess.run([ROOT / "scripts/test-gpu", "sped"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("there is no step sped", done.stderr)

    def test_a_files_date_in_the_mirror_follows_its_contents(self):
        source, copy = self.folder / "src", self.folder / "mirror/src"
        source.mkdir()
        for name in ("same", "edited", "gone"):
            (source / name).write_text("1")
        mirror([source], copy.parent)
        for file in copy.iterdir():
            os.utime(file, (5, 5))
        (source / "edited").write_text("2")
        os.utime(source / "edited", (1, 1))
        (source / "gone").unlink()
        mirror([source], copy.parent)
        newer = {file.name: file.stat().st_mtime > 5 for file in copy.iterdir()}
        self.assertEqual(newer, {"same": False, "edited": True})


class SharedProcesses(Case):
    def run_names(self, names, processes=1, **options):
        program = self.program("tests", f"NAMES = {names.split()}{GOOGLETEST}")
        return self.checks(lambda c: run_tests(c, "all", program, "*", processes), **options)

    def test_many_tests_take_few_processes(self):
        checks = self.run_names("skips " + " ".join(f"t{n}" for n in range(40)), processes=2)
        self.assertEqual(checks, {"all": ("passed", "40 passed, 1 not run")})
        self.assertEqual(len((self.folder / "tests.starts").read_text().split()), 2)

    def test_the_rest_run_after_a_crash_and_a_failure(self):
        checks = self.run_names("a crashes b fails c")
        self.assertEqual(checks["all"], ("CRASHED", "3 passed, 1 CRASHED, 1 FAILED"))
        self.assertEqual(
            [checks[f"Suite.{n}"][0] for n in ("crashes", "fails")], ["CRASHED", "FAILED"]
        )
        self.assertIn("tests --gtest_filter=Suite.crashes\n", self.printed)

    def test_a_crash_after_the_last_test_is_no_pass(self):
        self.run_names("a spoils")
        self.assertEqual((self.status, self.saved["step"].state), (1, "CRASHED"))

    def test_a_time_out_names_the_test_and_counts_those_left(self):
        checks = self.run_names("a hangs b", limit=3)
        self.assertEqual(checks["all"], ("OUT OF TIME", "1 passed, 1 OUT OF TIME, 1 UNFINISHED"))
        self.assertEqual(checks["Suite.hangs"][0], "OUT OF TIME")

    def test_no_tests_or_only_skipped_ones_are_no_pass(self):
        self.assertEqual(self.run_names("")["all"][0], "FAILED")
        self.assertEqual(self.run_names("skips")["all"][0], "not run")


class PreparedOracle(Case):
    def test_values_count_only_with_the_scripts_that_made_them(self):
        scripts, prepared = self.folder / "tests/oracle", self.folder / ".gpu-dependencies/oracle"
        for folder in (scripts, prepared):
            folder.mkdir(parents=True)
            (folder / "cases.py").write_text("CASES = 1")
        self.assertIsNone(prepared_oracle(self.folder))
        (prepared / "expected.npz").touch()
        self.assertEqual(prepared_oracle(self.folder), prepared / "expected.npz")
        (scripts / "cases.py").write_text("CASES = 2")
        self.assertIsNone(prepared_oracle(self.folder))


class Verdicts(Case):
    def sanitized(self):
        with (
            mock.patch.dict(os.environ, PATH=str(self.folder), CUDA_HOME=str(self.folder)),
            mock.patch.object(steps, "build", return_value=True),
        ):
            self.checks(steps.sanitizer)
        return self.saved["step"].state, self.status

    def test_an_absent_sanitizer_could_not_run(self):
        self.assertEqual(self.sanitized(), ("could not run", 1))

    def test_a_sanitizer_passes_only_with_a_clean_summary(self):
        clean = "ERROR SUMMARY: 0 errors"
        for lines, status, expected in [
            ([clean], 0, "passed"),
            (["RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"], 0, "passed"),
            (["RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)"], 0, "FAILED"),
            (["ERROR SUMMARY: 10 errors"], 1, "FAILED"),
            ([clean], 1, "FAILED"),
            ([], 0, "could not run"),
            (["Error: Device not supported.", "ERROR SUMMARY: 1 error"], 1, "could not run"),
        ]:
            with self.subTest(lines=lines, status=status):
                text = "\n".join(f"========= {line}" for line in lines)
                self.program("compute-sanitizer", f"print({text!r}); raise SystemExit({status})")
                self.assertEqual(self.sanitized(), (expected, int(expected != "passed")))

    def test_skipped_python_tests_are_not_run(self):
        for marks, status, expected in [
            ("PASSED PASSED", 0, ("passed", "2 passed")),
            ("PASSED SKIPPED", 0, ("not run", "1 passed, 1 not run")),
            ("FAILED SKIPPED", 1, ("FAILED", "1 FAILED, 1 not run, exit status 1")),
        ]:
            command = ["sh", "-c", f"printf 'a.py::test[x] %s [ 50%%]\\n' {marks}; exit {status}"]
            checks = self.checks(lambda c, command=command: steps.run_pytest(c, "all", command))
            self.assertEqual((checks["all"], self.status), (expected, int("SKIPPED" in marks)))

    def test_a_wrong_radar_field_fails(self):
        way = {"way": "compiled", "backend": "cuda:0", "precision": "float64", "seconds": 1}
        good = [
            steps.judge_field({"ways": [way | {"largest_error": e}]})[0] for e in (0, 1e-6, None)
        ]
        self.assertEqual(good, [True, False, False])

    def test_the_targets_need_the_radar_frame_beside_torch_compile(self):
        for peer, verdict, expected in [
            ("torch.compile", "met", "passed"),
            ("torch.compile", "MISSED", "FAILED"),
            ("CuPy", "met", "could not run"),
        ]:
            row = f"| radar_large | 1 ms | {peer} | 1 ms | 1 | 1: {verdict} | 1 |"
            command = ["printf", "%s\\n", "| header |", "|---|", row]
            checks = self.checks(lambda c, command=command: steps.time_jobs(c, command))
            self.assertEqual(checks["targets"][0], expected)

    def test_timings_go_on_after_a_failed_job_and_show_one_with_no_peer(self):
        program = self.program("benchmarks", BENCHMARKS)
        # -S leaves out the installed peers.
        command = [sys.executable, "-BS", ROOT / "bench/compare_gpu.py", program]
        checks = self.checks(lambda context: steps.time_jobs(context, command))
        self.assertEqual(
            self.saved["step"].table[2:],
            [
                "| add | 2 us | copy | 1 us | 0.50 (0.50 to 0.50) | at least 0.85: MISSED |  |",
                "| lone | 5 ms | | | | | 7 |",
            ],
        )
        self.assertEqual(checks["timings"], ("FAILED", "exit status 1"))
        self.assertEqual(checks["targets"], ("FAILED", "missed: add beside copy"))


class Recording(Case):
    def setUp(self):
        super().setUp()
        self.manual = (ROOT / "docs/cuda.md").read_text()
        self.page = self.folder / "cuda.md"
        self.page.write_text(self.manual)

    def measure(self, folder, step, card="Card 9", state="passed", **options):
        def work(context):
            context.findings.card = card
            context.check("frames", state, "12 a second")
            context.add_row(f"| row of {folder} |")

        self.run_all({step: work}, folder, **options)
        return self.folder / folder

    def test_figures_land_between_the_marks_with_the_cards_name(self):
        folders = [
            self.measure("a", "radar"),
            self.measure("b", "speed"),
            self.measure("c", "speed", state="FAILED"),
        ]
        for _ in range(2):
            record(folders, NAMES, self.page)
        before, figures, after = (text := self.page.read_text()).split("figures -->")
        self.assertTrue(self.manual.startswith(before) and self.manual.endswith(after))
        self.assertIn("On one Card 9", figures)
        self.assertEqual(text.count("| `radar` | frames | passed: 12 a second |"), 1)
        self.assertIn("| `speed` | frames | FAILED: 12 a second |", figures)
        self.assertIn("| `python` | all | not run |", figures)
        self.assertEqual([f"row of {name}" in figures for name in "abc"], [True, False, True])

    def test_what_is_not_from_one_card_is_refused(self):
        real = self.measure("real", "radar")
        for folders, message in [
            ([real, self.measure("a", "speed", rehearsal=True)], "from the simulator"),
            ([self.measure("b", "speed", card="simulated GPU")], "from the simulator"),
            ([real, self.measure("c", "speed", card="Card 10")], "Card 10 and Card 9"),
            ([self.measure("d", "speed", card="")], "name none"),
        ]:
            with self.assertRaisesRegex(ValueError, message):
                record(folders, NAMES, self.page)
        self.assertEqual(self.page.read_text(), self.manual)

    def test_the_command_records_and_refuses(self):
        mirror([ROOT / "scripts"], self.folder / "checkout")
        (self.folder / "checkout/docs").mkdir()
        page = self.page.rename(self.folder / "checkout/docs/cuda.md")
        for rehearsal in (True, False):
            results = self.measure(str(rehearsal), "radar", rehearsal=rehearsal)
            command = [self.folder / "checkout/scripts/test-gpu", "--record", results]
            done = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual(done.returncode, int(rehearsal), done.stderr)
            self.assertEqual("from the simulator" in done.stderr, rehearsal)
            self.assertEqual("Card 9" not in page.read_text(), rehearsal)
