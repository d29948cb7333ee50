"""The bk program and the example, on the simulator."""

import json
import os
import subprocess
import unittest

from harness import BUILD, DATA, ProgramTest

RADAR = ["radar", "--backend", "cuda", "--time", "3.21", "--out", "field.npy"]


class Starting(ProgramTest):
    def assert_cannot_start(self, reason, **settings):
        self.environment |= {f"BK_SIMULATOR_{name}": value for name, value in settings.items()}
        self.assert_refused(f'backend "cuda" cannot start: {reason}', *RADAR)
        self.assertIn(reason, self.bk("devices"))
        self.bk("radar", "--backend", "cpu", "--frames", "1")

    def test_without_a_driver(self):
        self.assert_cannot_start("no NVIDIA driver was found", DRIVER="0")

    def test_with_an_old_driver(self):
        reason = f"the NVIDIA driver supports CUDA 11.8, and CUDA {os.environ['BK_CUDA']} is needed"
        self.assert_cannot_start(reason, DRIVER="11080")

    @unittest.skipUnless(os.environ["BK_CUDA"] == "12", "a later toolkit needs a later driver")
    def test_with_a_driver_that_is_too_old_for_raw_kernels_alone(self):
        self.environment["BK_SIMULATOR_DRIVER"] = "12020"
        self.bk(*RADAR)
        example = BUILD / "examples/raw_kernels"
        done = subprocess.run(example, env=self.environment, capture_output=True, text=True)
        self.assertIn("needs a driver for CUDA 12.4, and this is for 12.2", done.stderr)

    def test_without_a_device(self):
        self.assert_cannot_start("the NVIDIA driver found no device", DEVICES="0")

    def test_with_an_old_card(self):
        reason = "simulated GPU has compute capability 6.1, and the minimum for this toolkit is 7."
        self.assert_cannot_start(reason, CAPABILITY="61")


class MixedModels(ProgramTest):
    def fit(self, backend, *options):
        rows = [f"{(i * i % 7) * (1 + i % 4) + i // 8},{i // 4},{i % 4}" for i in range(32)]
        (self.folder / "data.csv").write_text("\n".join(["y,g,x", *rows]))
        model = ("data.csv", "--formula", "y ~ x + (1 | g)", "--family", "poisson")
        options += ("--predict", "data.csv", "--backend", backend, "--json")
        output, errors = self.start("glmm", "fit", *model, *options).communicate()
        self.assertTrue(output, errors)
        return json.loads(output)

    def test_the_likelihoods_maximum_is_that_of_cpu(self):
        found, expected = (self.fit(backend, "--method", "ml") for backend in ("cuda", "cpu"))
        self.assertAlmostEqual(found["log_likelihood"], expected["log_likelihood"], delta=1e-6)
        for key in "parameters", "variance_components", "predictions":
            for a, b in zip(found[key], expected[key], strict=True):
                self.assertAlmostEqual(a["upper"], b["upper"], delta=1e-3)

    def test_the_posterior_is_about_that_maximum(self):
        slope = self.fit("cuda", "--chains", "1", "--warmup", "60", "--draws", "60")["parameters"][
            1
        ]
        expected = self.fit("cpu", "--method", "ml")["parameters"][1]
        self.assertAlmostEqual(
            slope["mean"], expected["estimate"], delta=expected["standard_error"]
        )


class Workloads(ProgramTest):
    def assert_radar_field(self, *options, delta=1e-11):
        self.bk(*RADAR, *options)
        self.assertAlmostEqual(self.read_npy("field.npy")[1][777], 4.737054163048, delta=delta)

    def cached(self):
        files = (self.folder / "code").glob("*/*")
        return {file: file.stat().st_ino for file in files}

    def test_radar_is_compared_with_the_other_ways(self):
        ways = self.json("radar", "--compare", "--size", "40")["ways"]
        errors = {
            way["precision"]: way["largest_error"] for way in ways if way["backend"] == "cuda:0"
        }
        self.assertLess(errors["float64"], 1e-11)
        self.assertLess(errors["float32"], 1e-3)

    @unittest.skipUnless(DATA, "BK_TEST_DATA is not set")
    def test_trained_models(self):
        self.assertEqual(
            self.json("model", "test", DATA / "models", "--backend", "cuda")["passed"], 3
        )

    def test_matrix_jobs_pass_their_checks(self):
        for precision in ("float32", "float64"):
            report = self.bk("matrix", "--backend", "cuda:1", "--precision", precision)
            self.assertEqual(report.count("cuda:1"), 3)
            self.assertEqual(report.count("passed"), 3)

    def test_conform(self):
        report = self.json("conform", "--backend", "cuda", "--filter", "bk_fft")
        self.assertEqual([report[key] for key in ("backend", "passed", "failed")], ["cuda:0", 1, 0])

    def test_kernels_are_built_once_for_each_dtype_and_architecture(self):
        self.environment["BK_CACHE_DIR"] = str(self.folder / "code")
        self.assert_radar_field()
        first = self.cached()
        self.assert_radar_field()
        self.assertEqual(self.cached(), first)
        self.assert_radar_field("--precision", "float32", delta=1e-3)
        second = self.cached()
        self.assertGreater(len(second), len(first))
        self.environment["BK_SIMULATOR_CAPABILITY"] = "86"
        self.assert_radar_field()
        self.assertEqual(len(self.cached()), len(second) + len(first))

    def test_a_card_newer_than_the_toolkit_gets_ptx(self):
        self.environment |= {
            "BK_SIMULATOR_CAPABILITY": "150",
            "BK_SIMULATOR_RECORD": str(self.folder),
        }
        self.assert_radar_field()
        options = {file.read_text().splitlines()[1] for file in self.folder.glob("*.cu")}
        self.assertEqual(options, {"// --gpu-architecture=compute_121 --std=c++17"})

    def test_a_damaged_cache_is_rebuilt(self):
        self.environment["BK_CACHE_DIR"] = str(self.folder / "code")
        self.assert_radar_field()
        sizes = {file: file.stat().st_size for file in self.cached()}
        for file in sizes:
            file.write_bytes(file.read_bytes()[:-2000])
        self.assert_radar_field()
        self.assertEqual({file: file.stat().st_size for file in self.cached()}, sizes)

    def test_a_job_too_large_for_the_card_says_so(self):
        self.environment["BK_SIMULATOR_MEMORY_MB"] = "1"
        self.assert_refused("cuda:0", *RADAR, "--size", "1000")

    def test_the_example_of_raw_kernels(self):
        example = BUILD / "examples/raw_kernels"
        lines = subprocess.check_output(example, env=self.environment, text=True).splitlines()
        numbers = [float(word) for word in " ".join(lines[:8]).translate({91: 32, 93: 32}).split()]
        self.assertEqual(numbers, [*range(0, 32, 2), *range(0, 48, 3)])
        greetings = [f"thread {t} of block {b}" for t in range(3) for b in range(2)]
        self.assertEqual(sorted(lines[8:]), greetings)
