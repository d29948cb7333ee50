// What a binding for another language may ask about a tensor or the running transforms.

#include "bk/detail/inspect.hpp"

#include "src/core/graph.hpp"
#include "src/core/transform_levels.hpp"

namespace bk::detail {

bool is_weak(const Tensor& x) { return data_of(x).weak; }

bool carries_gradient(const Tensor& x) {
  for (const Tensor* layer = &x; level_of(*layer) != 0; layer = &wrapper_of(*layer).inner) {
    if (wrapper_of(*layer).is_taped()) return true;
  }
  return false;
}

bool is_assigned_to(const Tensor& x) { return data_of(x).is_assigned_to; }

bool is_same_handle(const Tensor& a, const Tensor& b) { return &data_of(a) == &data_of(b); }

bool is_symbolic(const Tensor& x) { return data_of(x).is_symbolic(); }

bool is_within_transform() { return active_graph() != nullptr || Level::innermost() != nullptr; }

}  // namespace bk::detail
