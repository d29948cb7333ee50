#include "src/control/function_transforms.hpp"

#include <algorithm>

#include "bk/jvp.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "src/transform/backward.hpp"
#include "src/transform/batching.hpp"

namespace bk::detail {

Tensors call_batched(const StagedFunction& function, Tensors arguments, const Marks& varies,
                     const Marks& results_vary, std::int64_t size, Device& device) {
  const Level level(size);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (varies[i]) arguments[i] = wrap_batched(level.id, arguments[i]);
  }
  Tensors results = function(arguments);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results_vary[i]) results[i] = members_of(results[i], level.id, size, &device);
  }
  return results;
}

Tensors pull_back(const StagedFunction& function, Inputs arguments, const Marks& wanted,
                  const Tensors& gradients, const Tensors& totals) {
  const Marks given = present(gradients);
  const Tape tape("grad", spread(marked(arguments, wanted), wanted), [&](const Tensors& x) {
    return function.giving(given)(filled_from(x, arguments));
  });
  return tape.pull_onto(marked(gradients, given), totals);
}

Tensors push_forward(const StagedFunction& function, Inputs arguments, const Tensors& tangents) {
  const Marks given = present(tangents);
  const Linearization linear("jvp", spread(marked(arguments, given), given),
                             [&](const Tensors& x) { return function(filled_from(x, arguments)); });
  return joined(linear.results(), linear.push_sparse(tangents));
}

Tensor or_zeros(const Tensor& x, const Tensor& like) {
  return x.has_value() ? x : zeros_of(TensorType(like));
}

Tensors filled_from(Tensors given, Inputs others) {
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].has_value()) given[i] = others[i];
  }
  return given;
}

Selection::Selection(const Tensor& mask) : mask_(mask) {}

Tensors Selection::substituted(Tensors operands, const Marks& varies) const {
  if (mask_.size() <= 1) return operands;
  const Tensor first_selected = argmax(mask_);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (varies[i])
      operands[i] = merged(operands[i], take(stop_gradient(operands[i]), first_selected));
  }
  return operands;
}

Tensor Selection::merged(const Tensor& selected, const Tensor& others) const {
  Shape column = Shape::filled(selected.ndim(), 1);
  column[0] = mask_.size();
  return where(reshape(mask_, column), selected, others);
}

}  // namespace bk::detail
