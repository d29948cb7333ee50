#include "src/stats/conditions.hpp"

#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "src/core/graph.hpp"

namespace bk::stats {

std::optional<bool> holds_anywhere(In condition) {
  if (detail::data_of(condition).is_symbolic()) return {};
  const detail::TracePause pause;
  return (condition.ndim() == 0 ? condition : any(condition)).item<bool>();
}

Tensor replaced(In x, In condition, In replacement) {
  return is_never(condition) ? x : where(condition, replacement, x);
}

}  // namespace bk::stats
