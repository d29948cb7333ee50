#include "src/core/stager.hpp"

#include <algorithm>

namespace bk::detail {

Stager::Stager() : enclosing_graph_(detail::enclosing_graph()), pause_(nullptr, this) {
  abstract_.end();
}

Stager* Stager::for_level(std::uint64_t level) {
  Stager* stager = active();
  return stager != nullptr && stager->level_.id >= level ? stager : nullptr;
}

int Stager::add_value(StagedValue value) {
  recording_->values.push_back(std::move(value));
  return value_count() - 1;
}

Tensor Stager::add_input(const Tensor& like) {
  const TensorData& data = data_of(like);
  const Tensor example =
      abstract_.add_argument(example_of(data.shape, data.dtype, data.device, data.weak));
  inputs_.push_back(add_value({example}));
  return wrap_staged(level_.id, example, inputs_.back());
}

int Stager::value_of(const Tensor& x) {
  if (level_of(x) == level_.id) return wrapper_of(x).value;
  const TensorData* data = TensorAccess::handle(x).get();
  if (const auto found = outside_values_.find(data); found != outside_values_.end())
    return found->second;
  if (data == nullptr || !data->is_symbolic()) return outside_values_[data] = add_value({x, true});
  constexpr std::string_view user = "a loop, a branch or a checkpoint";
  check_level(user, x);
  if (data->is_traced()) check_in_trace(user, x, enclosing_graph_);
  captures_.push_back(x);
  capture_values_.push_back(add_value({abstract_.add_argument(x)}));
  return outside_values_[data] = capture_values_.back();
}

Tensors Stager::record(Inputs operands, std::function<Tensors(Inputs)> apply) {
  StagedOp op{std::move(apply), {}, {}};
  Tensors examples;
  for (const Tensor& x : operands) {
    op.operands.push_back(value_of(x));
    examples.push_back(recording_->values[op.operands.back()].example);
  }
  const std::size_t first_node = abstract_.nodes().size();
  Tensors results = [&] {
    // A step that is shared with an earlier op would not show among this one's nodes.
    const TracePause pause(&abstract_);
    const SeparateSteps separate;
    return op.apply(examples);
  }();
  for (std::size_t i = first_node; i < abstract_.nodes().size(); ++i) {
    const auto* call = std::get_if<CallNode>(&abstract_.nodes()[i]);
    op.costly = op.costly || call != nullptr;
    op.may_fail =
        op.may_fail || (call != nullptr ? call->is_control_flow
                                        : std::get<StepNode>(abstract_.nodes()[i]).step.index >= 0);
  }
  op.updates = results.size() == 1 && results[0].has_value() && data_of(results[0]).is_traced() &&
               abstract_.slots()[data_of(results[0]).slot].overlapping && !examples.empty() &&
               examples[0].has_value() && examples[0].shape() == results[0].shape() &&
               examples[0].dtype() == results[0].dtype();
  const auto number = static_cast<int>(recording_->ops.size());
  for (Tensor& y : results) {
    op.results.push_back(add_value({y, !y.has_value(), number}));
    if (y.has_value()) y = wrap_staged(level_.id, y, op.results.back());
  }
  recording_->ops.push_back(std::move(op));
  return results;
}

Closure Stager::finish(Inputs outputs) && {
  std::vector<int> output_values;
  for (const Tensor& y : outputs) output_values.push_back(value_of(y));
  recording_->device = abstract_.device();
  return {{recording_, joined(capture_values_, inputs_), std::move(output_values)},
          std::move(captures_)};
}

Closure stage(const std::function<Tensors(const Tensors&)>& function, Inputs examples) {
  Stager stager;
  Tensors stand_ins;
  for (const Tensor& x : examples) stand_ins.push_back(stager.add_input(x));
  const Tensors outputs = function(stand_ins);
  return std::move(stager).finish(outputs);
}

Tensor example_of(const Shape& shape, DType dtype, Device* device, bool weak) {
  auto data = make_data(shape, dtype, device);
  data->weak = weak;
  // A host scalar with axes is a broadcast.
  if (device == nullptr) data->layout.strides = Strides::filled(shape.size(), 0);
  return TensorAccess::wrap(std::move(data));
}

Graph* enclosing_graph() {
  return Stager::active() != nullptr ? Stager::active()->enclosing_graph() : active_graph();
}

}  // namespace bk::detail
