#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "bk/error.hpp"
#include "native/native_kernel.hpp"

namespace bk::test {
namespace {

std::ptrdiff_t memory_maps() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

std::string object_of(const std::string& body) {
  return cpu::jit().compile(
      "declare double @missing_function()\n"
      "define double @run(double %x) nounwind {\n" +
          body + "\n}",
      "");
}

double call(const std::shared_ptr<void>& code, double x) {
  return reinterpret_cast<double (*)(double)>(code.get())(x);
}

// Linux allows 65,530 maps.
TEST(CodeMemory, HoldsMoreKernelsThanAProcessMayHaveMaps) {
  const std::string adding = object_of("%y = fadd double %x, 0.5\n ret double %y");
  const std::string dividing = object_of("%y = frem double %x, 4.0\n ret double %y");
  std::vector<std::shared_ptr<void>> kernels;
  const std::ptrdiff_t before = memory_maps();
  while (kernels.size() < 70'000) kernels.push_back(cpu::jit().load(adding));
  // Freed code leaves no holes either, and other code takes its place.
  for (std::size_t i = 0; i < kernels.size(); i += 2) kernels[i] = nullptr;
  EXPECT_LT(memory_maps() - before, 200);
  for (std::size_t i = 0; i < kernels.size(); i += 70) kernels[i] = cpu::jit().load(dividing);
  for (std::size_t i = 0; i < kernels.size(); i += 35)
    ASSERT_EQ(call(kernels[i], 7), i % 2 == 0 ? 3 : 7.5) << i;
}

TEST(CodeMemory, AFailedLinkIsAnErrorAndPrintsNothing) {
  const std::string object = object_of("%y = call double @missing_function()\n ret double %y");
  testing::internal::CaptureStderr();
  try {
    cpu::jit().load(object);
    ADD_FAILURE() << "nothing is thrown";
  } catch (const BackendError& error) {
    EXPECT_NE(std::string(error.what()).find("missing_function"), std::string::npos);
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(call(cpu::jit().load(object_of("ret double %x")), 2), 2);
}

}  // namespace
}  // namespace bk::test
