// The simulator must catch the faults that it is there to catch, and tests that need it come here.

#include <dlfcn.h>

#include "bk/plugin/device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

/// Runs `body` on 64 threads, with `out` pointing to 64 floats.
Tensor launch(const std::string& body) {
  const cuda::RawKernel kernel(Backend("cuda"), "__global__ void f(float* out) {" + body + "}",
                               "f");
  return kernel.launch({.block = {64}}, {cuda::Output{{64}, float32}})[0];
}

/// A fault spoils the device for good, so each of these runs in a new process.
class CudaSimulatorFaults : public testing::Test {
 protected:
  CudaSimulatorFaults() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void expect_fault(const std::string& body, const std::string& status) {
    const auto run = [&] {
      launch(body);
      synchronize(Backend("cuda"));
    };
    EXPECT_EXIT(_exit(throws<BackendError>(run, status) ? 0 : 1), testing::ExitedWithCode(0), "");
  }
};

TEST_F(CudaSimulatorFaults, WritesOutsideAnAllocation) {
  expect_fault("out[threadIdx.x + 1] = 1;", "cudaErrorIllegalAddress");
  expect_fault("out[-1] = 1;", "cudaErrorIllegalAddress");
}

TEST_F(CudaSimulatorFaults, AMisalignedAccess) {
  expect_fault("struct alignas(16) Four { float at[4]; }; *(Four*)(out + 1) = {};",
               "cudaErrorMisalignedAddress");
}

TEST_F(CudaSimulatorFaults, AShuffleThatALaneNeverJoins) {
  expect_fault("if (threadIdx.x != 5) __shfl_sync(~0U, 1, 0);", "cudaErrorLaunchFailure");
}

TEST_F(CudaSimulatorFaults, HostCodeThatReadsDeviceMemory) {
  const auto read = [] {
    return *static_cast<volatile char*>(open_device({.backend = "cuda"}).allocate(1));
  };
  EXPECT_DEATH(read(), "");
}

/// Each card that has a context, in a new process that has used `backend`.
void expect_contexts(const std::string& backend, const std::string& cards) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    const Backend gpu(backend, float32);
    sum(matmul(gpu.bk_ones({40, 40}), gpu.bk_ones({40, 40}))).item<float>();
    auto* state = reinterpret_cast<int (*)(int, unsigned*, int*)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDevicePrimaryCtxGetState"));
    std::string started;
    for (const int card : {0, 1}) {
      unsigned flags = 0;
      int active = 0;
      if (state(card, &flags, &active) == 0 && active != 0) started += std::to_string(card);
    }
    std::fprintf(stderr, "[%s]", started.c_str());
    _exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "\\[" + cards + "\\]");
}

TEST(CudaSimulator, OnlyTheChosenCardGetsAContext) {
  expect_contexts("cuda:1", "1");
  expect_contexts("auto", "0");
}

TEST(CudaSimulator, PoisonsNewMemory) {
  Device& device = open_device({.backend = "cuda"});
  void* memory = device.allocate(sizeof(double));
  double value = 0;
  device.copy_to_host(&value, memory, sizeof value);
  device.deallocate(memory, sizeof value);
  EXPECT_TRUE(std::isnan(value));
}

TEST(CudaSimulator, RunsNothingUntilTheHostWaits) {
  testing::internal::CaptureStdout();
  launch("if (threadIdx.x == 0) printf(\"kernel \");");
  std::printf("host ");
  synchronize(Backend("cuda"));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "host kernel ");
}

TEST(CudaSimulator, ShowsAMissingBarrier) {
  const auto total = [](const std::string& barrier) {
    return sum(launch("__shared__ float slots[64]; slots[threadIdx.x] = threadIdx.x;" + barrier +
                      "out[threadIdx.x] = slots[63 - threadIdx.x];"));
  };
  EXPECT_TRUE(holds(total("__syncthreads();"), {2016}));
  EXPECT_TRUE(holds(total(""), {nan}));
}

TEST(CudaSimulator, HasTwoDevicesThatKeepTheirOwnMemory) {
  const Backend first("cuda:0", float64), second("cuda:1", float64);
  const Tensor x = first.bk_ones({4, 4}) * 2, y = second.bk_ones({4, 4}) * 3;
  EXPECT_EQ(info(y.device()).id, "cuda:1");
  EXPECT_TRUE(holds(sum(matmul(x, x)), {256}));
  EXPECT_TRUE(holds(fft::fftn(matmul(y, second.bk_cast(x)))[0][0], {384}));
  EXPECT_ERROR(ValueError, x + y, "different devices");
  EXPECT_ERROR(BackendError, Backend("cuda:2"), "there is no device 2; it has 2");
}

}  // namespace
}  // namespace bk::test
