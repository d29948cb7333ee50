#pragma once

#include <string>
#include <vector>

#include "bk/tensor.hpp"

namespace bk::detail {

/// The elements in row-major order, in one notation and width, as NumPy writes them in an array.
std::vector<std::string> aligned_words(const Tensor& x);

/// A 0-d tensor, with the fewest digits that identify it.
std::string scalar_text(const Tensor& x);

}  // namespace bk::detail
