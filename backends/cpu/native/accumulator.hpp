#pragma once

#include <deque>

#include "bk/plugin/kernel.hpp"
#include "memory.hpp"

namespace bk::cpu::native {

/// The most terms that a lane adds in its own precision before they go to a more exact sum.
inline constexpr int64_t max_plain_terms = 32;

/// A running reduction in registers, with a partial result for each lane.
class Accumulator {
 public:
  /// `folds` says whether the lanes are reduced together too. `terms` counts those of one lane.
  Accumulator(IrBuilder& ir, plugin::Reducer reducer, DType type, int lanes, bool folds,
              int64_t terms);

  void add(const Val& value, Lanes lanes);
  /// Adds a * b, rounded once. An accumulator takes values or products, and not both.
  void add_product(const Val& a, const Val& b, Lanes lanes);

  bool is_long() const { return exact_.present() && !adds_wide_; }
  /// Moves the plain sums to the exact one.
  void flush();
  /// A long sum of floats is a double.
  Val result();

 private:
  Val identity() const;
  Val combine(const Val& a, const Val& b) const;
  Val folded(Val x) const;

  plugin::Reducer reducer_;
  DType dtype_;
  Type type_;
  bool folds_;
  Val plain_;
  Val exact_;
  Val lost_;  ///< What `exact_` has rounded away, for float64.
  Val wide_;  ///< Takes the values of a very long float32 sum, in float64.
  bool adds_wide_ = false;
};

/// The accumulators that one nest of loops adds to.
class AccumulatorSet {
 public:
  explicit AccumulatorSet(IrBuilder& ir);

  /// Call it after each step of the innermost loop, in which a lane gains `terms`.
  void count(int64_t terms);

  std::deque<Accumulator> all;

 private:
  Val counter_;
};

}  // namespace bk::cpu::native
