import gzip
import shlex
import shutil
from xml.etree import ElementTree

from harness import BUILD, SAMPLES, ProgramTest

LAPLACIAN = SAMPLES / "laplacian.mtx"


class EveryCommand(ProgramTest):
    def test_help_lists_the_common_options(self):
        for command in ("devices", "radar", "matrix", "conform"):
            text = self.bk(command, "--help")
            for option in ("--backend", "--precision", "--threads", "--json"):
                self.assertIn(option, text)

    def test_bad_settings_get_one_line(self):
        for command in ("devices", "radar", "matrix", "conform"):
            self.assert_refused('backend "tpu" is unknown', command, "--backend", "tpu")
            self.assert_refused("--precision", command, "--precision", "half")
        self.assert_refused("--colour", "radar", "--colour")
        (self.folder / "bk.toml").write_text("threads = 2\nbackend = [")
        self.environment["BK_CONFIG"] = "bk.toml"
        self.assert_refused("bk.toml:2:", "devices")

    def test_devices_says_why_a_backend_cannot_start(self):
        (self.folder / "libbk_backend_broken.so").write_text("no library")
        self.environment["BK_PLUGIN_PATH"] = str(self.folder)
        backends = {entry["name"]: entry for entry in self.json("devices")["backends"]}
        self.assertIn("libbk_backend_broken.so", backends["broken"]["problem"])
        self.assertGreater(backends["cpu"]["devices"][0]["memory_bytes"], 2**28)
        self.assertRegex(self.bk("devices"), r"broken +cannot start: ")


class Matrix(ProgramTest):
    def test_each_job_is_timed_on_each_backend(self):
        timings = self.json("matrix", "--size", "5x3", "--precision", "float64")["timings"]
        found = {(t["job"], t["backend"]) for t in timings if t["seconds"] > 0}
        for job in ("double", "add in place", "product"):
            self.assertLessEqual({(job, "cpu:0"), (job, "reference:0"), (job, "host loop")}, found)

    def test_the_chart_keeps_a_backends_name_as_text(self):
        shutil.copy(BUILD / "examples/libbk_backend_array.so", self.folder / "libbk_backend_<a&.so")
        self.environment["BK_PLUGIN_PATH"] = str(self.folder)
        self.bk("matrix", "--size", "4", "--backend", "<a&", "--plot", "m.svg")
        texts = [element.text for element in ElementTree.parse(self.folder / "m.svg").iter()]
        self.assertEqual(texts.count("<a&:0"), 3)

    def test_a_size_beyond_memory_is_refused(self):
        self.assert_refused("out of memory", "matrix", "--size", "3000000")

    def test_sparse_times_dense(self):
        self.bk("matrix", LAPLACIAN, SAMPLES / "column.mtx", "--op", "matmul", "--out", "c.npy")
        self.assertEqual(self.read_npy("c.npy")[1], [-8, 1, -81, 1.5, 240, -5])

    def test_a_gzipped_matrix_is_read_only_if_it_is_whole(self):
        packed = gzip.compress(LAPLACIAN.read_bytes())
        command = ("matrix", "a.mtx.gz", SAMPLES / "column.mtx", "--op", "matmul", "--out", "c.npy")
        (self.folder / "a.mtx.gz").write_bytes(packed)
        self.bk(*command)
        self.assertEqual(self.read_npy("c.npy")[1], [-8, 1, -81, 1.5, 240, -5])
        for message, content in {
            "cannot unpack a.mtx.gz: unexpected end of file": packed[:-4],
            "cannot unpack a.mtx.gz: incorrect data check": packed[:-8] + bytes(4) + packed[-4:],
            "more than the limit of 1073741824 bytes": packed + gzip.compress(b" " * 2**20) * 1024,
        }.items():
            (self.folder / "a.mtx.gz").write_bytes(content)
            self.assert_refused(message, *command)

    def test_dense_times_sparse(self):
        self.bk("matrix", SAMPLES / "matrix.npy", LAPLACIAN, "--op", "matmul", "--out", "c.npy")
        self.assertEqual(self.read_npy("c.npy")[1], [0, 0, 5.5, 3, 0, 10])

    def test_two_sparse_matrices_give_a_sparse_one(self):
        self.assertTrue(self.json("matrix", LAPLACIAN, LAPLACIAN, "--op", "add")["sparse"])
        self.bk("matrix", LAPLACIAN, LAPLACIAN, "--op", "matmul", "--out", "c.mtx")
        lines = (self.folder / "c.mtx").read_text().splitlines()
        self.assertEqual(lines[1:5], ["3 3 9", "1 1 5", "1 2 -4", "1 3 1"])

    def test_archive_members_are_named(self):
        stored = SAMPLES / "stored.npz"
        self.assert_refused("2 arrays: a, b. Name one", "matrix", stored, stored, "--op", "add")
        self.bk("matrix", f"{stored}:a", LAPLACIAN, "--op", "add", "--out", "c.npz")
        text = self.bk("matrix", "c.npz", SAMPLES / "mixed.npz", "--op", "matmul")
        self.assertIn("[4. 5. 9.]", text)

    def test_mismatched_files_leave_the_old_result(self):
        (self.folder / "c.npy").write_text("good")
        files = [LAPLACIAN, SAMPLES / "matrix.npy", "--op", "matmul", "--out", "c.npy"]
        self.assert_refused("sparse float64[3, 3] @ float32[2, 3]", "matrix", *files)
        self.assertEqual((self.folder / "c.npy").read_text(), "good")


class Conform(ProgramTest):
    def test_reports_agree(self):
        report = self.json("conform", "--filter", "bk_re[al]*/float32/odd", "--junit", "r.xml")
        self.assertEqual([op["op"] for op in report["ops"]], ["bk_real", "bk_relu"])
        self.assertEqual((report["passed"], report["failed"]), (2, 0))
        suite = ElementTree.parse(self.folder / "r.xml").getroot()
        self.assertEqual([case.get("name") for case in suite], ["bk_real", "bk_relu"])

    def test_a_default_is_not_counted_as_a_pass(self):
        self.environment["BK_PLUGIN_PATH"] = str(BUILD / "examples")
        text = self.bk("conform", "--backend", "array", "--filter", "bk_fft/*/odd")
        self.assertIn("served by a default: through the host", text)
        self.assertIn("0 passed, 1 served by a default, 0 failed", text)

    def test_a_failure_prints_the_command_that_repeats_it(self):
        self.environment["BK_PLUGIN_PATH"] = str(BUILD / "tests")
        process = self.start("conform", "--backend", "idle", "--filter", "exp", "--junit", "r.xml")
        output, errors = process.communicate()
        self.assertEqual((process.returncode, len(errors.splitlines())), (1, 1))
        self.assertIsNotNone(ElementTree.parse(self.folder / "r.xml").find("testcase/failure"))

        message, command = output.split("\n\n")[1].splitlines()
        again = self.start(*shlex.split(command)[1:]).communicate()[0]
        self.assertIn(message, again)
        self.assertIn("FAILED 1 of 1", again)

    def test_a_module_of_another_contract_version_is_refused(self):
        self.environment["BK_PLUGIN_PATH"] = str(BUILD / "tests")
        self.assert_refused("built for contract version", "conform", "--backend", "future")

    def test_a_filter_that_matches_nothing_is_refused(self):
        self.assert_refused("matches no op", "conform", "--filter", "summ")
