// The jobs, through the public interface on the cuda backend. Each call is waited for.

#include "bk/bk.hpp"
#include "bk/workloads/radar.hpp"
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
}

/// `job` of two square matrices.
void on_squares(State& state, std::int64_t side, DType dtype,
                Tensor (*job)(const Tensor&, const Tensor&)) {
  const Backend backend("cuda", real_dtype(dtype));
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

}  // namespace

void add_gpu_library_benchmarks(std::int64_t side) {
  using In = const Tensor&;
  add_benchmark("add/bktensor", on_squares, side, float32, [](In a, In b) { return a + b; });
  add_benchmark("sum/bktensor", on_squares, side, float32, [](In a, In) { return sum(a); });
  add_benchmark("sum_rows/bktensor", on_squares, side, float32, [](In a, In) { return sum(a, 1); });
  add_benchmark("sum_columns/bktensor", on_squares, side, float32,
                [](In a, In) { return sum(a, 0); });
  const auto product = [](In a, In b) { return matmul(a, b); };
  add_benchmark("sgemm/bktensor", on_squares, side / 2, float32, product);
  add_benchmark("dgemm/bktensor", on_squares, side / 2, float64, product);
  add_benchmark("fft_rows/bktensor", on_squares, side, complex64,
                [](In a, In) { return fft::fft(a); });
  add_benchmark("fft_2d/bktensor", on_squares, side, complex64,
                [](In a, In) { return fft::fftn(a); });
  add_benchmark("radar_large/bktensor", radar, side / 4, float64);
  add_benchmark("radar_large_f32/bktensor", radar, side / 4, float32);
}

}  // namespace bk::bench
