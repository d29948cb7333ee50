"""Runs programs on the simulator, and builds the kernels that they launch with the real NVRTC."""

import os
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import nvrtc
from harness import BK, BUILD, ProgramTest

CONFORM = [BK, "conform", "--backend", "cuda", "--filter"]
TESTS = BUILD / "bin/bk_tests"


class RecordingTest(ProgramTest):
    def build(self, *commands):
        """Every kernel that the commands launch."""
        environment = self.environment | {"BK_SIMULATOR_RECORD": str(self.folder)}

        def run(command):
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stdout[-2000:] + done.stderr)

        list(ThreadPoolExecutor(os.cpu_count()).map(run, commands))
        records = [file.read_text() for file in self.folder.glob("*.cu")]
        self.assertGreater(len(records), 0)
        with ProcessPoolExecutor() as pool:
            kernels = list(pool.map(nvrtc.build, records))
        for kernel in kernels:
            self.assertTrue(kernel.cubin.startswith(b"\x7fELF"), kernel.source + kernel.log)
            self.assertIn("for 'sm_90'", kernel.log)
        print(f"NVRTC built {len(kernels)} kernels")
        return kernels
