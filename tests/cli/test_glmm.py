import csv
import json
import math
import random
import signal
import statistics
import time
import xml.etree.ElementTree as ET

from harness import ProgramTest

COLUMNS = ("--response", "Blood Level", "--group", "site", "--predictors", "dose,arm")
BRIEF = ("--chains", "1", "--warmup", "20", "--draws", "10")


def trial_rows():
    """level = 100 + 3 dose - 5 [arm is b] + 8 [arm is c] + the site's effect + noise of sd 2."""
    source = random.Random(1)
    effects = [source.gauss(0, 4) for _ in range(12)]
    rows = [["Blood Level", "dose", "site", "arm", "remark"]]
    for _ in range(120):
        site, arm = source.randrange(12), source.choice("abc")
        dose = round(source.uniform(10, 20), 2)
        level = 100 + 3 * dose + {"a": 0, "b": -5, "c": 8}[arm] + effects[site]
        rows.append([f"{source.gauss(level, 2):.2f}", str(dose), f"Zürich {site}", arm, ""])
    return rows


def joined(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(row) + newline for row in rows)


class Glmm(ProgramTest):
    def fit(self, text, *options):
        (self.folder / "trial.csv").write_bytes(text.encode())
        process = self.start("glmm", "fit", "trial.csv", "--json", *options)
        output, self.errors = process.communicate()
        self.assertEqual(process.returncode, 0, self.errors)
        return json.loads(output)

    def refused(self, message, text, options=COLUMNS):
        (self.folder / "trial.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        self.assert_refused(message, "glmm", "fit", "trial.csv", *options)

    def test_check_gives_each_methods_error_and_time(self):
        report = self.json("glmm", "check", "--groups", "8")
        self.assertAlmostEqual(report["logp"], -361.65739828898654, delta=1e-12)
        self.assertEqual(len(report["gradient"]), 12)
        for method in ("scalar_tape", "eager_tape", "compiled", "analytic"):
            self.assertTrue(0 < report["sizes"][0][method]["error"] < 1e-6)
            self.assertGreater(report["sizes"][0][method]["seconds"], 0)

    def test_a_fit_finds_the_values_that_made_the_data(self):
        report = self.fit(joined(trial_rows()), *COLUMNS, "--chains", "2", "--warmup", "300")
        truth = {"intercept": 100, "dose": 3, "arm[b]": -5, "arm[c]": 8, "sd_group": 4}
        for (name, value), found in zip(truth.items(), report["parameters"], strict=False):
            self.assertEqual(found["name"], name)
            self.assertAlmostEqual(found["mean"], value, delta=3 * found["sd"])
            self.assertLess(found["sd"], 2.5)
        self.assertEqual((report["warnings"], len(report["parameters"])), ([], 6 + 12))

    def test_raw_priors_hold_the_intercept_near_zero(self):
        report = self.fit(joined(trial_rows()), *COLUMNS[:4], "--priors", "raw", "--draws", "100")
        self.assertLess(report["parameters"][0]["mean"], 50)

    def test_a_file_as_people_save_it_gives_the_clean_files_draws(self):
        rows = trial_rows()
        commas = [[cell.replace(".", ",") for cell in row] for row in rows]
        variants = {
            "bom and crlf": "\ufeff" + joined(rows, newline="\r\n"),
            "cr": joined(rows, newline="\r"),
            "no last newline": joined(rows)[:-1],
            "semicolons": "sep=;\n" + joined(commas, ";"),
            "tabs": joined(commas, "\t"),
            "quotes": joined([[f'"{cell}"' for cell in row] for row in commas]),
            "title": "Trial 7, second site visit\n\n,,,,\n" + joined(rows),
            "blank lines": joined(rows, newline="\n\n,,\n"),
            "spaces": joined(rows, " , "),
            "a remark of two lines": joined(rows[:-1]) + ",".join(rows[-1]) + '"a,\n""b"""\n',
            "a second header": joined(rows[:50] + rows[:1] + rows[50:]),
            "letter case": joined([["BLOOD  LEVEL ", "dose", "Site", "arm", "x"], *rows[1:]]),
        }
        clean = self.fit(joined(rows), *COLUMNS, *BRIEF)["parameters"]
        for name, text in variants.items():
            with self.subTest(name):
                self.assertEqual(self.fit(text, *COLUMNS, *BRIEF)["parameters"], clean)

        gaps = [["NA", "1", "x", "a", ""], ["1", "", "x", "a", ""], ["1", "2", "n/a", "a", ""]]
        report = self.fit(joined(rows[:5] + gaps + rows[5:]), *COLUMNS, *BRIEF)
        self.assertEqual((report["parameters"], report["dropped_rows"]), (clean, 3))
        self.assertIn("dropped 3 of 123 rows for a missing value, the first on line 6", self.errors)
        self.assertIn("warning: the bulk or tail ESS is under 100", self.errors)

    def test_bad_files_are_refused_with_the_line_and_the_cause(self):
        rows = trial_rows()

        def with_row(line):
            return joined(rows[:13]) + line + "\n" + joined(rows[13:])

        self.refused('trial.csv:14: column "dose": "n.d." is not a number', with_row("1,n.d.,x,a,"))
        self.refused('14: column "dose": "inf" is not a number', with_row("1,inf,x,a,"))
        self.refused('14: column "dose": "1,5" has another mark', with_row('1,"1,5",x,a,'))
        self.refused("Leave out any units", with_row('"1,234.5",1,x,a,'))
        self.refused("14: the header has 5 cells, and this row has 3", with_row("1,2,x"))
        self.refused("14: the header has 5 cells, and this row has 6", with_row("1,5,2,5,x,a"))
        self.refused("14: a quote is opened", with_row('1,2,"x,a,'))
        self.refused("trial.csv:2: this is not UTF-8", joined(rows).encode("cp1252"))
        self.refused("trial.csv:1: this is not UTF-8", joined(rows).encode("utf-16"))
        self.refused("no header", "")
        self.refused("0 of its 0 rows", joined(rows[:1]))

        small = ("--response", "y", "--group", "g")
        self.refused('no column "y". The columns are "a", "b c"', "Title\na;b c\n1;2\n", small)
        self.refused("columns 1 and 3 are both called", "y,g,y\n1,2,3\n", small)
        self.refused("or a thousands separator", "y;g\n1.234;a\n987;b\n", small)
        self.refused("or a thousands separator", 'y,g\n"1,234",a\n987,b\n', small)
        self.refused('"a" is its only value', "y,g\n1,a\n2,a\n", small)
        self.refused('"1" is its only value', "y,g\n1,a\n1,b\n", small)
        with_x = (*small, "--predictors", "x")
        self.refused("Leave out any units", "y,g,x\n1,a,5%\n2,b,7%\n3,b,7%\n", with_x)
        self.refused("as text the column has 2 levels", "y,g,x\n1,a,p\n2,b,q\n", with_x)
        self.refused("named twice", "y,g\n1,a\n2,b\n", (*small, "--predictors", "Y"))
        self.refused("requires --group", "", small[:2])
        self.assert_refused("No such file", "glmm", "fit", "absent.csv", *small)
        self.assert_refused("no folder", "glmm", "fit", "--out", "absent/draws.csv")

    def test_the_draws_and_the_plot_keep_labels_as_text(self):
        text = joined(trial_rows()).replace("dose", "=dose.mg").replace("Zürich", "<b>&")
        options = (*COLUMNS[:5], "=dose.mg,arm", "--chains", "2", "--warmup", "50", "--draws", "30")
        report = self.fit(text, *options, "--out", "draws.csv", "--plot", "fit.svg")
        rows = []
        for chain in (1, 2):
            rows += csv.DictReader((self.folder / f"draws_{chain}.csv").read_text().splitlines())
        names = ["intercept", "dose_mg", "arm_b", "arm_c", "sd_group", "sd_residual", "u.1"]
        self.assertEqual((len(rows), list(rows[0])[7:14]), (60, names))
        mean = statistics.mean(float(row["dose_mg"]) for row in rows)
        self.assertTrue(math.isclose(mean, report["parameters"][1]["mean"]))
        labels = [node.text for node in ET.parse(self.folder / "fit.svg").iter()]
        self.assertTrue({"=dose.mg", "sd_residual", "<b>& 11"} <= set(labels))

    def test_it_warns_of_chains_left_from_another_fit(self):
        (self.folder / "draws_3.csv").write_text("old")
        process = self.start("glmm", "fit", "--chains=2", "--out=draws.csv")
        self.assertIn("draws_3.csv and any later", process.communicate()[1])

    def test_ctrl_c_stops_a_long_fit(self):
        process = self.start("glmm", "fit", "--warmup", "1000000000", "--out", "draws.csv")
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
        self.assertIn(process.returncode, (130, -signal.SIGINT))
        self.assertEqual(list(self.folder.iterdir()), [])
