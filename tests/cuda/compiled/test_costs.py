"""What the PTX of large work shows of its speed."""

import re

from recording import CONFORM, TESTS, RecordingTest

REGISTER = re.compile(r"%[a-z]+\d+")
LOAD = re.compile(r"\s*ld\.global(?:\.nc)?(?:\.v(\d))?\.[a-z](\d+)\s+([^\[]*)")


def bytes_in_flight(ptx):
    """The most that a thread has asked of global memory before it needs any, or branches."""
    most, asked, awaited = 0, 0, set()
    for line in ptx.splitlines():
        if line.startswith("$L") or "bra" in line or awaited & set(REGISTER.findall(line)):
            asked, awaited = 0, set()
        if load := LOAD.match(line):
            asked += int(load[1] or 1) * int(load[2]) // 8
            awaited |= set(REGISTER.findall(load[3]))
            most = max(most, asked)
    return most


class Costs(RecordingTest):
    def large_work(self, *tests):
        return self.build(*([TESTS, f"--gtest_filter=Cuda{test}*"] for test in tests))

    def having(self, pattern, kernels):
        chosen = [kernel for kernel in kernels if re.search(pattern, kernel.source)]
        self.assertGreater(len(chosen), 0, pattern)
        return chosen

    def assert_packed_loads(self, kernels):
        for kernel in self.having(r"Pack<f32, 4> pack\w+ = ", kernels):
            self.assertRegex(kernel.ptx, r"ld\.global(\.nc)?\.(v4\.[fub]32|v2\.[ub]64)")
            self.assertIn("Offset = i32", kernel.source)

    def assert_loads_in_flight(self, kernels):
        """Each unrolled loop starts the first load of all its steps before it waits for one."""
        for kernel in self.having("fetched", kernels):
            self.assertEqual(kernel.figure("bytes stack frame"), 0, kernel.source)
            bits, width, steps = re.search(
                r"\D(\d+)(?:, (\d+)>)? fetched\w+\[(\d+)\]", kernel.source
            ).groups()
            wanted = int(bits) // 8 * int(width or 1) * int(steps)
            self.assertGreaterEqual(bytes_in_flight(kernel.ptx), wanted, kernel.source)

    def test_elementwise_work(self):
        kernels = self.build(
            [*CONFORM, "add/float32/large"], [TESTS, "--gtest_filter=CudaLargeWork.Packs*"]
        )
        self.assert_packed_loads(kernels)
        self.assert_loads_in_flight(kernels)

    def test_reductions(self):
        kernels = self.large_work("LargeWork.Reductions", "Launches.OneForSibling")
        self.assert_packed_loads(kernels)
        self.assert_loads_in_flight(kernels)
        for kernel in self.having("LongSum<f32>", kernels):
            self.assertNotIn(".f64", kernel.ptx, kernel.source)
        # Sibling passes are one entry, in which the last block merges the others' partial sums.
        for kernel in self.having("namespace pass2", kernels):
            self.assertEqual(kernel.ptx.count(".entry"), 1)
            self.assertRegex(kernel.ptx, r"(?s)membar\.gl.*atom\.global\.inc.*membar\.gl")

    def test_scans_scatters_and_sparse_products_of_float32_use_no_float64(self):
        kernels = self.large_work("LargeWork.Scans", "LargeWork.AFewLong")
        for name in ("scan_chunks<LongSum<f32>", "sum_pieces<f32", "sum_segments<f32"):
            for kernel in self.having(name, kernels):
                self.assertNotIn(".f64", kernel.ptx, kernel.source)

    def test_transposes_turn_in_shared_memory(self):
        kernels = self.having(r"\[32\]\[33\]", self.large_work("LargeWork.Transposes"))
        self.assert_loads_in_flight(kernels)
        for kernel in kernels:
            self.assertRegex(
                kernel.ptx, r"(?s)ld\.global.*st\.shared.*bar\.sync.*ld\.shared.*st\.global"
            )
