#include "generator/loop_nest.hpp"

#include <algorithm>
#include <map>

#include "bk/plugin/analysis.hpp"

namespace bk::cuda {
namespace {

using namespace plugin;

template <class T>
int add_once(std::vector<T>& list, T entry) {
  const auto position = std::ranges::find(list, entry) - list.begin();
  if (position == std::ssize(list)) list.push_back(entry);
  return static_cast<int>(position);
}

/// In order, the `wanted` values that `roots` depend on. The search stops at any other value.
template <class Filter>
std::vector<ValueId> needed(const Kernel& kernel, const std::vector<ValueId>& roots,
                            Filter wanted) {
  const std::vector<bool> reached = backward_slice(kernel, roots, [&](ValueId id) {
    return wanted(kernel.value(id)) ? kernel.value(id).operands : no_operands;
  });
  std::vector<ValueId> found;
  for (ValueId id = 0; id < std::ssize(reached); ++id) {
    if (reached[id] && wanted(kernel.value(id))) found.push_back(id);
  }
  return found;
}

std::vector<ValueId> roots_of(const Kernel& kernel, const LoopNest::Section& section) {
  std::vector<ValueId> roots = sink_operands(section.stores);
  for (const ValueId id : section.reductions)
    std::ranges::copy(kernel.value(id).operands, std::back_inserter(roots));
  return roots;
}

void list_accesses(LoopNest& nest) {
  const Kernel& kernel = nest.kernel;
  nest.accesses.resize(nest.spaces.size());
  nest.plain_accesses.resize(nest.spaces.size());
  nest.plain_loads.resize(nest.spaces.size());
  for (const LoopNest::Section& section : nest.sections) {
    const auto use = [&](int access, bool plain) {
      add_once(nest.accesses[0], access);
      add_once(nest.accesses[section.space], access);
      if (plain) add_once(nest.plain_accesses[section.space], access);
    };
    for (const ValueId id : section.values) {
      const Value& value = kernel.value(id);
      const bool plain = value.op == Op::load && value.operands[0] == no_value;
      if (value.access >= 0) use(value.access, plain);
      if (plain) add_once(nest.plain_loads[section.space], value.access);
    }
    for (const Sink& sink : section.stores) {
      const bool whole = !is_complex(kernel.dtype(sink.access)) ||
                         std::ranges::count(section.stores, sink.access, &Sink::access) == 2;
      use(sink.access, whole && sink.index == no_value);
    }
  }
}

}  // namespace

LoopNest::LoopNest(Kernel source) : kernel(std::move(source)), spaces{kernel.outer} {
  const auto is_inner = [&](const Value& value) { return (value.axes & ~kernel.outer) != 0; };
  const std::vector<int> depths = KernelAnalysis(kernel).reduction_depths;
  const std::vector<ValueId> live =
      needed(kernel, sink_operands(kernel.sinks), [](const Value&) { return true; });
  value_count = static_cast<int>(live.size());

  // Keyed by depth and inner axes. Reductions that do not need one another share a loop.
  std::map<std::pair<int, AxisMask>, Section> ordered;
  int deepest = 0;
  for (const ValueId id : live) {
    const Value& value = kernel.value(id);
    deepest = std::max(deepest, depths[id]);
    if (value.op == Op::reduce) {
      ordered[{depths[id] - 1, value.reduced}].reductions.push_back(id);
    } else if (!is_inner(value)) {
      ordered[{depths[id], 0}].values.push_back(id);
    }
  }
  for (const Sink& sink : kernel.sinks)
    ordered[{deepest, sink.domain & ~kernel.outer}].stores.push_back(sink);

  int loops = 0;
  for (auto& [key, section] : ordered) {
    if (key.second != 0) {
      section.space = add_once(spaces, key.second);
      section.values = needed(kernel, roots_of(kernel, section), is_inner);
      splittable = ++loops == 1 && section.stores.empty();
    }
    sections.push_back(std::move(section));
  }
  list_accesses(*this);
}

}  // namespace bk::cuda
