#pragma once

#include <vector>

#include "ir_builder.hpp"

/// Emits vector loads, stores, gathers and scatter-adds.
namespace bk::cpu::native {

/// Up to this stride, lanes are read by one wide load and a shuffle.
inline constexpr int64_t max_shuffled_stride = 4;

/// The lanes of one step along an axis. At the axis's end, only the first few are in use.
struct Lanes {
  int count = 1;
  int active = 1;
};

/// `x` with `filler` in the lanes that are not in use.
Val fill_inactive(const Val& x, Lanes lanes, const Val& filler);

/// Evenly spaced elements of a buffer, one for each lane. No memory beyond them is touched.
struct Elements {
  /// In the compute type.
  Val load(int part) const;
  /// Loads each lane from its own address plus its entry of `offsets`, in elements, if any.
  Val gather(int part, const std::vector<Val>& offsets) const;
  /// Loads 16 bytes of floats from each such address. It gives a vector of each lane's first
  /// number, one of each lane's second, and so on. There are at least as many lanes as numbers.
  std::vector<Val> gather_runs(const std::function<Val(int)>& offset_of) const;
  void store(int part, const Val& value) const;
  /// Both parts of complex elements.
  void store(const Val& real, const Val& imaginary) const;

  Val first;
  DType dtype;
  int64_t stride;
  Lanes lanes;
  bool streams = false;  ///< Whether stores of whole cache lines are non-temporal.
};

/// The first lanes of two or more vectors, then their second lanes, and so on.
Val interleaved(std::vector<Val> vectors, int lanes);

/// Partial sums are 8 bytes each: doubles for floats, and 64-bit integers for the rest.
Val as_partial_sum(const Val& x);

/// Adds each lane of `values` to the partial sum at `first` + `stride` * lane + `offsets`.
/// `lane_offset` gives the same offsets as scalars. Both may be absent.
void add_to_partial_sums(const Val& first, int64_t stride, Lanes lanes, const Val& values,
                         const Val& offsets = {}, const std::function<Val(int)>& lane_offset = {});

}  // namespace bk::cpu::native
