#include "src/transform/short_sums.hpp"

#include <bit>

#include "src/core/stager.hpp"

namespace bk::detail {
namespace {

constexpr std::int64_t max_short_sum = 8;

constexpr Formula add_formula{"add", [](Numbers x) -> Number { return x[0].re + x[1].re; }};

}  // namespace

bool is_short_sum(const Step& step) {
  const AxisMask kept = varying_axes(step.domain, step.target.strides);
  const std::int64_t length = element_count(step.domain, ~kept);
  return step.sink == SinkKind::reduce && step.reducer == Reducer::sum &&
         (step.dtype == float32 || step.dtype == float64) && std::popcount(kept) > 1 &&
         length > 1 && length <= max_short_sum;
}

Root written_out(const StepNode& sum) {
  const Shape& whole = sum.step.domain;
  const AxisMask kept = varying_axes(whole, sum.step.target.strides);
  const auto addend = std::make_shared<StepNode>(sum);
  addend->step.sink = SinkKind::store;
  for (int axis = 0; axis < whole.size(); ++axis) {
    if (!has_axis(kept, axis)) addend->step.domain[axis] = 1;
  }
  const auto add = std::make_shared<StepNode>(*addend);
  add->step.formula = &add_formula;
  add->step.operand_count = 2;
  add->sources.fill(-1);
  for (Operand& operand : std::span(add->step.operand_list).first(2)) {
    operand.tensor = example_of({}, sum.step.dtype, nullptr);
    operand.dtype = sum.step.dtype;
    operand.layout = sum.step.target;
  }

  // The additions are a binary heap, whose leaves are the addends.
  Root root{.own_nodes = {addend, add}};
  const auto length = static_cast<int>(element_count(whole, ~kept));
  for (int i = 0; i < length - 1; ++i) {
    Term& term = root.terms.emplace_back(Term::alone(*add));
    term.inputs[0].term = 2 * i + 1;
    term.inputs[1].term = 2 * i + 2;
  }
  for (std::int64_t point = 0; point < length; ++point) {
    Term& term = root.terms.emplace_back(Term::alone(*addend));
    std::int64_t rest = point;
    for (int axis = 0; axis < whole.size(); ++axis) {
      if (has_axis(kept, axis)) continue;
      for (Term::Input& input : std::span(term.inputs).first(sum.step.operand_count))
        input.layout.offset += rest % whole[axis] * std::exchange(input.layout.strides[axis], 0);
      rest /= whole[axis];
    }
  }
  return root;
}

}  // namespace bk::detail
