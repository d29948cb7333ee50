// A function whose gradient keeps only its arguments, and computes the rest again. It is staged, so
// what it draws at random is the same the second time.

#include "bk/control.hpp"
#include "src/control/function_transforms.hpp"
#include "src/transform/control_flow.hpp"

namespace bk::detail {
namespace {

Tensors apply_checkpoint(const StagedFunction& function, Inputs operands) {
  const auto run = [function](Inputs x) {
    const SeparateSteps separate;
    return function(x);
  };
  const auto batched = [function](const Batch& batch) {
    return call_checkpoint(joined(batch.operands), [&](const Tensors& x) {
      return call_batched(function, x, batch.varies, function.dependent_outputs(batch.varies),
                          batch.size, device_of(function, batch.operands));
    });
  };
  const auto linearize = [function](Inputs x, const Marks& wanted) {
    const auto vjp_rule = [function, arguments = joined(x), wanted](const Tensors& gradients,
                                                                    const Tensors& totals) {
      return call_checkpoint(arguments, [&](const Tensors& again) {
        return pull_back(function, again, wanted, gradients, totals);
      });
    };
    return Linearized{apply_checkpoint(function, x), vjp_rule};
  };
  const auto tangents = [function](Inputs x, const Tensors& given) {
    return sublist(push_forward(function, x, given), function.outputs().size());
  };
  return apply_rules(
      "checkpoint", operands,
      {.run = run,
       .batched = batched,
       .linearize = linearize,
       .tangents = tangents,
       .dependent = [function](const Marks& marks) { return function.dependent_outputs(marks); }});
}

}  // namespace

Tensors call_checkpoint(const Tensors& arguments, const FlatFunction& function) {
  if (Level::innermost() == nullptr) {
    const SeparateSteps separate;
    return function(arguments);
  }
  const Marks given = present(arguments);
  const auto [staged, captures] =
      stage([&](const Tensors& x) { return function(spread(x, given)); }, marked(arguments, given));
  const Marks used = staged.used_inputs();
  return apply_checkpoint(staged.part(marked(staged.inputs(), used), staged.outputs()),
                          marked(joined(captures, marked(arguments, given)), used));
}

}  // namespace bk::detail
