"""bk glmm fit --formula."""

import csv
import json
import math
import random
import statistics
import unittest
from xml.etree import ElementTree

from harness import DATA, SANITIZED, ProgramTest

SHORT = ("--warmup", "300", "--draws", "500", "--chains", "2")


def figures(entries, key="estimate"):
    return [entry[key] for entry in entries]


class FormulaTest(ProgramTest):
    def write(self, name, header, rows):
        with (self.folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])

    def read(self, name):
        rows = csv.DictReader((self.folder / name).read_text().splitlines())
        return [{key: float(value) for key, value in row.items()} for row in rows]

    def fit(self, formula, *options, file="data.csv"):
        process = self.start("glmm", "fit", file, "--formula", formula, "--json", *options)
        output, self.errors = process.communicate()
        self.assertEqual(process.returncode, 0, self.errors)
        return json.loads(output)

    def assert_close(self, found, expected, delta):
        for a, b in zip(found, expected, strict=True):
            self.assertAlmostEqual(a, b, delta=delta)


class BalancedGroups(FormulaTest):
    """Eight groups of five, for which REML is the analysis of variance."""

    def setUp(self):
        super().setUp()
        draw = random.Random(1)
        centres = [draw.gauss(10, 3) for _ in range(8)]
        self.groups = [[draw.gauss(centre, 1) for _ in range(5)] for centre in centres]
        self.rows = [
            (y, f"<g&{j}>", i, "ab"[i % 2])
            for j, group in enumerate(self.groups)
            for i, y in enumerate(group)
        ]
        self.write("data.csv", ["y", "g", "x", "kind"], self.rows)
        self.means = list(map(statistics.mean, self.groups))
        self.mean = statistics.mean(self.means)
        self.within = statistics.mean(map(statistics.variance, self.groups))
        self.between = statistics.variance(self.means) - self.within / 5
        shrinkage = self.between / statistics.variance(self.means)
        self.effects = [shrinkage * (mean - self.mean) for mean in self.means]

    def test_estimates_and_intervals(self):
        report = self.fit("y ~ (1 | g)", "--method", "reml")
        self.assertEqual((self.errors, report["groups"], report["converged"]), ("", {"g": 8}, True))
        (intercept,) = report["parameters"]
        error = statistics.stdev(self.means) / math.sqrt(8)
        self.assert_close(
            [intercept[key] for key in ("estimate", "standard_error", "lower", "upper")],
            [self.mean, error, self.mean - 1.959964 * error, self.mean + 1.959964 * error],
            1e-4,
        )
        components = report["variance_components"]
        self.assertEqual(figures(components, "name"), ["sd(intercept | g)", "sd_residual"])
        self.assert_close(figures(components), map(math.sqrt, [self.between, self.within]), 1e-4)
        # The residual variance has 32 degrees of freedom.
        self.assertAlmostEqual(
            components[1]["upper"], math.sqrt(self.within) * math.exp(1.96 / 8), delta=1e-3
        )
        self.assert_close(figures(report["group_effects"][0]["levels"]), self.effects, 1e-4)
        self.assertAlmostEqual(report["aic"], 6 - 2 * report["log_likelihood"])

    def test_predictions_and_residuals(self):
        self.write("new.csv", ["g", "x"], [("<g&2>", 0), ("NA", 0), ("elsewhere", 0)])
        options = ("--method", "reml", "--predict", "new.csv")
        report = self.fit("y ~ (1 | g)", *options, "--residuals", "rows.csv")
        self.assertEqual(figures(report["predictions"], "line"), [2, 4])
        self.assertIn("new.csv: dropped 1 of 3 rows", self.errors)
        expected = [self.mean + self.effects[2], self.mean]
        self.assert_close(figures(report["predictions"]), expected, 1e-4)
        self.assertAlmostEqual(report["predictions"][1]["lower"], report["parameters"][0]["lower"])

        rows = self.read("rows.csv")
        self.assertEqual(figures(rows, "line"), list(range(2, 42)))
        pearson = [
            (y - self.mean - effect) / math.sqrt(self.within)
            for group, effect in zip(self.groups, self.effects, strict=True)
            for y in group
        ]
        self.assert_close(figures(rows, "pearson"), pearson, 1e-3)

        self.write("new.csv", ["x"], [(0,), (10,)])
        report = self.fit("y ~ x + (1 | g)", *options, "--population", "--predictions", "out.csv")
        intercept, slope = figures(report["parameters"])
        self.assert_close(figures(self.read("out.csv")), [intercept, intercept + 10 * slope], 1e-9)

    def test_the_summary_and_the_plot_keep_labels_as_text(self):
        command = ("glmm", "fit", "data.csv", "--formula", "y ~ kind + (1 | g)", "--method", "ml")
        text = self.bk(*command, "--group-effects", "--plot", "fit.svg")
        for words in (
            "40 observations, 8 groups of g",
            "AIC",
            "kind[b]",
            'of kind is "a"',
            "<g&7>",
        ):
            self.assertIn(words, text)
        labels = {element.text for element in ElementTree.parse(self.folder / "fit.svg").iter()}
        self.assertLessEqual({"kind[b]", "<g&7>", "Pearson residuals"}, labels)

    def test_nuts_is_the_default_and_its_draws_give_its_results(self):
        self.write("new.csv", ["g", "x"], [("<g&0>", 2)])
        files = ("--out", "draws.csv", "--log-lik", "--plot", "fit.svg", "--predict", "new.csv")
        report = self.fit("y ~ x + (x | g)", *SHORT, *files)
        draws = self.read("draws_1.csv") + self.read("draws_2.csv")
        self.assertEqual((report["method"], len(draws)), ("nuts", 1000))
        names = "intercept x sd_intercept_g sd_x_g cor_intercept_x_g sd_residual".split()
        entries = report["parameters"] + report["variance_components"]
        for name, entry in zip(names, entries, strict=True):
            cuts = statistics.quantiles(figures(draws, name), n=40, method="inclusive")
            self.assert_close(
                [entry["estimate"], entry["lower"], entry["upper"]],
                [statistics.mean(figures(draws, name)), cuts[0], cuts[-1]],
                1e-9,
            )
        # The third row is in the first group, at x = 2.
        means = [d["intercept"] + d["u_intercept_g.1"] + 2 * (d["x"] + d["u_x_g.1"]) for d in draws]
        for draw, mean in zip(draws, means, strict=True):
            density = statistics.NormalDist(mean, draw["sd_residual"]).pdf(self.rows[2][0])
            self.assertAlmostEqual(draw["log_lik.3"], math.log(density))
        self.assertAlmostEqual(report["predictions"][0]["estimate"], statistics.mean(means))
        self.assertAlmostEqual(statistics.mean(means), self.means[0], delta=0.3)
        self.assertIn("Traces", (self.folder / "fit.svg").read_text())

    def test_a_narrow_prior_holds_its_parameter(self):
        report = self.fit("y ~ x + (1 | g)", *SHORT, "--prior-coefficient", "0.001")
        ys, _, xs, _ = zip(*self.rows, strict=True)
        prior_sd = 0.001 * statistics.stdev(ys) / statistics.stdev(xs)
        self.assertAlmostEqual(report["parameters"][1]["sd"] / prior_sd, 1, delta=0.15)

    def test_doubtful_fits_say_so(self):
        report = self.fit("y ~ x + I(1 - x) + (1 | g)", "--method", "ml")
        self.assertEqual(report["aliased"], ["I(1 - x)"])
        self.assertIn("bk: warning: the fixed effects are rank-deficient", self.errors)

        report = self.fit("y ~ x + (x | g)", "--method", "ml", "--iterations", "1")
        self.assertFalse(report["converged"])
        self.assertRegex(self.errors, "has not converged.*Raise --iterations")

        self.fit("y ~ x + (x | g)", "--warmup", "0", "--draws", "5")
        self.assertIn("has not converged", self.errors)

        self.fit("x + 20 ~ 1", "--method", "ml", "--family", "negative-binomial")
        self.assertIn("Use the poisson family", self.errors)

        self.write("same.csv", ["y", "g"], [(i % 5 + 0.5, i // 5) for i in range(30)])
        report = self.fit("y ~ (1 | g)", "--method", "reml", file="same.csv")
        self.assertTrue(report["singular"])
        self.assertIn("the fit is singular", report["warnings"][0])

        for options in (("--method", "ml"), SHORT):
            report = self.fit("x > 2 ~ x + (1 | g)", "--family", "binomial", *options)
            self.assertTrue(report["separated"])
            self.assertRegex(self.errors, 'the data is separated.*"x"')

        self.write("data.csv", ["y", "g", "x", "kind"], [*self.rows, (400, "total", 2, "a.")])
        self.fit("y ~ kind + (1 | g)", "--method", "ml")
        self.assertIn('data.csv:42: no other row of "kind" has the level "a."', self.errors)
        self.assertIn('data.csv:42: column "y": "400" is far from', self.errors)

    def test_bad_input_is_refused_and_nothing_is_lost(self):
        self.write("new.csv", ["kind", "g"], [("a", "k"), ("c", "k")])
        self.write("ids.csv", ["y", "g"], [(i * i + 0.5, i) for i in range(9)])
        before = {file.name: file.read_bytes() for file in self.folder.iterdir()}
        for words, formula, *options in [
            ('x + <here>(1 | g", at character 9', "y ~ x + (1 | g"),
            ('there is no column "z". The columns are "y"', "y ~ z"),
            ('data.csv:2: "log(x)" is infinite', "y ~ log(x)"),
            ('data.csv:2: "kind" is needed as a number', "kind ~ x"),
            ("needs whole numbers", "y ~ x", "--family", "poisson"),
            ('needs two labels, and "g" has 8', "g ~ x", "--family", "probit"),
            ("the family must be", "y ~ x", "--family", "cauchy"),
            ("must be log, and not", "x ~ y", "--family", "poisson", "--link", "probit"),
            ("--method", "y ~ x", "--method", "guess"),
            ("excludes", "y ~ x", "--response", "y"),
            ("excludes", "y ~ x", "--priors", "raw"),
            ("--prior-sd: 0 is not above 0", "y ~ x", "--prior-sd", "0"),
            ("--prior-sd is only for", "y ~ x", "--method", "ml", "--prior-sd", "1"),
            ("--out writes the draws", "y ~ x", "--method", "ml", "--out", "a.csv"),
            ("--log-lik requires --out", "y ~ x", "--log-lik"),
            ("limit", "y ~ x", "--log-lik", "--out", "a.csv", "--draws", "99999999"),
            ('new.csv:3: "kind" has the level "c"', "y ~ kind + (1 | g)", "--predict", "new.csv"),
            ("would be replaced", "y ~ x", "--residuals", "./data.csv"),
            ("would be replaced", "y ~ kind", "--predict", "new.csv", "--predictions", "new.csv"),
        ]:
            self.assert_refused(words, "glmm", "fit", "data.csv", "--formula", formula, *options)
        one_each = ("ids.csv", "--formula", "y ~ (1 | g)", "--method", "ml")
        self.assert_refused("has one row", "glmm", "fit", *one_each)
        self.assert_refused("--family requires --formula", "glmm", "fit", "--family", "poisson")
        self.assertEqual({file.name: file.read_bytes() for file in self.folder.iterdir()}, before)


class TwoSamples(FormulaTest):
    def test_each_family_fits_the_link_of_each_samples_mean(self):
        samples = {"a": [1, 9, 2, 4, 1, 7], "b": [3, 14, 5, 19, 2, 11]}
        self.write("data.csv", ["y", "k"], [(y, k) for k, ys in samples.items() for y in ys])
        share, quantile = "cbind(y, 20 - y)", statistics.NormalDist().inv_cdf
        for response, family, link in [
            ("y", ["gaussian"], float),
            ("y", ["poisson"], math.log),
            ("y", ["negative-binomial"], math.log),
            ("y", ["gamma"], math.log),
            (share, ["binomial"], lambda mean: math.log(mean / (20 - mean))),
            (share, ["probit"], lambda mean: quantile(mean / 20)),
            (share, ["binomial", "--link", "probit"], lambda mean: quantile(mean / 20)),
        ]:
            with self.subTest(family):
                options = ("--method", "ml", "--residuals", "rows.csv", "--family", *family)
                report = self.fit(f"{response} ~ 0 + k", *options)
                self.assert_close(figures(report["parameters"]), [link(4), link(9)], 1e-4)
                spread = (figures(report["variance_components"]) or [1])[0]
                variance = {
                    "gaussian": spread**2,
                    "poisson": 4,
                    "negative-binomial": 4 + 16 / spread,
                    "gamma": 16 / spread,
                }.get(family[0], 20 * 0.2 * 0.8)
                first = self.read("rows.csv")[0]
                self.assertAlmostEqual(first["pearson"], -3 / math.sqrt(variance), delta=1e-3)


@unittest.skipIf(DATA is None or SANITIZED, "it needs BK_TEST_DATA and an optimised build")
class StandardExamples(FormulaTest):
    """The fits of lme4 1.1-31, and where they are not Gaussian of glmmTMB 1.1.5."""

    def check(self, name, formula, family, method, log_likelihood, fixed, errors, components):
        options = ("--family", family, "--method", method)
        report = self.fit(formula, *options, file=DATA / f"glmm/{name}.csv")
        self.assertTrue(report["converged"])
        self.assertEqual(len(report["warnings"]), 0 in components)
        self.assertAlmostEqual(report["log_likelihood"], log_likelihood, delta=0.01)
        found = report["parameters"]
        self.assertEqual(found[0]["name"], "intercept")
        for entry, value in zip(
            found + report["variance_components"], fixed + components, strict=True
        ):
            error = entry["standard_error"] or 0.01
            self.assertAlmostEqual(entry["estimate"], value, delta=error / 100, msg=entry["name"])
        for entry, error in zip(found, errors, strict=False):
            self.assertAlmostEqual(entry["standard_error"], error, delta=error / 100)

    def test_sleepstudy(self):
        for bar, method, log_likelihood, errors, components in [
            ("|", "reml", -871.8141, [6.8246, 1.5458], [24.741, 5.922, 0.066, 25.592]),
            ("|", "ml", -875.9697, [6.6321, 1.5022], [23.780, 5.717, 0.081, 25.592]),
            ("||", "reml", -871.8346, [6.8854, 1.5596], [25.051, 5.988, 25.565]),
        ]:
            model = ("sleepstudy", f"Reaction ~ Days + (Days {bar} Subject)", "gaussian", method)
            self.check(*model, log_likelihood, [251.4051, 10.4673], errors, components)

    def test_dyestuff2(self):
        model = ("dyestuff2", "Yield ~ 1 + (1 | Batch)", "gaussian", "reml")
        self.check(*model, -80.9141, [5.6656], [0.6784], [0, 3.7157])
        self.assertIn("singular", self.errors)

    def test_penicillin(self):
        model = ("penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)", "gaussian", "reml")
        self.check(*model, -165.4303, [22.9722], [0.8086], [0.8467, 1.9316, 0.5499])

    def test_pastes(self):
        model = ("pastes", "strength ~ 1 + (1 | batch/cask)", "gaussian", "reml")
        self.check(*model, -123.4954, [60.0533], [0.6769], [1.2874, 2.9041, 0.8234])

    def test_cbpp(self):
        formula = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)"
        fixed = [-1.3985, -0.9923, -1.1287, -1.5803]
        self.check("cbpp", formula, "binomial", "ml", -92.0263, fixed, [0.2325], [0.6423])

    def test_grouseticks(self):
        formula = "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + {}(1 | LOCATION)"
        model = ("grouseticks", formula.format("(1 | INDEX) + "), "poisson", "ml")
        fixed = [0.3728, 1.1804, -0.9787, -0.8543]
        self.check(*model, -890.2713, fixed, [0.1964], [0.7500, 0.5415, 0.5287])
        model = ("grouseticks", formula.format(""), "negative-binomial", "ml")
        fixed = [0.5237, 1.1672, -0.9882, -0.8514]
        self.check(*model, -888.9084, fixed, [0.1948], [0.6980, 0.5934, 3.2930])

    def test_verbagg(self):
        formula = "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)"
        fixed = [0.1991, 0.0574, 0.3207, -1.0588, -2.1054, -1.0555]
        model = ("verbagg", formula, "binomial", "ml")
        self.check(*model, -4075.6999, fixed, [0.4065], [1.3397, 0.4953])

    def test_insteval(self):
        model = ("insteval", "y ~ service + (1 | s) + (1 | d) + (1 | dept)", "gaussian", "ml")
        components = [0.3255, 0.5150, 0.0785, 1.1775]
        self.check(*model, -118860.884, [3.28258, -0.09259], [0.02841, 0.01338], components)
