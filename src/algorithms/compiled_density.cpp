#include "src/algorithms/compiled_density.hpp"

#include "bk/grad.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/graph.hpp"
#include "src/core/layout.hpp"

namespace bk::detail {
namespace {

/// `x` is float64. It skips the checks of `copy_to` where it can.
void read_result(const Tensor& x, std::span<double> values) {
  const TensorData& data = data_of(x);
  if (data.device == nullptr || !is_contiguous(data.shape, data.layout.strides))
    return x.copy_to(values);
  data.device->copy_to_host(values.data(), data.first(), values.size_bytes());
}

}  // namespace

CompiledDensity::CompiledDensity(const mcmc::Function& log_density, const Tensor& initial,
                                 const mcmc::Function& combine)
    : combine_(combine),
      device_(initial.device()),
      arguments_{allocate_tensor(initial.shape(), float64, device_)} {
  Graph graph;
  const auto [value, gradient] = value_and_grad([&](const Tensor& x) {
    return astype(log_density(astype(x, initial.dtype())), float64);
  })(graph.add_argument(arguments_[0]));
  const std::vector<Tensor> results = combine
                                          ? std::vector{concat({flatten(gradient), flatten(value)})}
                                          : std::vector{value, gradient};
  graph.end();
  draws_random_numbers_ = !graph.hidden_arguments().empty();
  program_.emplace(graph, results);
}

void CompiledDensity::evaluate(Point& point) {
  arguments_.resize(1);
  device_.copy_from_host(data_of(arguments_[0]).memory, point.position.data(),
                         point.position.size() * sizeof(double));
  const std::vector<Tensor> results = program_->run(arguments_);
  if (combine_) {
    const Tensor total = combine_(results[0]);
    point.log_density = total[-1].item<double>();
    return slice(total, {{.stop = -1}}).copy_to(std::span(point.gradient));
  }
  read_result(results[0], {&point.log_density, 1});
  read_result(results[1], point.gradient);
  throw_deferred_error(device_);
}

}  // namespace bk::detail
