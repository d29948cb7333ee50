"""bk model."""

import json
import math
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import DATA, ProgramTest, npy_bytes

SAMPLES = Path(__file__).parents[1] / "model/samples"
LAYER = SAMPLES / "layer"
INPUT = LAYER / "test_data_set_0/input_0.pb"
SUITE = Path(os.environ.get("BK_ONNX_SUITE", "/usr/share/libonnx-testdata/data"))
CONNX_OPS = """Abs Add And Asin Atan BatchNormalization Cast Clip Concat Conv Cos Cosh Div Equal Exp
    Gather Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual Identity LeakyRelu Less
    LessOrEqual Log MatMul MaxPool Mul NonZero Not Or Relu Reshape Resize Shape Sigmoid Sign Sin
    Sinh Slice Softplus Split Squeeze Sub Tan Tanh Tile Transpose Xor"""
# The cases of ONNX 1.17 and 1.20 whose stored results are not ours.
DISPUTED = re.compile(
    r"""test_(
    # The reference of onnx 1.24 gives our result.
    attention_(3d_with_past_and_present|4d_with)_qk_matmul_(bias|softcap)
    | attention_4d_with_past_and_present_qk_matmul_bias(_[34]d_mask(_causal)?)?
    | cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?
    | l2normalization_axis_0
    | maxunpool_export_with_output_shape
    | qlinearmatmul_[23]D_int8_float(16|32)
    | resize_downsample_scales_(cubic|linear)_align_corners
    # onnxruntime gives our result.
    | averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True
    # The definition of Cast makes an infinity NaN before opset 24, as we do.
    | cast(like)?_FLOAT(16)?_to_FLOAT8E(4M3|5M2)FNUZ(_expanded)?
    # They expect a rounding error of 2e-7 where we have 0.
    | dft_inverse(_opset19)?)""",
    re.VERBOSE,
)
# How many pass, by the number of cases: versions 1.12, 1.17 and 1.20.
PASSING = {932: 871, 1288: 1170, 1653: 1518}


class Commands(ProgramTest):
    def test_info(self):
        self.assertRegex(self.bk("model", "info", LAYER), r"input 0 +x +float32\[\?, 3\]")
        outputs = self.json("model", "info", LAYER / "model.onnx")["outputs"]
        self.assertEqual(outputs, [{"name": "y", "dtype": "float32", "shape": [None, 2]}])

    def test_run_takes_any_format_of_tensor(self):
        for file in (INPUT, SAMPLES / "layer_connx/test_data_set_0/input_0.data"):
            self.bk("model", "run", LAYER, file, "--out", "new/folder")
            header, values = self.read_npy("new/folder/output_0.npy")
            self.assertEqual(header["shape"], (1, 2))
            self.assertAlmostEqual(values[1], math.tanh(-2.75), delta=1e-6)
        self.assertIn("0.905148", self.bk("model", "run", LAYER, INPUT))

    def test_run_repeats_its_draws_for_a_seed(self):
        def draws(seed):
            self.bk("model", "run", SAMPLES / "noise.onnx", "--seed", seed, "--out", "out")
            return self.read_npy("out/output_0.npy")[1]

        self.assertEqual(draws("1"), draws("1"))
        self.assertNotEqual(draws("1"), draws("2"))

    def test_run_refuses_what_does_not_fit(self):
        (self.folder / "x.npy").write_bytes(npy_bytes([1, 2, 3], (1, 3)))
        self.assert_refused("not float64[1, 3]", "model", "run", LAYER, "x.npy", "--out", "out")
        self.assert_refused("lacks: MaxRoiPool", "model", "run", SAMPLES / "lacking.onnx", INPUT)
        self.assert_refused("there is no model.onnx", "model", "test", ".")
        self.assertFalse((self.folder / "out").exists())

    def test_each_verdict_is_counted(self):
        for name in ("right", "wrong", "lacking", "no data"):
            shutil.copytree(LAYER, self.folder / name)
        shutil.copy(SAMPLES / "lacking.onnx", self.folder / "lacking/model.onnx")
        shutil.rmtree(self.folder / "no data/test_data_set_0")
        expected = self.folder / "wrong/test_data_set_0/output_0.pb"
        expected.write_bytes(expected.read_bytes()[:-4] + bytes(4))
        process = self.start("model", "test", ".")
        output, _ = process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertIn("output 0: 1 of 2 elements differ; the worst, at [0, 1]", output)
        self.assertTrue(output.endswith("\n1 passed, 2 failed, 1 skipped\n"), output)
        self.assertEqual(self.json("model", "test", "wrong", "--atol", "1")["passed"], 1)

    @unittest.skipUnless(DATA, "BK_TEST_DATA is not set")
    def test_trained_models(self):
        self.assertEqual(self.json("model", "test", DATA / "models")["passed"], 3)


@unittest.skipUnless(SUITE.is_dir(), "libonnx-testdata is not installed")
class OnnxSuite(ProgramTest):
    def test_node_cases(self):
        output, errors = self.start("model", "test", SUITE / "node", "--json").communicate()
        self.assertEqual(errors, "")
        report = json.loads(output)
        cases = report["cases"]
        failed = [Path(case["folder"]).name for case in cases if case["status"] == "failed"]
        if len(cases) > min(PASSING):
            failed = [name for name in failed if not DISPUTED.fullmatch(name)]
        self.assertEqual(failed, [])
        self.assertGreaterEqual(report["passed"], PASSING.get(len(cases), min(PASSING.values())))
        for case in cases:
            if case["status"] == "skipped":
                self.assertFalse(
                    set(case["reason"].replace(",", "").split()) & set(CONNX_OPS.split())
                )

    def test_pytorch_cases(self):
        folders = SUITE / "pytorch-converted", SUITE / "pytorch-operator"
        self.assertEqual(self.json("model", "test", *folders)["passed"], 117)
