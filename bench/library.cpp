// The jobs, through the public interface on the cpu backend.

#include "bk/bk.hpp"
#include "bk/workloads/radar.hpp"
#include "measure.hpp"

namespace bk::bench {
namespace {

using benchmark::State;

const Backend& cpu() {
  static const Backend backend("cpu", float32);
  return backend;
}

Tensor sample(const Shape& shape, DType dtype = float32) {
  return astype(cpu().bk_random_uniform(shape), dtype);
}

/// `function` of the operands, each time into a new tensor.
template <class Function, class... Operands>
void apply(State& state, Function function, const Operands&... operands) {
  measure(state, [&] { benchmark::DoNotOptimize(function(operands...)); });
}

void radar(State& state, DType precision, const workloads::RadarJob& job) {
  const Backend backend("cpu", precision);
  const workloads::RadarScene scene = workloads::radar_scene(backend, job);
  apply(state,
        compile([&](const Tensor& time) { return workloads::radar_field(backend, scene, time); }),
        3.21);
}

void product(State& state, DType dtype) {
  apply(
      state, [](const Tensor& a, const Tensor& b) { return matmul(a, b); },
      sample({2048, 2048}, dtype), sample({2048, 2048}, dtype));
}

void transform(State& state, const Shape& shape) {
  apply(
      state, [](const Tensor& x) { return fft::fftn(x); }, sample(shape, complex64));
}

/// 200,000 rows of 9 entries, times 8 columns. The stencil is that of a periodic 400 x 500 grid.
void sparse_product(State& state, bool stencil) {
  constexpr std::int64_t size = 200000;
  const Tensor rows = repeat(arange(size, int64, cpu()), 9);
  const Tensor columns =
      stencil ? (rows + tile(asarray({-501, -500, -499, -1, 0, 1, 499, 500, 501}, cpu()), {size})) %
                    size
              : astype(sample({9 * size}, float64) * size, int64);
  const SparseMatrix matrix(stack({rows, columns}, 1), sample({9 * size}), {size, size});
  apply(
      state, [&](const Tensor& x) { return cpu().bk_sparse_dense_matmul(matrix, x); },
      sample({size, 8}));
}

void convolution(State& state, const Shape& image, const Shape& kernel) {
  apply(
      state, [](const Tensor& x, const Tensor& w) { return cpu().conv2d(x, w); }, sample(image),
      sample(kernel));
}

void doubling(State& state) {
  apply(
      state, [](const Tensor& x) { return x * 2; }, sample({8, 8}));
}

void addition(State& state, int side) {
  apply(state, std::plus(), sample({side, side}), sample({side, side}));
}

}  // namespace

void add_library_benchmarks() {
  add_benchmark("radar_f64/bktensor", radar, float64, workloads::RadarJob());
  add_benchmark("radar_f32/bktensor", radar, float32, workloads::RadarJob());
  add_benchmark("radar_large/bktensor", radar, float64, workloads::line_array(2048, 2048, 64));
  add_benchmark("double_8/bktensor", doubling);
  add_benchmark("add_128/bktensor", addition, 128);
  add_benchmark("add_4096/bktensor", addition, 4096);
  add_benchmark("sgemm_2048/bktensor", product, float32);
  add_benchmark("dgemm_2048/bktensor", product, float64);
  add_benchmark("fft_4096/bktensor", transform, Shape{4096});
  add_benchmark("fft_512x512/bktensor", transform, Shape{512, 512});
  add_benchmark("fft_1048576/bktensor", transform, Shape{1 << 20});
  add_benchmark("sparse_stencil/bktensor", sparse_product, true);
  add_benchmark("sparse_random/bktensor", sparse_product, false);
  add_benchmark("conv2d_few/bktensor", convolution, Shape{1, 256, 256, 4}, Shape{5, 5, 4, 8});
  add_benchmark("conv2d_many/bktensor", convolution, Shape{1, 56, 56, 64}, Shape{3, 3, 64, 64});
}

}  // namespace bk::bench
