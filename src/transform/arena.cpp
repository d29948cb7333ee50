#include "src/transform/arena.hpp"

#include <algorithm>
#include <map>

#include "src/core/fail.hpp"

namespace bk::detail {

namespace {

std::int64_t padded(const Tenancy& tenancy) {
  constexpr std::int64_t alignment = 64;
  return (tenancy.bytes + alignment - 1) / alignment * alignment;
}

/// Each takes the lowest place that is free when it starts.
std::int64_t place_in_turn(std::vector<Tenancy*> tenancies) {
  std::ranges::stable_sort(tenancies, {}, &Tenancy::first);
  std::multimap<int, const Tenancy*> leaving;
  std::map<std::int64_t, std::int64_t> gaps{
      {0, INT64_MAX}};  // From where each starts to where it ends.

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

/// The largest choose first, which leaves fewer gaps but takes quadratic time.
std::int64_t place_by_size(std::vector<Tenancy*> tenancies) {
  std::ranges::stable_sort(tenancies, std::greater(), &Tenancy::bytes);
  std::vector<const Tenancy*> placed;  // In the order of their offsets.
  std::int64_t size = 0;
  for (Tenancy* tenancy : tenancies) {
    tenancy->offset = 0;
    for (const Tenancy* other : placed) {
      if (other->offset >= tenancy->offset + padded(*tenancy)) break;
      if (other->first <= tenancy->last && tenancy->first <= other->last)
        tenancy->offset = std::max(tenancy->offset, other->offset + padded(*other));
    }
    placed.insert(std::ranges::upper_bound(placed, tenancy->offset, {}, &Tenancy::offset), tenancy);
    size = std::max(size, tenancy->offset + padded(*tenancy));
  }
  return size;
}

}  // namespace

std::int64_t plan_arena(const std::vector<Tenancy*>& tenancies) {
  constexpr std::int64_t large_arena = std::int64_t{1} << 26;
  constexpr std::size_t most_sorted = 10'000;
  const std::int64_t in_turn = place_in_turn(tenancies);
  if (in_turn < large_arena || in_turn > INT64_MAX / std::int64_t{most_sorted} ||
      tenancies.size() > most_sorted)
    return in_turn;
  const std::int64_t by_size = place_by_size(tenancies);
  return by_size <= in_turn ? by_size : place_in_turn(tenancies);
}

}  // namespace bk::detail
