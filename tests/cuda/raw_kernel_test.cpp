#include "tests/support.hpp"

namespace bk::test {
namespace {

using cuda::Output;
using cuda::RawKernel;

constexpr const char* source = R"(
__global__ void scale(const double* x, double* out, double factor, int shift) {
  out[threadIdx.x] = x[threadIdx.x] * factor + shift;
}

__global__ void locate(int* blocks, int* threads) {
  blocks[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = 100 * blockIdx.z + 10 * blockIdx.y + blockIdx.x;
  threads[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = 100 * threadIdx.z + 10 * threadIdx.y + threadIdx.x;
}
)";

class CudaRawKernel : public testing::Test {
 protected:
  const Backend gpu{"cuda", float64};
  const RawKernel scale{gpu, source, "scale"};
  const Tensor x = arange(6, float64, gpu);
  const Output out{{6}, float64};
};

TEST_F(CudaRawKernel, SeesViewsInRowMajorOrderAndRunsInTurnWithOps) {
  const Tensor view = matrix_transpose(reshape(x + 1, {2, 3}));
  EXPECT_TRUE(holds(-scale.launch({.block = {6}}, {view, out, 10.0, 1})[0],
                    {-11, -41, -21, -51, -31, -61}));
}

TEST_F(CudaRawKernel, LeavesZerosWhereItWritesNothing) {
  EXPECT_TRUE(holds(scale.launch({.block = {2}}, {x, out, 1.0, 5})[0], {5, 6, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(scale.launch({.grid = {0}}, {x, out, 1.0, 5})[0], {0, 0, 0, 0, 0, 0}));
}

TEST_F(CudaRawKernel, HasGridsAndBlocksOfThreeAxes) {
  const Tensors results = RawKernel(gpu, source, "locate")
                              .launch({.grid = {1, 2, 3}, .block = {3, 1, 2}},
                                      {Output{{6}, int32}, Output{{6}, int32}});
  EXPECT_TRUE(holds(results[0], {0, 10, 100, 110, 200, 210}));
  EXPECT_TRUE(holds(results[1], {0, 1, 2, 100, 101, 102}));
}

TEST_F(CudaRawKernel, FindsTheToolkitsHeaders) {
  const RawKernel kernel(gpu, R"(
    #include <library_types.h>
    __global__ void f(int* out) { *out = CUDA_C_32F; })",
                         "f");
  EXPECT_TRUE(holds(kernel.launch({}, {Output{{1}, int32}})[0], {4}));
}

TEST_F(CudaRawKernel, MayHaveMoreThan48KilobytesOfSharedMemory) {
  const RawKernel kernel(gpu, R"(
    __global__ void reverse(const double* x, double* out) {
      extern __shared__ double slots[];
      slots[1500 * threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      out[threadIdx.x] = slots[1500 * (5 - threadIdx.x)];
    })",
                         "reverse");
  EXPECT_TRUE(holds(kernel.launch({.block = {6}, .shared_bytes = 64 << 10}, {x, out})[0],
                    {5, 4, 3, 2, 1, 0}));
}

TEST_F(CudaRawKernel, GivesTheCompilersLog) {
  EXPECT_ERROR(ValueError, RawKernel(gpu, "__global__ void f() { misspelt = 1; }", "f"),
               "misspelt");
  EXPECT_ERROR(ValueError, RawKernel(gpu, source, "absent"), "\"absent\" does not compile");
}

TEST_F(CudaRawKernel, RefusesALaunchThatDoesNotFit) {
  EXPECT_ERROR(ValueError, scale.launch({}, {x, out}), "scale takes 4 arguments, not 2");
  EXPECT_ERROR(TypeError, scale.launch({}, {x, out, 1.0F, 5}),
               "argument 2 of scale has 4 bytes, and its parameter has 8");
  EXPECT_ERROR(ValueError, scale.launch({.block = {64, 32}}, {x, out, 1.0, 5}), "not 2048");
  EXPECT_ERROR(ValueError, scale.launch({.block = {0}}, {x, out, 1.0, 5}), "block (0, 1, 1)");
  EXPECT_ERROR(ValueError, scale.launch({.grid = {1, 65536}}, {x, out, 1.0, 5}),
               "grid (1, 65536, 1)");
  EXPECT_ERROR(ValueError, scale.launch({.shared_bytes = 1 << 20}, {x, out, 1.0, 5}),
               "shared memory");
  EXPECT_TRUE(holds(scale.launch({}, {x, out, 1.0, 5})[0][0], {5}));
}

TEST_F(CudaRawKernel, NeedsACudaDeviceAndConcreteTensorsOnIt) {
  const Backend host("reference", float64);
  EXPECT_ERROR(BackendError, RawKernel(host, source, "scale"), "reference:0 is not a CUDA device");
  EXPECT_ERROR(ValueError, scale.launch({}, {host.bk_ones({6}), out, 1.0, 5}), "different devices");
  const auto launch = [&](const Tensor& y) { return scale.launch({}, {y, out, 1.0, 5})[0]; };
  EXPECT_ERROR(TraceError, compile(launch)(x), "within a compiled function");
}

}  // namespace
}  // namespace bk::test
