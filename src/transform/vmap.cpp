// vmap: wraps the arguments as batches, and unwraps the function's results.

#include "bk/vmap.hpp"

#include "bk/ops/shape.hpp"
#include "ops/new_axis.hpp"
#include "src/core/fail.hpp"
#include "src/transform/batching.hpp"

namespace bk::detail {

Tensor members_of(const Tensor& x, std::uint64_t level, std::int64_t size, Device* device) {
  if (!x.has_value()) return x;
  check_level("vmap", x);
  if (level_of(x) == level) return wrapper_of(x).inner;
  Shape shape = x.shape();
  shape.insert(0, size);
  return broadcast_to(data_of(x).device == nullptr && device != nullptr ? x.to(*device) : x, shape);
}

std::vector<Tensor> map_over(const std::vector<std::vector<Tensor>>& arguments,
                             const VmapOptions& options, const FlatFunction& function) {
  if (!options.in_axes.empty() && options.in_axes.size() != arguments.size())
    fail<ValueError>("vmap: in_axes has {} entries for {} arguments", options.in_axes.size(),
                     arguments.size());
  std::vector<Tensor> members;
  std::vector<std::size_t> mapped;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<int> axis = options.in_axes.empty() ? 0 : options.in_axes[i];
    for (const Tensor& x : arguments[i]) {
      members.push_back(x);
      if (!axis || !x.has_value() || data_of(x).weak) continue;
      if (*axis < -x.ndim() || *axis >= x.ndim())
        fail<ValueError>(
            "vmap: argument {}, {}, has no axis {}. To share it, give it no axis in in_axes "
            "(std::nullopt or None)",
            i, describe(x), *axis);
      mapped.push_back(members.size() - 1);
      members.back() = moveaxis(x, *axis, 0);
      if (const std::int64_t size = members[mapped[0]].shape(0); x.shape(*axis) != size)
        fail<ValueError>(
            "vmap: axis {} of argument {}, {}, has not the size {} of the axes before it", *axis, i,
            describe(x), size);
    }
  }
  if (mapped.empty()) fail<ValueError>("vmap: no argument is mapped");

  const Tensor first = members[mapped[0]];
  const Level level(first.shape(0));
  for (const std::size_t at : mapped) members[at] = wrap_batched(level.id, members[at]);
  std::vector<Tensor> results = function(members);
  for (Tensor& y : results) {
    if (!y.has_value()) continue;
    const int axis = normalize_new_axis<ValueError>("vmap's out_axis", options.out_axis, y);
    y = moveaxis(members_of(y, level.id, first.shape(0), data_of(first).device), 0, axis);
  }
  return results;
}

}  // namespace bk::detail
