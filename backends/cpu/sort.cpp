// Stable argsort of rows: a radix sort, or a comparison sort for short ones.

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "work.hpp"

namespace bk::cpu {
namespace {

using std::int64_t;
using std::uint64_t;

struct Item {
  uint64_t key;
  int64_t position;

  friend auto operator<=>(const Item&, const Item&) = default;
};

/// An unsigned number that orders as `value` does.
template <class T>
uint64_t key_of(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, uint64_t>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits>(value + 0);  // Adding turns -0 into 0.
    return value != value       ? static_cast<Bits>(~Bits{0})
           : (bits & sign) != 0 ? static_cast<Bits>(~bits)
                                : bits | sign;
  } else {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

/// Gives whichever of the two spans ends up with the sorted items.
std::span<Item> sort_items(std::span<Item> items, std::span<Item> spare) {
  constexpr std::size_t min_radix_sort_length = 256;
  if (items.size() < min_radix_sort_length) {
    std::sort(items.begin(), items.end());
    return items;
  }
  uint64_t differing = 0;
  for (const Item& item : items) differing |= item.key ^ items[0].key;
  // A stable counting sort by each byte that differs, from the lowest.
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 255U) == 0) continue;
    std::array<std::size_t, 256> next{};
    for (const Item& item : items) ++next[item.key >> shift & 255U];
    for (std::size_t start = 0; std::size_t & count : next) start += std::exchange(count, start);
    for (const Item& item : items) spare[next[item.key >> shift & 255U]++] = item;
    std::swap(items, spare);
  }
  return items;
}

template <class T>
class SortWork final : public plugin::Work {
 public:
  SortWork(const plugin::Sort& work, Context& context) : work_(work), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    const auto length = static_cast<std::size_t>(work_.length);
    const uint64_t flip = work_.descending ? ~uint64_t{0} : 0;
    context_.parallel_for(
        work_.rows, 200 * static_cast<double>(work_.rows * work_.length),
        [&](int64_t begin, int64_t end) {
          const Scratch scratch(context_.allocator(), 2 * length * sizeof(Item));
          Item* items = reinterpret_cast<Item*>(scratch.data());
          for (int64_t row = begin; row < end; ++row) {
            const T* values = static_cast<const T*>(arguments.buffers[0]) + row * work_.length;
            for (int64_t i = 0; i < work_.length; ++i) items[i] = {key_of(values[i]) ^ flip, i};
            int64_t* positions = static_cast<int64_t*>(arguments.buffers[1]) + row * work_.length;
            for (const Item& item : sort_items({items, length}, {items + length, length}))
              *positions++ = item.position;
          }
        });
  }

 private:
  plugin::Sort work_;
  Context& context_;
};

}  // namespace

std::unique_ptr<plugin::Work> prepare(const plugin::Sort& work, Context& context) {
  switch (work.dtype) {
    case int64: return std::make_unique<SortWork<int64_t>>(work, context);
    case uint64: return std::make_unique<SortWork<uint64_t>>(work, context);
    case float32: return std::make_unique<SortWork<float>>(work, context);
    default: return std::make_unique<SortWork<double>>(work, context);
  }
}

}  // namespace bk::cpu
