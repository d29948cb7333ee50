#include "src/transform/side_by_side.hpp"

#include <algorithm>

namespace bk::detail {
namespace {

/// Shorter loops would not repay waking a thread.
constexpr std::int64_t min_paired_bytes = std::int64_t{1} << 20;
/// A pair cannot be interrupted, so it must be over in about a second.
constexpr std::int64_t max_paired_bytes = std::int64_t{8} << 30;
/// A loop waits for its partner through at most this many launches.
constexpr std::ptrdiff_t max_partner_distance = 16;

bool is_of_known_length(const plugin::Routine& routine) {
  return !routine.count && !routine.condition &&
         std::ranges::none_of(routine.body, [](const plugin::Statement& statement) {
           return std::holds_alternative<std::shared_ptr<const plugin::Routine>>(statement.work);
         });
}

/// Whether `writer` writes memory that `other` reads or writes.
bool disturbs(const LaunchPlan& plan, const PlannedLaunch& writer, const PlannedLaunch& other) {
  return std::ranges::any_of(writer.written_slots, [&](int slot) {
    return std::ranges::count(other.fused.slots, plan.home(slot)) != 0;
  });
}

}  // namespace

void pair_independent_loops(LaunchPlan& plan, const plugin::SideBySide& device) {
  const auto suits = [&](const PlannedLaunch& launch) {
    return launch.routine && launch.bytes >= min_paired_bytes && launch.bytes <= max_paired_bytes &&
           is_of_known_length(*launch.routine) &&
           device.gains_side_by_side(launch.bytes / launch.routine->length);
  };
  std::vector<PlannedLaunch>& launches = plan.launches;
  for (auto first = launches.begin(); first != launches.end(); ++first) {
    if (!suits(*first)) continue;
    for (auto second = first + 1;
         second != launches.end() && second - first <= max_partner_distance; ++second) {
      if (disturbs(plan, *first, *second) || disturbs(plan, *second, *first)) break;
      if (!suits(*second) || first->bytes > 2 * second->bytes || second->bytes > 2 * first->bytes)
        continue;
      first->beside_next = true;
      std::rotate(first, first + 1, second);
      first = second;
      break;
    }
  }
}

}  // namespace bk::detail
