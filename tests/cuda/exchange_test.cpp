// DLPack with another library on the same card, which has its own memory and streams.

#include <cuda_runtime_api.h>
#include <dlpack/dlpack.h>

#include <cstring>

#include "bk/dlpack.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

class CudaExchange : public testing::Test {
 protected:
  static constexpr std::size_t bytes = 64 * sizeof(float);

  void SetUp() override {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    ASSERT_EQ(cudaMemPoolCreate(&pool, &properties), cudaSuccess);
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    ASSERT_EQ(cudaMallocFromPoolAsync(&memory, bytes, pool, stream), cudaSuccess);
    ASSERT_EQ(cudaHostAlloc(reinterpret_cast<void**>(&host), bytes, 0), cudaSuccess);
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    for (int i = 0; i < 64; ++i) host[i] = static_cast<float>(i);
  }

  void TearDown() override {
    cudaFreeAsync(memory, stream);
    cudaStreamDestroy(stream);
    cudaFreeHost(host);
    cudaMemPoolDestroy(pool);
  }

  /// Queues a copy of 0, 1, 2... to the other library's memory, on the default stream.
  void produce() const {
    ASSERT_EQ(cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, cudaStreamLegacy),
              cudaSuccess);
  }

  Tensor borrow(void* data, DLDeviceType place, DLDataType type, std::int64_t count) {
    length = count;
    managed = {{data, {place, 0}, 1, type, &length, nullptr, 0},
               &returned,
               [](DLManagedTensor* self) { *static_cast<bool*>(self->manager_ctx) = true; }};
    return from_dlpack(&managed, gpu);
  }

  Tensor take_out_of_range() const {
    return take(arange(3, float32, gpu), asarray(std::vector{1, 99}, gpu));
  }

  static constexpr DLDataType floats{kDLFloat, 32, 1};
  const Backend gpu{"cuda", float32};
  cudaMemPool_t pool = nullptr;
  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  float* host = nullptr;
  std::int64_t length = 0;
  DLManagedTensor managed{{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0}, nullptr, nullptr};
  bool returned = false;
};

TEST_F(CudaExchange, AnUploadNeitherWaitsNorLosesAPendingError) {
  const Tensor wrong = take_out_of_range();
  const Tensor uploaded = borrow(host, kDLCPU, floats, 2);
  EXPECT_TRUE(returned);
  std::array<std::uint8_t, 3> loose_bools{0, 1, 7};
  const Tensor bools = borrow(loose_bools.data(), kDLCPU, {6, 8, 1}, 3);
  EXPECT_ERROR(IndexError, (wrong + uploaded).to_vector<float>(), "99");
  EXPECT_TRUE(holds(sum(bools), {2}));
}

TEST_F(CudaExchange, GivingMemoryBackKeepsAPendingError) {
  produce();
  Tensor borrowed = borrow(memory, kDLCUDA, floats, 2);
  const Tensor wrong = take_out_of_range() + borrowed;
  borrowed = {};
  EXPECT_TRUE(returned);
  EXPECT_ERROR(IndexError, wrong.to_vector<float>(), "99");
  EXPECT_NO_THROW(synchronize(gpu));
}

TEST_F(CudaExchange, AnImportComesAfterTheWorkOnTheDefaultStream) {
  produce();
  EXPECT_TRUE(holds(sum(borrow(memory, kDLCUDA, floats, 64)), {2016}));
}

TEST_F(CudaExchange, ExportedMemoryOutlastsTheConsumersQueuedWork) {
  DLManagedTensor* lent = to_dlpack(arange(64, float32, gpu) + 100);
  ASSERT_EQ(cudaMemcpyAsync(host, lent->dl_tensor.data, bytes, cudaMemcpyDeviceToHost, stream),
            cudaSuccess);
  lent->deleter(lent);
  EXPECT_TRUE(holds(max(-arange(64, float32, gpu)), {0}));
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(host[0], 100);
  EXPECT_EQ(host[63], 163);
}

TEST_F(CudaExchange, ComplexDataThatIsAlignedOnlyAsItsPartsAreWorks) {
  produce();
  ASSERT_EQ(cudaStreamSynchronize(cudaStreamLegacy), cudaSuccess);
  const Tensor z =
      reshape(borrow(static_cast<float*>(memory) + 1, kDLCUDA, {kDLComplex, 64, 1}, 4), {2, 2});
  EXPECT_TRUE(holds(matmul(z, z), {{-12, 42}, {-16, 62}, {-20, 98}, {-24, 150}}));
  EXPECT_TRUE(holds(cumulative_prod(z, 1), {{1, 2}, {-5, 10}, {5, 6}, {-13, 82}}));
}

}  // namespace
}  // namespace bk::test
