#include "src/transform/arena.hpp"

#include <algorithm>
#include <map>

#include "src/core/fail.hpp"

namespace bk::detail {

std::int64_t plan_arena(std::vector<Tenancy*> tenancies) {
  constexpr std::int64_t alignment = 64;
  std::ranges::stable_sort(tenancies, {}, &Tenancy::first);
  std::multimap<int, const Tenancy*> leaving;
  std::map<std::int64_t, std::int64_t> gaps{
      {0, INT64_MAX}};  // From where each starts to where it ends.
  const auto padded = [](const Tenancy& tenancy) {
    return (tenancy.bytes + alignment - 1) / alignment * alignment;
  };

  std::int64_t size = 0;
  for (Tenancy* tenancy : tenancies) {
    for (; !leaving.empty() && leaving.begin()->first < tenancy->first;
         leaving.erase(leaving.begin())) {
      const Tenancy& gone = *leaving.begin()->second;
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
        gaps, [&](const auto& free) { return free.second - free.first >= padded(*tenancy); });
    if (gap == gaps.end())
      fail<MemoryError>("compile: the size of the intermediate values overflows");
    tenancy->offset = gap->first;
    const std::int64_t end = tenancy->offset + padded(*tenancy);
    if (end < gap->second) gaps.emplace(end, gap->second);
    gaps.erase(gap);
    leaving.emplace(tenancy->last, tenancy);
    size = std::max(size, end);
  }
  return size;
}

}  // namespace bk::detail
