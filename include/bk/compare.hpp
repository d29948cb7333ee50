#pragma once

#include <cstdint>
#include <string>

#include "bk/tensor.hpp"

namespace bk {

/// Elements agree if |actual - expected| <= absolute + relative * |expected|. The defaults are
/// ONNX's.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

/// What `compare` finds.
struct Comparison {
  bool equal = false;           ///< The shapes and dtypes match, and all elements agree.
  std::int64_t mismatches = 0;  ///< The elements that do not agree.
  /// The row-major position of the element that exceeds its tolerance most, or comes nearest to
  /// that. It is -1 if there are no elements, or if the shapes or dtypes differ.
  std::int64_t worst = -1;
  double worst_difference = 0;  ///< The absolute difference at that position.
  std::string summary = {};     ///< One line for people to read.
};

/// NaN agrees with NaN, and an infinity with itself. The tensors may be on different devices.
BK_API Comparison compare(const Tensor& actual, const Tensor& expected,
                          const Tolerance& tolerance = {});

}  // namespace bk
