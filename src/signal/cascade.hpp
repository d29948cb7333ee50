#pragma once

#include "bk/signal.hpp"

/// Recursive filters in series, of which `lfilter` has one and `sosfilt` several.
namespace bk::detail {

/// Sections of one order, in the transposed direct form II. With each sample x, a section gives
/// y = b[0] x + z[0], and its state z[k] becomes b[k + 1] x - a[k] y + z[k + 1].
///
/// The channels are the last axis, so that a step works on vectors of them. Coefficients that all
/// channels share have a size of 1 there. All four have one precision and one device. `x` and
/// `state` have one dtype, and none is empty.
struct Cascade {
  Tensor b;      ///< [sections, order + 1, channels]
  Tensor a;      ///< [sections, order, channels], without the leading 1.
  Tensor x;      ///< [samples, channels]
  Tensor state;  ///< [sections, order, channels]

  std::int64_t sections() const { return a.shape(0); }
  std::int64_t order() const { return a.shape(1); }

  /// Some of the sections, on the input `samples`.
  Cascade part(const Slice& range, const Tensor& samples) const;
};

/// The output and the last state, under any transforms.
signal::Filtered apply_cascade(const Cascade& cascade);

/// The same, for operands that belong to no `grad` or `vmap`.
signal::Filtered run_cascade(const Cascade& cascade);

}  // namespace bk::detail
