// OpenBLAS and FFTW called directly, into memory that is kept.

#include <cblas.h>
#include <fftw3.h>
#include <omp.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "measure.hpp"

namespace bk::bench {
namespace {

template <class T>
void fill(T* values, std::size_t count) {
  std::mt19937 random(1);
  std::generate_n(values, count, [&] { return std::uniform_real_distribution<T>()(random); });
}

template <class T, auto gemm>
void product(benchmark::State& state) {
  constexpr int n = 2048;
  std::vector<T> a(std::size_t{n} * n);
  fill(a.data(), a.size());
  const std::vector<T> b = a;
  std::vector<T> c(a.size());
  measure(state, [&] {
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n, 0,
         c.data(), n);
  });
}

void transform(benchmark::State& state, const std::vector<int>& shape, int threads) {
  const std::size_t count =
      std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
  using Array = std::unique_ptr<fftwf_complex, void (*)(void*)>;
  const Array input(fftwf_alloc_complex(count), fftwf_free);
  const Array output(fftwf_alloc_complex(count), fftwf_free);
  fftwf_init_threads();
  fftwf_plan_with_nthreads(threads);
  const std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan)> plan(
      fftwf_plan_dft(static_cast<int>(shape.size()), shape.data(), input.get(), output.get(),
                     FFTW_FORWARD, FFTW_MEASURE),
      fftwf_destroy_plan);
  fill(*input, 2 * count);
  measure(state, [&] { fftwf_execute(plan.get()); });
}

}  // namespace

void add_direct_benchmarks() {
  add_benchmark("sgemm_2048/OpenBLAS", product<float, cblas_sgemm>);
  add_benchmark("dgemm_2048/OpenBLAS", product<double, cblas_dgemm>);
  add_benchmark("fft_4096/FFTW", transform, std::vector{4096}, 1);
  add_benchmark("fft_512x512/FFTW", transform, std::vector{512, 512}, omp_get_max_threads());
  add_benchmark("fft_1048576/FFTW", transform, std::vector{1 << 20}, omp_get_max_threads());
}

}  // namespace bk::bench
