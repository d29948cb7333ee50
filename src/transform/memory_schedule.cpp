#include "src/transform/memory_schedule.hpp"

#include <algorithm>
#include <numeric>

namespace bk::detail {

std::vector<int> postpone_launches(const std::vector<Footprint>& launches,
                                   const std::vector<std::int64_t>& bytes) {
  // Smaller results are better made while their operands are in the cache.
  constexpr double min_postponed_bytes = 1 << 18;
  const auto count = static_cast<int>(launches.size());
  // A launch's turn is the position that it is delayed to. Launches with one turn keep their order.
  std::vector<int> turns(launches.size()), next_use(bytes.size(), count - 1),
      last_use(bytes.size());
  for (int launch = count - 1; launch >= 0; --launch) {
    Footprint own = launches[launch];
    int turn = count - 1;
    double saved = 0;
    for (const int buffer : own.writes) {
      turn = std::min(turn, next_use[buffer]);
      saved += static_cast<double>(bytes[buffer]);
    }
    if (saved < min_postponed_bytes) turn = launch;
    std::ranges::sort(own.reads, {}, [&](int buffer) { return last_use[buffer]; });
    for (const int buffer : own.reads) {
      saved -= static_cast<double>(bytes[buffer]);
      if (saved <= 0) turn = std::min(turn, std::max(launch, last_use[buffer]));
    }
    turns[launch] = turn;
    for (const std::vector<int>* buffers : {&own.reads, &own.writes}) {
      for (const int buffer : *buffers) {
        next_use[buffer] = std::min(next_use[buffer], turn);
        last_use[buffer] = std::max(last_use[buffer], turn);
      }
    }
  }
  std::vector<int> order(launches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int launch) { return turns[launch]; });
  return order;
}

}  // namespace bk::detail
