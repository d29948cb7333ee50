// OpenBLAS and FFTW called directly, into memory that is kept unless the name says otherwise.

#include <cblas.h>
#include <fftw3.h>
#include <omp.h>

#include <memory>
#include <vector>

#include "exchange.hpp"
#include "measure.hpp"

namespace bk::bench {
namespace {

template <class T, auto gemm>
void product_of(benchmark::State& state) {
  const auto n = static_cast<int>(operand("a").shape(0));
  const std::vector<T> a = operand("a").to_vector<T>(), b = operand("b").to_vector<T>();
  std::vector<T> c(a.size());
  measure(state, [&] {
    gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data(), n, b.data(), n, 0,
         c.data(), n);
  });
  hand_back({asarray(c, cpu())});
}

void product(benchmark::State& state) {
  operand("a").dtype() == float32 ? product_of<float, cblas_sgemm>(state)
                                  : product_of<double, cblas_dgemm>(state);
}

void transform(benchmark::State& state, bool threaded, bool allocates) {
  const Tensor& a = operand("a");
  const std::vector<int> shape(a.shape().begin(), a.shape().end());
  using Array = std::unique_ptr<fftwf_complex, void (*)(void*)>;
  const std::int64_t points = a.size();
  const Array input(fftwf_alloc_complex(points), fftwf_free);
  Array output(fftwf_alloc_complex(points), fftwf_free);
  const auto elements = [&](const Array& array) {
    return std::span(reinterpret_cast<std::complex<float>*>(array.get()), a.size());
  };
  fftwf_init_threads();
  fftwf_plan_with_nthreads(threaded ? omp_get_max_threads() : 1);
  const std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan)> plan(
      fftwf_plan_dft(a.ndim(), shape.data(), input.get(), output.get(), FFTW_FORWARD, FFTW_MEASURE),
      fftwf_destroy_plan);
  a.copy_bytes_to(std::as_writable_bytes(elements(input)));
  if (allocates) {
    measure(state, [&] {
      output.reset(fftwf_alloc_complex(points));
      fftwf_execute_dft(plan.get(), input.get(), output.get());
    });
  } else {
    measure(state, [&] { fftwf_execute(plan.get()); });
  }
  hand_back({wrap(elements(output), {-1}, cpu())});
}

}  // namespace

void add_direct_benchmarks() {
  add_benchmark("gemm/OpenBLAS", product);
  add_benchmark("fft/FFTW/one thread", transform, false, false);
  add_benchmark("fft/FFTW/all threads", transform, true, false);
  add_benchmark("fft/FFTW into new memory", transform, false, true);
}

}  // namespace bk::bench
