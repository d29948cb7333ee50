#include "src/core/staged_function.hpp"

#include <algorithm>

namespace bk::detail {

StagedFunction::StagedFunction(std::shared_ptr<const StagedOps> recording, std::vector<int> inputs,
                               std::vector<int> outputs) {
  Plan plan{std::move(recording), std::move(inputs), std::move(outputs)};
  const auto& [values, ops, device] = *plan.recording;
  Marks given(values.size());
  for (const int value : plan.inputs) given[value] = true;
  plan.last_use.assign(values.size(), -1);
  for (const int value : plan.outputs) plan.last_use[value] = static_cast<int>(ops.size());
  for (int op = static_cast<int>(ops.size()) - 1; op >= 0; --op) {
    const auto is_needed = [&](int value) { return plan.last_use[value] >= 0 && !given[value]; };
    if (std::ranges::none_of(ops[op].results, is_needed)) continue;
    plan.ops.push_back(op);
    for (const int value : ops[op].operands)
      plan.last_use[value] = std::max(plan.last_use[value], op);
  }
  std::ranges::reverse(plan.ops);
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

Tensors StagedFunction::operator()(Inputs arguments) const {
  const auto& [values, all_ops, device] = recording();
  Tensors known(values.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) known[inputs()[i]] = arguments[i];
  const auto tensors_of = [&](const std::vector<int>& list) {
    Tensors tensors;
    tensors.reserve(list.size());
    for (const int value : list)
      tensors.push_back(recording().values[value].constant ? example(value) : known[value]);
    return tensors;
  };
  for (const int number : ops()) {
    const StagedOp& op = all_ops[number];
    Tensors results = op.apply(tensors_of(op.operands));
    for (std::size_t i = 0; i < results.size(); ++i) {
      const int value = op.results[i];
      if (plan_->last_use[value] >= 0 && !known[value].has_value())
        known[value] = std::move(results[i]);
    }
    for (const int value : op.operands) {
      if (plan_->last_use[value] == number) known[value] = {};
    }
  }
  return tensors_of(outputs());
}

StagedFunction StagedFunction::giving(const Marks& outputs) const {
  return part(inputs(), marked(plan_->outputs, outputs));
}

Marks StagedFunction::used_inputs() const {
  Marks used;
  for (const int value : inputs()) used.push_back(plan_->last_use[value] >= 0);
  return used;
}

Marks StagedFunction::dependent_values(const Marks& inputs) const {
  Marks depends(recording().values.size());
  for (const int value : marked(plan_->inputs, inputs)) depends[value] = true;
  for (const int number : ops()) {
    const StagedOp& op = recording().ops[number];
    if (std::ranges::none_of(op.operands, [&](int value) { return depends[value]; })) continue;
    for (const int value : op.results) depends[value] = true;
  }
  return depends;
}

Marks StagedFunction::dependent_outputs(const Marks& inputs) const {
  const Marks depends = dependent_values(inputs);
  Marks marks;
  for (const int value : outputs()) marks.push_back(depends[value]);
  return marks;
}

Marks present(Inputs tensors) {
  Marks marks;
  for (const Tensor& x : tensors) marks.push_back(x.has_value());
  return marks;
}

Tensors spread(Inputs chosen, const Marks& marks) {
  Tensors all;
  auto next = chosen.begin();
  for (const bool mark : marks) all.push_back(mark ? *next++ : Tensor());
  return all;
}

}  // namespace bk::detail
