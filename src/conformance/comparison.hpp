#pragma once

#include <string>
#include <vector>

#include "bk/tensor.hpp"

namespace bk::conformance {

/// What the error of a floating result is measured against. Other results must always be equal.
enum class Accuracy : std::uint8_t {
  exact,
  /// The element's own size; for a complex one, that or 1.
  each,
  /// The largest size among the results, the operands and 1. It suits sums, whose terms may cancel.
  whole,
  /// As `whole`. How far a NaN or an infinity spreads along a transformed line depends on the
  /// algorithm, so the result need only show some of those that are expected.
  spectrum,
};

/// Says how `result` differs from `expected`, or is empty if it is right. Zeros of either sign are
/// equal, and so are NaNs.
BK_API std::string difference(const Tensor& result, const Tensor& expected, Accuracy accuracy,
                              const std::vector<Tensor>& operands = {});

}  // namespace bk::conformance
