#include "src/transform/axis_coalescing.hpp"

#include <algorithm>
#include <numeric>

#include "bk/plugin/analysis.hpp"
#include "src/core/layout.hpp"

namespace bk::detail {
namespace {

std::vector<AxisMask*> masks_of(plugin::Kernel& kernel) {
  std::vector<AxisMask*> masks{&kernel.outer};
  for (plugin::Access& access : kernel.accesses) masks.push_back(&access.axes);
  for (plugin::Value& value : kernel.values)
    masks.insert(masks.end(), {&value.axes, &value.reduced});
  for (plugin::Sink& sink : kernel.sinks) masks.push_back(&sink.domain);
  return masks;
}

}  // namespace

void fix_sizes(plugin::Kernel& kernel, std::vector<std::int64_t> extents,
               const std::vector<AccessSizes>& records) {
  const std::vector<AxisMask*> masks = masks_of(kernel);
  const auto can_merge = [&](int slow, int fast) {
    return slow != fast &&
           std::ranges::all_of(masks,
                               [&](const AxisMask* mask) {
                                 return has_axis(*mask, slow) == has_axis(*mask, fast);
                               }) &&
           plugin::can_coalesce(
               records, [](const AccessSizes& record, int axis) { return record.strides[axis]; },
               slow, fast, extents[fast]);
  };
  std::vector<int> kept(extents.size());
  std::iota(kept.begin(), kept.end(), 0);
  for (bool merged = true; merged;) {
    merged = false;
    for (const int fast : kept) {
      const auto slow = std::ranges::find_if(kept, [&](int axis) { return can_merge(axis, fast); });
      if (slow == kept.end()) continue;
      extents[fast] *= extents[*slow];
      kept.erase(slow);
      merged = true;
      break;
    }
  }

  kernel.rank = static_cast<int>(kept.size());
  for (AxisMask* mask : masks) {
    AxisMask renumbered = 0;
    for (int axis = 0; axis < kernel.rank; ++axis)
      renumbered |= has_axis(*mask, kept[axis]) ? axis_bit(axis) : 0;
    *mask = renumbered;
  }
  for (const int axis : kept) kernel.fixed_sizes.push_back(extents[axis]);
  for (const AccessSizes& record : records) {
    kernel.fixed_sizes.insert(kernel.fixed_sizes.end(), {record.offset, record.step, record.count});
    for (const int axis : kept) kernel.fixed_sizes.push_back(record.strides[axis]);
  }
}

}  // namespace bk::detail
