"""The hierarchical models on the public data in BK_TEST_DATA."""

import csv
import json
import math
import subprocess
import unittest
import zipfile

from harness import BUILD, DATA, SANITIZED, ProgramTest, npy_bytes


def rows_of(name):
    return list(csv.DictReader((DATA / "glmm" / name).read_text().splitlines()))


@unittest.skipIf(DATA is None or SANITIZED, "it needs BK_TEST_DATA and an optimised build")
class PublishedFits(ProgramTest):
    def fit(self, name, response, group, *options):
        file = DATA / "glmm" / name
        command = ("glmm", "fit", file, "--response", response, "--group", group, "--json")
        return json.loads(self.start(*command, *options).communicate()[0])

    def assert_example(self, program, data, expected):
        """`expected` has the mean and sd of each parameter."""
        rows = rows_of(data)
        with zipfile.ZipFile(self.folder / "data.npz", "w") as archive:
            for name in rows[0]:
                column = [float(row[name]) for row in rows]
                archive.writestr(f"{name}.npy", npy_bytes(column, (len(rows),)))
        command = [BUILD / "examples" / program, self.folder / "data.npz"]
        lines = subprocess.check_output(command, env=self.environment, text=True).splitlines()[1:]
        self.assertEqual({line.split()[0] for line in lines}, set(expected))
        for name, *figures in map(str.split, lines):
            mean, sd, r_hat, ess = map(float, figures)
            self.assertLess(r_hat, 1.01)
            self.assertAlmostEqual(mean, expected[name][0], delta=4 * sd / math.sqrt(ess))
            # The error of an sd is that of the mean if the kurtosis is 5.
            self.assertAlmostEqual(sd, expected[name][1], delta=5 * sd / math.sqrt(ess))

    def test_the_gradient_is_that_of_jax(self):
        for case in json.loads((DATA / "glmm/gradient_reference.json").read_text())["cases"]:
            report = self.json("glmm", "check", "--groups", str(case["nG"]))
            found, expected = [report["logp"], *report["gradient"]], [case["logp"], *case["grad"]]
            for a, b in zip(found, expected, strict=True):
                self.assertAlmostEqual(a, b, delta=1e-12 * max(1, abs(b)))

    def test_fixed_effects_are_within_a_fifth_of_an_error_of_lme4s(self):
        sleep = self.fit("sleepstudy.csv", "Reaction", "Subject", "--predictors", "Days")
        radon = self.fit(
            "radon_mn_gelman_hill.csv", "log.radon", "county", "--predictors", "basement"
        )
        published = [(251.4051, 9.7467), (10.4673, 0.8042), (1.4616, 0.0516), (-0.6930, 0.0704)]
        found = sleep["parameters"][:2] + radon["parameters"][:2]
        for parameter, (estimate, error) in zip(found, published, strict=True):
            self.assertAlmostEqual(parameter["mean"], estimate, delta=error / 5)

    def test_a_group_sd_near_zero_rarely_diverges(self):
        report = self.fit("dyestuff2.csv", "Yield", "Batch")
        self.assertLess(report["divergences"], 40)
        self.assertLess(max(parameter["r_hat"] for parameter in report["parameters"]), 1.01)

    def test_eight_schools(self):
        expected = {
            row["param"]: (float(row["quadrature_mean"]), float(row["quadrature_sd"]))
            for row in rows_of("eight_schools_reference.csv")
        }
        self.assert_example("eight_schools", "eight_schools.csv", expected)

    def test_radon(self):
        expected = {
            row["param"]: (float(row["mean"]), float(row["sd"]))
            for row in rows_of("radon_posterior_quadrature.csv")
            if row["model"] == "radon_variable_intercept"
        }
        self.assert_example("radon", "radon_mn_posteriordb.csv", expected)
