"""Kernels must build for sm_90 with the real NVRTC. The simulator records which there are.

BK_ALL_KERNELS=1 takes those of every test, in place of a fixed sample.
"""

import os

import nvrtc
from harness import BK
from recording import CONFORM, TESTS, RecordingTest


class Kernels(RecordingTest):
    def test_those_of_the_conformance_cases(self):
        if os.environ.get("BK_ALL_KERNELS"):
            self.build(
                [*CONFORM, "[a-c]*"],
                [*CONFORM, "[!a-c]*"],
                [TESTS, "--gtest_filter=*cuda*:CudaLa*-Conformance*:Huge*"],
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
