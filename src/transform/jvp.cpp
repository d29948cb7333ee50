// Forward mode needs no rules of its own. The backward pass is linear in the results' gradients, so
// its own backward pass, by those, is the forward derivative. The values of the first backward pass
// are never read, and `compile` drops them.

#include "bk/jvp.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/shape.hpp"
#include "bk/vmap.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/transform/backward.hpp"

namespace bk::detail {

Linearization::Linearization(const char* transform, const Tensors& arguments,
                             const FlatFunction& function)
    : transform_(transform),
      arguments_(arguments),
      tape_(transform, arguments, function, Tape::ForTangents()) {
  Tensors gradients;
  for (const Tensor& y : results()) {
    gradients.push_back(y.has_value() && is_differentiable(y.dtype()) ? zeros_of(TensorType(y))
                                                                      : Tensor());
  }
  if (std::ranges::any_of(gradients, &Tensor::has_value))
    of_backward_.emplace(transform, gradients,
                         [&](const Tensors& g) { return tape_.pull_onto(g, {}); });
}

Tensors Linearization::push_sparse(const Tensors& tangents) const {
  if (tangents.size() != arguments_.size())
    fail<ValueError>("{}: {} tangents are given for {} tensors", transform_, tangents.size(),
                     arguments_.size());
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    const Tensor &x = arguments_[i], &tangent = tangents[i];
    if (!x.has_value() || !tangent.has_value()) continue;
    if (tangent.shape() != x.shape() && !data_of(tangent).weak)
      fail<ValueError>("{}: the tangent {} has not the shape of its primal {}", transform_,
                       describe(tangent), describe(x));
    if (is_complex(tangent.dtype()) && !is_complex(x.dtype()))
      fail<TypeError>("{}: the tangent {} is complex, and its primal {} is not", transform_,
                      describe(tangent), describe(x));
  }
  return of_backward_ ? of_backward_->pull_onto(tangents, {}) : Tensors(results().size());
}

Tensors Linearization::push(const Tensors& tangents) const {
  Tensors pushed = push_sparse(tangents);
  for (std::size_t i = 0; i < pushed.size(); ++i) {
    if (results()[i].has_value())
      pushed[i] =
          pushed[i].has_value() ? contiguous(pushed[i]) : zeros_of(TensorType(results()[i]));
  }
  return pushed;
}

std::vector<Tensors> Linearization::jacobians() const {
  std::vector<Tensors> blocks(results().size(), Tensors(arguments_.size()));
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Tensor& x = arguments_[i];
    if (!x.has_value()) continue;
    if (!is_floating(x.dtype()))
      fail<TypeError>("{}: the arguments must be real, not {}. Use jacobian, or jvp", transform_,
                      describe(x));
    Shape batch = x.shape();
    batch.insert(0, x.size());
    const Tensor basis = reshape(eye(x.size(), x.dtype(), x.device()), batch);
    const Tensors columns = map_over({{basis}}, {.out_axis = -1}, [&](const Tensors& direction) {
      Tensors tangents(arguments_.size());
      tangents[i] = direction[0];
      return push(tangents);
    });
    for (std::size_t result = 0; result < columns.size(); ++result) {
      if (!columns[result].has_value()) continue;
      Shape shape = results()[result].shape();
      for (const std::int64_t size : x.shape()) shape.push_back(size);
      blocks[result][i] = reshape(columns[result], shape);
    }
  }
  return blocks;
}

}  // namespace bk::detail
