"""The library and the program under mpirun."""

import csv
import json
import math
import os
import subprocess
import unittest

from harness import BK, BUILD, ProgramTest
from test_radar_image import GRID, write_flight

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
FIT = ["glmm", "fit", "--json", "--warmup", "200", "--draws", "300"]
COLUMNS = ["data.csv", "--response", "y", "--group", "site", "--predictors", "dose,kind"]
FRAME = ["radar", "--frames", "2", "--size", "8", "--json"]
RANK_TESTS = BUILD / "bin/bk_rank_tests"


class Ranks(ProgramTest):
    def launch(self, *arguments):
        return subprocess.run(
            [*MPIRUN, *arguments],
            cwd=self.folder,
            # This is Open MPI 4's --quiet, which version 5 refuses.
            env=self.environment | {"OMPI_MCA_orte_execute_quiet": "1"},
            capture_output=True,
            text=True,
            timeout=120,
        )

    def on(self, count, *command):
        done = self.launch("-n", str(count), *command)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_ends(self, message, *arguments):
        before = set(self.folder.iterdir())
        done = self.launch(*arguments)
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual((done.stdout, done.stderr.count("bk: ")), ("", 1), done.stderr)
        self.assertIn(message, done.stderr)
        self.assertEqual(set(self.folder.iterdir()), before)

    def write_rows(self, count, changes=None):
        """One kind and one site are each in a single row, and so on a single rank."""
        rows = [
            f"{2 * math.sin(i) + i % 4 + math.cos(5 * i):.4f},{'far' if i == 7 else i % 4},"
            f"{math.sin(i):.4f},{'c' if i == 8 else 'ab'[i % 3 % 2]}"
            for i in range(count)
        ]
        for number, row in (changes or {}).items():
            rows[number] = row
        (self.folder / "data.csv").write_text("\n".join(["y,site,dose,kind", *rows]))

    def test_a_formulas_chains_are_shared_out(self):
        self.write_rows(60)
        command = [BK, *FIT, "data.csv", "--formula", "y ~ dose + (dose | site)", "--chains", "2"]
        alone, shared = (json.loads(self.on(count, *command, "--threads", "1")) for count in (1, 3))
        self.assertEqual(alone["variance_components"], shared["variance_components"])
        by_likelihood = [BK, "glmm", "fit", "data.csv", "--formula", "y ~ dose", "--method", "ml"]
        self.assertEqual(self.on(2, *by_likelihood), self.on(1, *by_likelihood))
        self.assert_ends("--shard is only for --method nuts", "-n", "2", *by_likelihood, "--shard")

    def test_a_formulas_rows_are_shared_out(self):
        self.write_rows(61, {20: "NA,1,0.5,a"})
        formula = "y > 1.5 ~ scale(dose) + I(2 * dose) + (1 | site/kind)"
        command = [BK, *FIT, "data.csv", "--formula", formula, "--family", "binomial"]
        command += ["--residuals", "rows.csv", "--out", "draws.csv", "--log-lik"]
        reports, rows = [], []
        for count, options in (1, []), (2, ["--shard"]):
            reports.append(json.loads(self.on(count, *command, *options)))
            rows.append(list(csv.DictReader((self.folder / "rows.csv").read_text().splitlines())))
        for key in "observations", "dropped_rows", "groups", "aliased", "separated":
            self.assertEqual(reports[0][key], reports[1][key])
        for a, b in zip(
            *(r["parameters"] + r["variance_components"] for r in reports), strict=True
        ):
            error = math.hypot(*(p["sd"] / math.sqrt(p["ess_bulk"]) for p in (a, b)))
            self.assertAlmostEqual(a["mean"], b["mean"], delta=4 * error)
        chains = [file.read_text().splitlines() for file in self.folder.glob("draws_*.csv")]
        draws = [draw for lines in chains for draw in csv.DictReader(lines)]
        for number, (a, b) in enumerate(zip(*rows, strict=True), 1):
            self.assertEqual((a["line"], a["observed"]), (b["line"], b["observed"]))
            chance = sum(math.exp(float(draw[f"log_lik.{number}"])) for draw in draws) / len(draws)
            self.assertAlmostEqual(chance, 1 - abs(float(b["residual"])))

        self.write_rows(60, {31: "1,1,-5,a"})
        faulty = ["data.csv", "--formula", "y ~ log(dose + 2)", "--shard"]
        self.assert_ends('data.csv:33: "log(dose + 2)" is not a', "-n", "2", BK, *FIT, *faulty)

    def test_collectives(self):
        for count in (1, 2, 3):
            self.assertEqual(self.on(count, RANK_TESTS).count("[  PASSED  ]"), count)

    @unittest.skipUnless((BUILD / "simulator").is_dir(), "the CUDA simulator is not built")
    def test_ranks_take_their_own_gpus_and_exchange_through_the_host(self):
        self.environment |= {"BK_BACKEND": "cuda", "BK_SIMULATOR_DEVICES": "2"}
        self.on(2, RANK_TESTS, "--gtest_filter=*Shards*:*Broadcast*")
        self.environment["BK_SIMULATOR_DEVICES"] = "1"
        self.on(2, BK, "radar", "--frames", "2", "--size", "8")
        self.environment |= {"BK_SIMULATOR_DEVICES": "2", "OMPI_COMM_WORLD_LOCAL_RANK": "1"}
        self.assertEqual(self.json("radar", "--frames", "1", "--size", "8")["backend"], "cuda:1")

    def test_ranks_share_the_pulses_of_an_image(self):
        # With two pulses, one of three ranks has none.
        for pulses, options in (2, []), (21, ["--autofocus"]):
            write_flight(self.folder / "a.npz", phase_error=5, pulses=pulses)
            command = ["radar", "image", "a.npz", *GRID, *options, "--precision", "float64"]
            self.bk(*command, "--out", "alone.npy")
            self.assertEqual(self.on(3, BK, *command, "--out", "shared.npy").count("wrote"), 1)
            alone, shared = (self.read_npy(name)[1] for name in ("alone.npy", "shared.npy"))
            self.assertLess(math.dist(alone, shared), 1e-6)

    def test_radar_frames_are_those_of_one_process(self):
        for count, frames, name in [
            (1, 2, "a.npy"),
            (2, 5, "b.gif"),
            (3, 7, "c.npy"),
            (3, 1, "d.png"),
        ]:
            command = ["radar", "--size", "24x16", "--frames", str(frames), "--out"]
            self.bk(*command, f"alone-{name}")
            self.assertEqual(self.on(count, BK, *command, name).count("wrote"), 1)
            self.assertEqual(*((self.folder / n).read_bytes() for n in (name, f"alone-{name}")))
        self.assertEqual(json.loads(self.on(3, BK, "radar", "--frames", "2", "--json"))["ranks"], 3)

    def test_shared_chains_draw_what_one_process_does(self):
        for count, chains in [(2, "3"), (3, "2")]:
            command = [*FIT, "--groups", "5", "--chains", chains, "--out"]
            alone = json.loads(self.on(1, BK, *command, "alone.csv"))
            shared = json.loads(self.on(count, BK, *command, "shared.csv"))
            self.assertEqual(shared["parameters"], alone["parameters"])
            self.assertEqual(
                *((self.folder / f"{n}_2.csv").read_text() for n in ("alone", "shared"))
            )

    def test_shared_rows_give_the_fit_of_one_process(self):
        self.write_rows(41, {4: "1.5,2,NA,a"})
        alone = json.loads(self.on(1, BK, *FIT, *COLUMNS))
        for count in (2, 3):
            shared = json.loads(self.on(count, BK, *FIT, *COLUMNS, "--shard"))
            for key in ("observations", "groups", "dropped_rows", "notes"):
                self.assertEqual(shared[key], alone[key])
            # Rounding soon parts the chains, so they agree within Monte Carlo error.
            for a, b in zip(alone["parameters"], shared["parameters"], strict=True):
                error = a["sd"] * math.sqrt(1 / a["ess_bulk"] + 1 / b["ess_bulk"])
                self.assertEqual(a["name"], b["name"])
                self.assertAlmostEqual(a["mean"], b["mean"], delta=4.5 * error)

    def test_shared_rows_are_screened_as_one_process_screens_them(self):
        self.write_rows(41, {5: "900,1,0.5,a", 6: "901,2,0.5,a"})
        for count in (1, 3):
            report = json.loads(self.on(count, BK, *FIT, *COLUMNS, "--shard"))
            self.assertRegex(report["warnings"][0], '^data.csv:7: column "y".* lines 7, 8$')

    def test_first_steps_agree_to_rounding_with_a_rank_that_has_no_rows(self):
        self.write_rows(2)
        command = [
            "glmm",
            "fit",
            *COLUMNS[:5],
            "--json",
            "--warmup",
            "0",
            "--draws",
            "4",
            "--chains",
            "1",
        ]
        alone, shared = (
            json.loads(self.on(n, BK, *command, "--shard"))["parameters"] for n in (1, 3)
        )
        for a, b in zip(alone, shared, strict=True):
            self.assertAlmostEqual(a["mean"], b["mean"], delta=1e-9)

    def test_an_error_on_one_rank_ends_the_job_with_its_message(self):
        for command in (
            ["radar"],
            ["radar", "--out", "a.gif"],
            ["glmm", "fit", "--warmup", "99999999", "--out", "a.csv"],
        ):
            broken = ["-n", "1", BK, *command, "--backend", "abacus"]
            self.assert_ends(
                'rank 1: backend "abacus" is unknown', "-n", "1", BK, *command, ":", *broken
            )
        self.assert_ends("cannot write", "-n", "2", BK, "radar", "--out", "absent/a.gif")
        self.assert_ends("--frames", "-n", "3", BK, "radar", "--frames", "few")

    def test_a_fault_in_one_ranks_rows_names_its_line(self):
        for row, message in [
            ("1.5,2,n.d.,a", 'data.csv:7: column "dose": "n.d." is not a number'),
            ('1.5,2,"0,5",a', "has another mark than"),
        ]:
            self.write_rows(9, {5: row})
            self.assert_ends(message, "-n", "3", BK, *FIT, *COLUMNS, "--shard")

    def test_ranks_that_have_only_pmix_are_one_job(self):
        """mpirun serves PMIx as srun --mpi=pmix does, and its own count is hidden."""
        for variables in ([], ["SLURM_STEP_NUM_TASKS=2"]):
            output = self.on(2, "env", "-u", "OMPI_COMM_WORLD_SIZE", *variables, BK, *FRAME)
            self.assertEqual(json.loads(output)["ranks"], 2)

    def test_ranks_that_cannot_be_joined_are_refused(self):
        plain = self.environment
        self.environment = plain | {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PTY_PORT": "1"}
        self.assert_refused("use srun --mpi=pmix", *FRAME, start_new_session=True)
        self.environment = plain | {"PMI_SIZE": "2", "PMI_RANK": "0"}
        self.assert_refused("Open MPI finds no other", *FRAME)

    def test_one_process_in_an_allocation_is_one_rank(self):
        plain = self.environment | {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
        for variables in (
            {},
            {"SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"},
            {"SLURM_STEP_NUM_TASKS": "4", "OMPI_COMM_WORLD_SIZE": "1"},
        ):
            self.environment = plain | variables
            self.assertEqual(json.loads(self.bk(*FRAME))["ranks"], 1)

    def test_a_command_typed_into_sruns_shell_is_one_rank(self):
        self.environment |= {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}
        ends = os.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        command = ["setsid", "--ctty", "--wait", BK, *FRAME]
        output = subprocess.check_output(command, stdin=ends[1], env=self.environment)
        self.assertEqual(json.loads(output)["ranks"], 1)

    def test_other_commands_run_once(self):
        self.assertEqual(self.on(2, BK, "devices").count("reference:0"), 1)
