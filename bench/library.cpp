// The jobs, through the public interface on the cpu backend.

#include "bk/workloads/radar.hpp"
#include "bk/workloads/scattering.hpp"
#include "exchange.hpp"
#include "measure.hpp"

namespace bk::bench {
namespace {

using benchmark::State;

/// `function` of the operands, each time into a new tensor.
template <class Function, class... Operands>
void run(State& state, const Function& function, const Operands&... operands) {
  measure(state, [&] { benchmark::DoNotOptimize(function(operands...)); });
  const auto result = function(operands...);
  if constexpr (requires { result.second; }) {
    hand_back({result.first, result.second});
  } else {
    hand_back({result});
  }
}

void add(const std::string& job, void (*function)(State&)) {
  add_benchmark((job + "/bktensor").c_str(), function);
}

void radar(State& state) {
  const Backend& backend = cpu(operand("sources").dtype());
  const auto size = operand("pixels").size();
  const auto scene = workloads::radar_scene(
      backend, workloads::line_array(size, size, static_cast<int>(operand("sources").shape(0))));
  run(state,
      compile([&](const Tensor& time) { return workloads::radar_field(backend, scene, time); }),
      operand("time").item<double>());
}

void sparse_product(State& state) {
  const Tensor& x = operand("x");
  const SparseMatrix matrix(operand("places"), operand("values"), {x.shape(0), x.shape(0)});
  run(state, [&] { return cpu().bk_sparse_dense_matmul(matrix, x); });
}

void glmm(State& state) {
  const workloads::GlmmData data = glmm_data();
  const auto density = [&](const Tensor& theta) {
    return workloads::glmm_log_density(cpu(float64), data, theta);
  };
  run(state, compile(value_and_grad(density)), operand("theta"));
}

void scattering(State& state) {
  const workloads::Scattering target = workloads::scattering(cpu(), operand("target"));
  const auto loss = [&](const Tensor& x) { return workloads::scattering_loss(cpu(), x, target); };
  run(state, compile(value_and_grad(loss)), operand("x"));
}

void model(State& state) {
  const Model network("model.onnx", cpu());
  run(state, [&] { return network({operand("x")})[0]; });
}

using T = const Tensor&;

Tensor standardized(T x) {
  const Tensor centred = x - mean(x, 1, {.keepdims = true});
  return centred / sqrt(mean(square(centred), 1, {.keepdims = true}));
}

/// A step of diffusion within a grid's border.
Tensor diffused(T u) {
  const auto part = [&](int down, int across) {
    return slice(u, {{1 + down, u.shape(0) - 1 + down}, {1 + across, u.shape(1) - 1 + across}});
  };
  return part(0, 0) + 0.1 * (part(-1, 0) + part(1, 0) + part(0, -1) + part(0, 1) - 4 * part(0, 0));
}

}  // namespace

void add_library_benchmarks() {
  add("radar", radar);
  add("sparse", sparse_product);
  add("glmm", glmm);
  add("model", model);
  add("scattering", scattering);
  add("double", [](State& s) {
    run(
        s, [](T a) { return a * 2; }, operand("a"));
  });
  add("add", [](State& s) { run(s, std::plus(), operand("a"), operand("b")); });
  add("tanh", [](State& s) {
    run(s, compile([](T a, T b, T c) { return tanh(a * b + c); }), operand("a"), operand("b"),
        operand("c"));
  });
  add("columnsum", [](State& s) { run(s, compile([](T a) { return sum(a, 0); }), operand("a")); });
  add("rowsum", [](State& s) { run(s, compile([](T a) { return sum(a, 1); }), operand("a")); });
  add("softmax", [](State& s) { run(s, compile([](T a) { return softmax(a); }), operand("a")); });
  add("standardise", [](State& s) { run(s, compile(standardized), operand("a")); });
  add("stencil", [](State& s) { run(s, compile(diffused), operand("a")); });
  add("gemm", [](State& s) {
    run(
        s, [](T a, T b) { return matmul(a, b); }, operand("a"), operand("b"));
  });
  add("fft", [](State& s) {
    run(
        s, [](T a) { return fft::fftn(a); }, operand("a"));
  });
  add("conv2d", [](State& s) {
    run(
        s, [](T x, T w) { return cpu().conv2d(x, w); }, operand("x"), operand("w"));
  });
}

}  // namespace bk::bench
