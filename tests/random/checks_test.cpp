#include "tests/random/checks.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "src/conformance/forwarding_device.hpp"

namespace bk::test::random {
namespace {

class SortsBackwards : public conformance::ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  Prepared prepare_sort(const plugin::Sort& work) override {
    return ForwardingDevice::prepare_sort({work.dtype, work.rows, work.length, !work.descending});
  }
};

TEST(RandomProgramChecks, FindAFaultAndShrinkItsProgram) {
  // The library keeps the eager kernels of a device for good.
  static Device& faulty = *new SortsBackwards(open_device({.backend = "reference"}));
  const auto fails = [](const Program& program) { return !check(program, faulty).fault.empty(); };
  std::uint64_t seed = 0;
  while (Program(seed).instructions.size() < 10 || !fails(Program(seed))) ASSERT_LT(++seed, 1000);

  const Program small = shrink(Program(seed), fails);
  EXPECT_TRUE(fails(small));
  EXPECT_LE(std::ranges::count(small.instructions, false, &Instruction::skipped), 2);
  EXPECT_NE(to_string(small).find("sort"), std::string::npos) << to_string(small);
}

}  // namespace
}  // namespace bk::test::random
