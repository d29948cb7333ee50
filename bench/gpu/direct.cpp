// Copies, cuBLAS and cuFFT called directly, into memory that is kept. Each call is waited for.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cufftXt.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "bk/plugin/storage.hpp"
#include "jobs.hpp"
#include "measure.hpp"

namespace bk::bench {
namespace {

using benchmark::State;

void check(int status) {
  if (status != 0) throw std::runtime_error("a CUDA call gave status " + std::to_string(status));
}

/// A stream, and the arrays that its work uses.
class Workspace {
 public:
  Workspace() {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    check(cudaMemPoolCreate(&pool_, &properties));
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    for (void* array : arrays_) cudaFreeAsync(array, stream);
    cudaStreamSynchronize(stream);
    cudaMemPoolDestroy(pool_);
    cudaStreamDestroy(stream);
  }

  /// Random values, since a card's clock depends on the data.
  template <class T>
  void* sample(std::size_t count) {
    const std::size_t piece = std::min<std::size_t>(count, 1 << 20);
    void* host = nullptr;
    check(cudaHostAlloc(&host, piece * sizeof(T), cudaHostAllocDefault));
    std::generate_n(static_cast<T*>(host), piece,
                    [&] { return T(std::uniform_real_distribution<double>()(random_)); });
    check(cudaMallocFromPoolAsync(&arrays_.emplace_back(), count * sizeof(T), pool_, stream));
    for (std::size_t at = 0; at < count; at += piece)
      check(cudaMemcpyAsync(static_cast<T*>(arrays_.back()) + at, host,
                            std::min(piece, count - at) * sizeof(T), cudaMemcpyHostToDevice,
                            stream));
    check(cudaStreamSynchronize(stream));
    check(cudaFreeHost(host));
    return arrays_.back();
  }

  template <class Call>
  void time(State& state, Call call) const {
    measure(state, [&] {
      check(call());
      check(cudaStreamSynchronize(stream));
    });
  }

  cudaStream_t stream = nullptr;

 private:
  cudaMemPool_t pool_ = nullptr;
  std::vector<void*> arrays_;
  std::mt19937 random_{1};
};

/// Reads and writes `moved` floats in all, so that a ratio of times is one of bandwidths.
void copy(State& state, std::int64_t moved) {
  Workspace work;
  void *from = work.sample<float>(moved / 2), *to = work.sample<float>(moved / 2);
  work.time(state, [&] {
    return cudaMemcpyAsync(to, from, moved / 2 * sizeof(float), cudaMemcpyDeviceToDevice,
                           work.stream);
  });
}

template <class T, class Sum = T>
void product(State& state, std::int64_t n, cudaDataType type, cublasComputeType_t compute) {
  Workspace work;
  void *a = work.sample<T>(n * n), *b = work.sample<T>(n * n), *c = work.sample<T>(n * n);
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  check(cublasSetStream(handle, work.stream));
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  const Sum one = 1, zero = 0;
  work.time(state, [&] {
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, type, n, b, type, n,
                        &zero, c, type, n, compute, CUBLAS_GEMM_DEFAULT);
  });
  check(cublasDestroy(handle));
}

void transform(State& state, std::int64_t side, int rank) {
  Workspace work;
  void *in = work.sample<float>(2 * side * side), *out = work.sample<float>(2 * side * side);
  std::vector<long long> lengths(rank, side);
  cufftHandle plan = 0;
  std::size_t bytes = 0;
  check(cufftCreate(&plan));
  check(cufftXtMakePlanMany(plan, rank, lengths.data(), nullptr, 1, 0, CUDA_C_32F, nullptr, 1, 0,
                            CUDA_C_32F, rank == 1 ? side : 1, &bytes, CUDA_C_32F));
  check(cufftSetStream(plan, work.stream));
  work.time(state, [&] { return cufftXtExec(plan, in, out, CUFFT_FORWARD); });
  check(cufftDestroy(plan));
}

}  // namespace

void add_gpu_direct_benchmarks(std::int64_t side) {
  add_benchmark("add/copy", copy, 3 * side * side);
  for (const char* name : {"sum/copy", "sum_rows/copy", "sum_columns/copy"})
    add_benchmark(name, copy, side * side);
  add_benchmark("transpose/copy", copy, 2 * side * side);
  add_benchmark("hgemm/cuBLAS", product<plugin::Float16, float>, side / 2, CUDA_R_16F,
                CUBLAS_COMPUTE_32F);
  add_benchmark("sgemm/cuBLAS", product<float>, side / 2, CUDA_R_32F, CUBLAS_COMPUTE_32F);
  add_benchmark("dgemm/cuBLAS", product<double>, side / 2, CUDA_R_64F, CUBLAS_COMPUTE_64F);
  add_benchmark("fft_rows/cuFFT", transform, side, 1);
  add_benchmark("fft_2d/cuFFT", transform, side, 2);
}

}  // namespace bk::bench
