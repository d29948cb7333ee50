// What the compile report says of how each launch runs.

#include <algorithm>

#include <sstream>

#include "src/conformance/forwarding_device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using Lines = std::vector<std::string>;

class KernelsOnlyDevice final : public conformance::ForwardingDevice {
 public:
  KernelsOnlyDevice()
      : ForwardingDevice(open_device({.backend = "reference"}), {.id = "plain:0"}) {}

  Prepared prepare_work(const plugin::AnyWork& /*work*/) override { return nullptr; }
};

TEST(Report, NamesTheCallsThatADeviceDeclines) {
  static auto& device = *new KernelsOnlyDevice;
  const CompileReport report =
      compile(OF_X(cumulative_sum(matmul(x, x), 0))).report(ones({40, 40}, float32, device));
  EXPECT_EQ(report.executors, (Lines{"plain:0", "the host"}));
  EXPECT_EQ(report.fallbacks,
            (Lines{"matmul runs as kernels, since plain:0 declines this matrix product",
                   "launch 1 runs on the host, since plain:0 declines this scan"}));
  std::ostringstream printed;
  printed << report;
  EXPECT_NE(printed.str().find("fallback: " + report.fallbacks[1]), std::string::npos);
}

class CpuReport : public testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(tuned_backends(), "cpu") == 0) GTEST_SKIP() << "cpu is not built";
  }

  static Device& cpu(bool native) { return open_device({.backend = "cpu", .native_code = native}); }
};

TEST_F(CpuReport, SaysWhyTilesRunAKernel) {
  if (!info(cpu(true)).capability.ends_with("native code")) GTEST_SKIP() << "LLVM is not built";
  const Tensor table = ones({64, 64}, float32, cpu(true));
  const CompileReport native = compile(OF_X(x * x + 1)).report(table);
  EXPECT_EQ(native.executors, Lines{"native code"});
  EXPECT_EQ(native.fallbacks, Lines{});

  const CompileReport tiles = compile(OF_X(atan(x))).report(ones({512, 512}, float32, cpu(true)));
  EXPECT_EQ(tiles.executors, Lines{"tiles"});
  EXPECT_EQ(tiles.fallbacks, Lines{"launch 0 runs on tiles, since most of its time goes to "
                                   "functions that native code would only call"});
}

TEST_F(CpuReport, TilesThatTheUserChoseAreNoFallback) {
  const CompileReport report = compile(OF_X(x + x)).report(ones({64}, float32, cpu(false)));
  EXPECT_EQ(report.executors, Lines{"tiles"});
  EXPECT_EQ(report.fallbacks, Lines{});
}

}  // namespace
}  // namespace bk::test
