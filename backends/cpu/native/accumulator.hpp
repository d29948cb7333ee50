#pragma once

#include <deque>

#include "bk/plugin/kernel.hpp"
#include "memory.hpp"

namespace bk::cpu::native {

/// The most terms that a lane adds in its own precision before they are flushed to a float64 sum.
inline constexpr int64_t max_plain_terms = 32;

/// A running reduction in registers, with a partial result for each lane.
class Accumulator {
 public:
  /// `folds` says whether the result is also reduced across the lanes. `terms` counts those that
  /// one lane takes.
  Accumulator(IrBuilder& ir, plugin::Reducer reducer, DType type, int lanes, bool folds,
              int64_t terms);

  void add(const Val& value, Lanes lanes);
  /// Adds a * b, rounded once. An accumulator takes values or products, and not both.
  void add_product(const Val& a, const Val& b, Lanes lanes);

  /// For argmin and argmax.
  void add_at(const Val& value, const Val& position, Lanes lanes);
  /// Promises, before the first `add_at`, that positions start at 0 and rise in each lane. A tie
  /// then needs no look at them.
  void expect_positions_in_order();

  bool is_long() const { return flushed_.present() && !adds_wide_; }
  /// Adds the lanes' plain sums into the float64 sum, and clears them.
  void flush();
  /// For a floating sum of more than `max_plain_terms`, this is a double whatever the terms' type.
  Val result();

  /// An extreme value and its position.
  using Candidate = std::pair<Val, Val>;
  /// For argmin and argmax, whose `result` is the position alone.
  Candidate winner() const;

 private:
  Val identity() const;
  Val combine(const Val& a, const Val& b) const;
  Val folded(Val x) const;

  Candidate best() const;
  Candidate better(const Candidate& a, const Candidate& b) const;

  plugin::Reducer reducer_;
  DType dtype_;
  Type type_;
  bool folds_;
  Val plain_;
  Val position_;  ///< Of the value in `plain_`, for argmin and argmax.
  Val flushed_;
  Val lost_;  ///< What `flushed_` has rounded away, for float64.
  Val wide_;  ///< Takes the values of a very long float32 sum, in float64.
  bool adds_wide_ = false;
  bool in_order_ = false;
};

/// The accumulators that one nest of loops adds to.
class AccumulatorSet {
 public:
  explicit AccumulatorSet(IrBuilder& ir);

  /// Call it after each trip of the innermost loop, in which a lane gains `terms`. It emits the
  /// flush of long sums every `max_plain_terms`.
  void count(int64_t terms);

  std::deque<Accumulator> all;

 private:
  Val counter_;
};

}  // namespace bk::cpu::native
