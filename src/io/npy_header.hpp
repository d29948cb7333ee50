#pragma once

#include <string>
#include <string_view>

#include "bk/dtype.hpp"
#include "bk/error.hpp"
#include "bk/shape.hpp"

namespace bk::detail {

/// A sound file that holds something other than plain numbers.
struct NotNumeric : FileError {
  using FileError::FileError;
};

struct NpyHeader {
  DType dtype = float32;
  bool swapped = false;  ///< Whether the byte order is not the host's.
  bool fortran_order = false;
  Shape shape;
};

/// Reads the Python dictionary in a .npy header. A failure is an Error that does not name the file.
NpyHeader parse_npy_header(std::string_view text);

/// All that comes before the elements, in version 1 of the format.
std::string npy_preamble(DType dtype, const Shape& shape);

}  // namespace bk::detail
