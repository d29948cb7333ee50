#include "src/control/staged_vjp.hpp"

#include "bk/grad.hpp"
#include "src/control/function_transforms.hpp"

namespace bk::detail {

StagedVjp::StagedVjp(const StagedFunction& function, Request request) {
  Stager stager;
  Tensors x;
  for (const int value : function.inputs()) x.push_back(stager.add_input(function.example(value)));
  const Tape tape("grad", spread(marked(x, request.active), request.active),
                  [&](const Tensors& taped) { return function(filled_from(taped, x)); });
  const auto values_of = [&](const Tensors& tensors) {
    std::vector<int> values;
    for (const Tensor& y : tensors) values.push_back(stager.value_of(y));
    return values;
  };
  inputs = values_of(x);
  outputs = values_of(tape.results());
  forward_values = stager.value_count();

  const auto gradient_like = [&](const Tensor& y) {
    return stager.add_input(example_of(y.shape(), y.dtype(), data_of(y).device));
  };
  Tensors totals(x.size()), gradients(outputs.size()), of_inputs;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (request.active[i] && request.totals[i]) totals[i] = gradient_like(x[i]);
  }
  // A part of the state that gets a gradient passes it to the step before, as one of its results'.
  Marks& given = request.given;
  for (bool grew = true; grew;) {
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (given[i] && !gradients[i].has_value()) gradients[i] = gradient_like(tape.results()[i]);
    }
    of_inputs = tape.pull_onto(gradients, totals);
    grew = false;
    for (std::size_t part = 0; part < request.state_count; ++part) {
      if (of_inputs[request.first_state + part].has_value() && !given[part])
        grew = given[part] = true;
    }
  }
  for (std::size_t part = 0; part < request.state_count; ++part) {
    const std::size_t i = request.first_state + part;
    if (given[part]) of_inputs[i] = or_zeros(of_inputs[i], x[i]);
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (totals[i].has_value() && &data_of(of_inputs[i]) == &data_of(totals[i]))
      of_inputs[i] = totals[i] = {};
  }
  input_gradients = present(of_inputs);
  gradient_inputs_ = values_of(joined(marked(totals, present(totals)), marked(gradients, given)));
  closure = std::move(stager).finish(marked(of_inputs, input_gradients));
}

StagedFunction StagedVjp::forward(const std::vector<int>& saved) const {
  return closure->function.part(inputs, joined(outputs, saved));
}

StagedFunction StagedVjp::backward(const std::vector<int>& known) const {
  const StagedFunction& joint = closure->function;
  return joint.part(
      joined(sublist(joint.inputs(), 0, closure->captures.size()), known, gradient_inputs_),
      joint.outputs());
}

Marks differentiable(const StagedFunction& function, const std::vector<int>& values, Marks marks) {
  for (std::size_t i = 0; i < values.size(); ++i)
    marks[i] = marks[i] && is_differentiable(function.example(values[i]).dtype());
  return marks;
}

}  // namespace bk::detail
