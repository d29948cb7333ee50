#include "recipes.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace bk::cpu::native {
namespace {

using plugin::no_value;
using plugin::Op;
using plugin::Value;

/// Of the stack.
constexpr int64_t most_row_bytes = int64_t{128} << 10;

}  // namespace

Recipes::Recipes(const Plan& plan)
    : kernel_(plan.kernel), has_fma_(plan.target.has_fma), analysis_(kernel_) {
  for (const Value& value : kernel_.values) {
    Recipe recipe{.operands = value.operands, .stage = analysis_.reduction_depths[recipes_.size()]};
    if (value.op == Op::reduce && value.reducer == plugin::Reducer::sum)
      recipe.operands = term_of_sum(value.operands[0]);
    for (int side = 0; side < 2 && (value.op == Op::add || value.op == Op::subtract); ++side) {
      const auto [a, b, none] = term_of_sum(value.operands[side]);
      if (b != no_value && kernel_.value(value.operands[side]).axes == value.axes)
        recipe = {{a, b, value.operands[1 - side]}, true, side == 0, recipe.stage};
    }
    order_.push_back(static_cast<ValueId>(recipes_.size()));
    recipes_.push_back(recipe);
  }
  std::ranges::stable_sort(order_, {}, [&](ValueId id) {
    return std::pair(recipes_[id].stage, kernel_.value(id).op != Op::reduce);
  });
  choose_kept_rows(plan);
}

std::array<ValueId, 3> Recipes::term_of_sum(ValueId id) const {
  return has_fma_ && analysis_.contractible[id] ? kernel_.value(id).operands
                                                : std::array{id, no_value, no_value};
}

void Recipes::choose_kept_rows(const Plan& plan) {
  // Passes by their axes and stage. Sinks come last.
  std::map<std::pair<AxisMask, int>, std::vector<ValueId>> passes;
  for (const ValueId id : order_) {
    const Value& value = kernel_.value(id);
    if (value.op == Op::reduce)
      passes[{value.reduced, recipes_[id].stage}].push_back(value.operands[0]);
  }
  for (const plugin::Sink& sink : kernel_.sinks)
    passes[{sink.domain & ~kernel_.outer, -1}].push_back(sink.value);

  std::vector<bool> seen(recipes_.size());
  int64_t bytes = 0;
  for (const auto& [pass, roots] : passes) {
    const AxisMask row = pass.first;
    if (!std::has_single_bit(row) || (row & plan.vector & ~plan.unrolled) == 0) continue;
    for (const ValueId id :
         needed(roots, [&](ValueId at) { return kernel_.value(at).op == Op::reduce; })) {
      const Value& value = kernel_.value(id);
      if (value.axes != (kernel_.outer | row) || op_info(value.op).cost < 8 ||
          recipes_[id].keeps_row)
        continue;
      const auto size = plan.geometry.points(row) * static_cast<int64_t>(itemsize(value.type));
      recipes_[id].keeps_row = seen[id] && bytes + size <= most_row_bytes;
      bytes += recipes_[id].keeps_row ? size : 0;
      seen[id] = true;
    }
  }
}

}  // namespace bk::cpu::native
