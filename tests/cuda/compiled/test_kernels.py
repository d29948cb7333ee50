"""Kernels must build for sm_90 with the real NVRTC. The simulator records which there are.

BK_ALL_KERNELS=1 takes those of every test, in place of a fixed sample.
"""

import os
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import nvrtc
from harness import BK, BUILD, ProgramTest

CONFORM = [BK, "conform", "--backend", "cuda", "--filter"]
TESTS = BUILD / "bin/bk_tests"


class Kernels(ProgramTest):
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

    def test_those_of_the_conformance_cases(self):
        if os.environ.get("BK_ALL_KERNELS"):
            self.build(
                [*CONFORM, "[a-c]*"],
                [*CONFORM, "[!a-c]*"],
                [TESTS, "--gtest_filter=*cuda*:CudaLargeWork*-Conformance*:Huge*"],
            )
        else:
            # Each op in one dtype, and a few in those that have code of their own.
            self.build(
                [*CONFORM, "[!b]*/float32/special"],
                [*CONFORM, "[aps]*/int64/special"],
                [*CONFORM, "[cm][uoa]*/complex64/odd"],
                [*CONFORM, "sum/*/odd"],
            )

    def test_those_of_the_workloads_spill_no_registers(self):
        jobs = [
            ["radar", "--frames", "1"],
            ["radar", "--frames", "1", "--size", "256", "--array", "64"],
            ["matrix"],
            ["matrix", "--size", "200"],
        ]
        commands = [
            [BK, *job, "--backend", "cuda", "--precision", precision]
            for job in jobs
            for precision in ("float32", "float64")
        ]
        for kernel in self.build(*commands):
            self.assertEqual(kernel.figure("bytes spill stores"), 0, kernel.source)

    def test_a_raw_kernel_may_use_half_precision_and_libcudacxx(self):
        kernels = self.build([TESTS, "--gtest_filter=CudaRawKernel.FindsTheToolkitsHeaders"])
        (recorded,) = (each.source for each in kernels if "library_types.h" in each.source)
        source = """
            #include <cuda_bf16.h>
            #include <cuda_fp16.h>
            #include <cuda/std/type_traits>
            __global__ void f(__half* x, __nv_bfloat16* y) {
              static_assert(cuda::std::is_class_v<__half>);
              *y = __float2bfloat16(__half2float(__hadd(x[0], x[1])));
            }"""
        kernel = nvrtc.build("\n".join([*recorded.splitlines()[:2], source]))
        self.assertIn("add.f16", kernel.ptx, kernel.log)

    def assert_packed_loads(self, command):
        packed = [kernel for kernel in self.build(command) if "Pack<f32, 4>" in kernel.source]
        self.assertGreater(len(packed), 0)
        for kernel in packed:
            self.assertRegex(kernel.ptx, r"ld\.global(\.nc)?\.(v4\.[fub]32|v2\.[ub]64)")
            self.assertIn("Offset = i32", kernel.source)

    def test_a_large_addition_has_32_bit_indices_and_16_byte_loads(self):
        self.assert_packed_loads([*CONFORM, "add/float32/large"])

    def test_large_reductions_have_them_too(self):
        self.assert_packed_loads([TESTS, "--gtest_filter=CudaLargeWork.Reductions*"])
