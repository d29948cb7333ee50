// The jobs, through the public interface on the cuda backend. Each call is waited for.

#include "bk/bk.hpp"
#include "bk/workloads/glmm.hpp"
#include "bk/workloads/radar.hpp"
#include "bk/workloads/scattering.hpp"
#include "jobs.hpp"
#include "measure.hpp"

namespace bk::bench {
namespace {

using benchmark::State;

void time_on(State& state, const Backend& backend, const std::function<Tensor()>& job) {
  measure(state, [&] {
    const Tensor result = job();
    synchronize(backend);
  });
  const std::int64_t before = cuda::launch_count(backend);
  job();
  state.counters["launches"] = static_cast<double>(cuda::launch_count(backend) - before);
}

/// `job` of two square matrices.
void on_squares(State& state, std::int64_t side, DType dtype,
                Tensor (*job)(const Tensor&, const Tensor&)) {
  const Backend backend("cuda", dtype == float64 ? float64 : float32);
  const Tensor a = astype(backend.bk_random_uniform({side, side}), dtype);
  const Tensor b = astype(backend.bk_random_uniform({side, side}), dtype);
  time_on(state, backend, [&] { return job(a, b); });
}

void radar(State& state, std::int64_t side, DType precision) {
  const Backend backend("cuda", precision);
  const workloads::RadarScene scene =
      workloads::radar_scene(backend, workloads::line_array(side, side, 64));
  const auto frame =
      compile([&](const Tensor& time) { return workloads::radar_field(backend, scene, time); });
  time_on(state, backend, [&] { return frame(3.21); });
}

/// Row i has ones in the 16 columns i + 37 j^2, wrapped around.
void sparse_product(State& state, std::int64_t n) {
  const Backend backend("cuda", float32);
  const Tensor entry = arange(16 * n, int64, backend);
  const Tensor row = floor_divide(entry, 16), column = (row + 37 * square(entry % 16)) % n;
  const SparseMatrix matrix(stack({row, column}, 1), ones({16 * n}, float32, backend), {n, n});
  const Tensor x = backend.bk_random_uniform({n, 1});
  time_on(state, backend, [&] { return matmul(matrix, x); });
}

void hierarchical_gradient(State& state) {
  const Backend backend("cuda", float64);
  const workloads::GlmmData data = workloads::glmm_generated_data(backend, 1000);
  const Tensor theta = workloads::glmm_test_point(backend, data);
  const auto gradient = compile(value_and_grad(
      [&](const Tensor& point) { return workloads::glmm_log_density(backend, data, point); }));
  time_on(state, backend, [&] { return gradient(theta).second; });
}

void scattering_loss(State& state, std::int64_t side) {
  const Backend backend("cuda", float32);
  const workloads::Scattering target =
      workloads::scattering(backend, backend.bk_random_uniform({side, side}));
  const Tensor x = backend.bk_random_uniform({side, side});
  const auto gradient = compile(value_and_grad(
      [&](const Tensor& image) { return workloads::scattering_loss(backend, image, target); }));
  time_on(state, backend, [&] { return gradient(x).second; });
}

}  // namespace

void add_gpu_library_benchmarks(std::int64_t side) {
  using In = const Tensor&;
  add_benchmark("add/bktensor", on_squares, side, float32, [](In a, In b) { return a + b; });
  add_benchmark("sum/bktensor", on_squares, side, float32, [](In a, In) { return sum(a); });
  add_benchmark("sum_rows/bktensor", on_squares, side, float32, [](In a, In) { return sum(a, 1); });
  add_benchmark("sum_columns/bktensor", on_squares, side, float32,
                [](In a, In) { return sum(a, 0); });
  add_benchmark("transpose/bktensor", on_squares, side, float32,
                [](In a, In) { return flatten(matrix_transpose(a)); });
  const auto product = [](In a, In b) { return matmul(a, b); };
  add_benchmark("hgemm/bktensor", on_squares, side / 2, float16, product);
  add_benchmark("sgemm/bktensor", on_squares, side / 2, float32, product);
  add_benchmark("dgemm/bktensor", on_squares, side / 2, float64, product);
  add_benchmark("fft_rows/bktensor", on_squares, side, complex64,
                [](In a, In) { return fft::fft(a); });
  add_benchmark("fft_2d/bktensor", on_squares, side, complex64,
                [](In a, In) { return fft::fftn(a); });
  add_benchmark("radar_large/bktensor", radar, side / 4, float64);
  add_benchmark("radar_large_f32/bktensor", radar, side / 4, float32);
  add_benchmark("sparse/bktensor", sparse_product, side * side / 32);
  add_benchmark("hierarchical_gradient/bktensor", hierarchical_gradient);
  add_benchmark("scattering_loss/bktensor", scattering_loss, std::max<std::int64_t>(32, side / 32));
}

}  // namespace bk::bench
