#include <numeric>

#include "tests/support.hpp"

namespace bk::test {
namespace {

TEST(CudaDevice, TransfersMoreThanItsStagingBuffersHold) {
  const Backend gpu("cuda");
  std::vector<std::int32_t> values(3500001);
  std::iota(values.begin(), values.end(), 1);
  const Tensor x = asarray(values, gpu);
  EXPECT_TRUE(x.to_vector<std::int32_t>() == values);
}

TEST(CudaDevice, KeepsEachOfManyUploadsThatNothingWaitsFor) {
  const Backend gpu("cuda");
  Tensors uploads;
  for (int number = 0; number < 40; ++number)
    uploads.push_back(asarray(std::vector(100003, number), gpu));
  for (int number = 0; number < 40; ++number)
    EXPECT_TRUE(uploads[number].to_vector<int>() == std::vector(100003, number));
}

TEST(CudaDevice, RecoversFromRunningOutOfMemory) {
  const Backend gpu("cuda", float32);
  const Tensor kept = gpu.bk_ones({1000}) + 1;
  // Asking for all of it gets as far as the driver.
  const auto all = static_cast<std::int64_t>(info(gpu).memory_bytes);
  for (const std::int64_t bytes : {all, 2 * all}) {
    EXPECT_ERROR(MemoryError, arange(bytes, int8, gpu), "cuda:0");
    EXPECT_TRUE(holds(sum(kept), {2000}));
  }
}

}  // namespace
}  // namespace bk::test
