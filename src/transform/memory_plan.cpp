#include "src/transform/memory_plan.hpp"

#include <algorithm>
#include <map>

#include "src/core/fail.hpp"

namespace bk::detail {

namespace {

std::int64_t padded(const LiveRange& range) {
  constexpr std::int64_t alignment = 64;
  return (range.bytes + alignment - 1) / alignment * alignment;
}

/// Each buffer takes the lowest offset that is free when it starts.
std::int64_t place_first_fit(std::vector<LiveRange*> live_ranges) {
  std::ranges::stable_sort(live_ranges, {}, &LiveRange::first);
  std::multimap<int, const LiveRange*> leaving;
  std::map<std::int64_t, std::int64_t> gaps{
      {0, INT64_MAX}};  // From where each starts to where it ends.

  std::int64_t size = 0;
  for (LiveRange* range : live_ranges) {
    for (; !leaving.empty() && leaving.begin()->first < range->first;
         leaving.erase(leaving.begin())) {
      const LiveRange& gone = *leaving.begin()->second;
      auto gap = gaps.emplace(gone.offset, gone.offset + padded(gone)).first;
      if (gap != gaps.begin()) --gap;
      for (int neighbours = 0; neighbours < 2 && std::next(gap) != gaps.end(); ++neighbours) {
        if (std::next(gap)->first == gap->second) {
          gap->second = std::next(gap)->second;
          gaps.erase(std::next(gap));
        } else {
          ++gap;
        }
      }
    }
    const auto gap = std::ranges::find_if(
        gaps, [&](const auto& free) { return free.second - free.first >= padded(*range); });
    if (gap == gaps.end())
      fail<MemoryError>("compile: the size of the intermediate values overflows");
    range->offset = gap->first;
    const std::int64_t end = range->offset + padded(*range);
    if (end < gap->second) gaps.emplace(end, gap->second);
    gaps.erase(gap);
    leaving.emplace(range->last, range);
    size = std::max(size, end);
  }
  return size;
}

/// The largest buffers choose first, which leaves fewer gaps but takes quadratic time.
std::int64_t place_largest_first(std::vector<LiveRange*> live_ranges) {
  std::ranges::stable_sort(live_ranges, std::greater(), &LiveRange::bytes);
  std::vector<const LiveRange*> placed;  // In the order of their offsets.
  std::int64_t size = 0;
  for (LiveRange* range : live_ranges) {
    range->offset = 0;
    for (const LiveRange* other : placed) {
      if (other->offset >= range->offset + padded(*range)) break;
      if (other->first <= range->last && range->first <= other->last)
        range->offset = std::max(range->offset, other->offset + padded(*other));
    }
    placed.insert(std::ranges::upper_bound(placed, range->offset, {}, &LiveRange::offset), range);
    size = std::max(size, range->offset + padded(*range));
  }
  return size;
}

}  // namespace

std::int64_t plan_arena(const std::vector<LiveRange*>& live_ranges) {
  constexpr std::int64_t large_arena = std::int64_t{1} << 26;
  constexpr std::size_t max_sorted_ranges = 10'000;
  const std::int64_t first_fit = place_first_fit(live_ranges);
  if (first_fit < large_arena || first_fit > INT64_MAX / std::int64_t{max_sorted_ranges} ||
      live_ranges.size() > max_sorted_ranges)
    return first_fit;
  const std::int64_t largest_first = place_largest_first(live_ranges);
  return largest_first <= first_fit ? largest_first : place_first_fit(live_ranges);
}

}  // namespace bk::detail
