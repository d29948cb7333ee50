import shutil
import subprocess
import unittest

from harness import BUILD, ProgramTest

MODULE = BUILD / "lib/libbk_llvm.so"
FRAME = ["radar", "--size=33x20", "--time=3.21", "--out=frame.npy"]


@unittest.skipUnless(MODULE.exists(), "this build has no native code")
class NativeCode(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment["BK_CACHE_DIR"] = str(self.folder / "code")

    def entries(self):
        return {
            path: path.stat().st_ino for path in self.folder.glob("code/**/*") if path.is_file()
        }

    def frame(self):
        self.bk(*FRAME)
        return self.read_npy("frame.npy")[1]

    def loads_llvm(self, *arguments):
        self.environment["LD_DEBUG"] = "files"
        process = self.start(*arguments)
        del self.environment["LD_DEBUG"]
        return MODULE.name in process.communicate()[1]

    def test_a_second_run_compiles_nothing(self):
        first, entries = self.frame(), self.entries()
        self.assertTrue(entries)
        self.assertEqual((self.frame(), self.entries()), (first, entries))

    def test_damaged_entries_are_made_again(self):
        first = self.frame()
        for path in self.entries():
            path.write_bytes(path.read_bytes()[:-200] + bytes(200))
        self.assertEqual(self.frame(), first)

    def test_only_compiled_work_loads_llvm(self):
        self.assertTrue(self.loads_llvm(*FRAME))
        self.assertFalse(self.loads_llvm("devices"))
        self.assertFalse(self.loads_llvm("matrix", "--backend=cpu"))

    def test_the_setting_chooses_tiles(self):
        self.assertIn("native code", self.bk("devices"))
        native = self.frame()
        self.environment["BK_NATIVE_CODE"] = "false"
        self.assertIn("tiles", self.bk("devices"))
        self.assertFalse(self.loads_llvm(*FRAME))
        self.assertLess(max(abs(a - b) for a, b in zip(native, self.frame(), strict=True)), 1e-12)

    def test_without_the_module_tiles_serve(self):
        backend = MODULE.with_name("libbk_backend_cpu.so")
        shutil.copy(backend, self.folder / "libbk_backend_alone.so")
        self.environment |= {"BK_PLUGIN_PATH": str(self.folder), "BK_BACKEND": "alone"}
        self.assertIn("tiles", self.bk("devices"))
        self.frame()
        self.assertFalse(self.entries())

    def test_the_module_exports_one_symbol(self):
        command = ["nm", "--dynamic", "--defined-only", "--just-symbols", MODULE]
        self.assertEqual(subprocess.check_output(command, text=True).split(), ["bk_llvm_jit"])
