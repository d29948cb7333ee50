// What every code generator works out about a Kernel.

#include <algorithm>

#include "bk/plugin/analysis.hpp"

namespace bk::plugin {

KernelAnalysis::KernelAnalysis(const Kernel& kernel) {
  std::vector<int> uses(kernel.values.size());
  for (const Value& value : kernel.values) {
    int depth = 0;
    for (const ValueId operand : value.operands) {
      if (operand == no_value) continue;
      ++uses[operand];
      depth = std::max(depth, reduction_depths[operand]);
    }
    reduction_depths.push_back(depth + (value.op == Op::reduce ? 1 : 0));
    inner_nests.push_back(value.reduced);
  }
  for (const Sink& sink : kernel.sinks) {
    ++uses[sink.value];
    inner_nests.push_back(sink.domain & ~kernel.outer);
  }
  for (const Value& value : kernel.values) {
    contractible.push_back(value.op == Op::multiply && is_floating(value.type) &&
                           uses[contractible.size()] == 1);
  }
  std::ranges::sort(inner_nests);
  inner_nests.erase(std::unique(inner_nests.begin(), inner_nests.end()), inner_nests.end());
}

std::vector<bool> backward_slice(const Kernel& kernel, std::span<const ValueId> roots) {
  return backward_slice(kernel, roots, [&](ValueId id) { return kernel.value(id).operands; });
}

std::vector<ValueId> sink_operands(std::span<const Sink> sinks) {
  std::vector<ValueId> operands;
  for (const Sink& sink : sinks)
    operands.insert(operands.end(), {sink.value, sink.index, sink.position});
  return operands;
}

}  // namespace bk::plugin
