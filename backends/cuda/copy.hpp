#pragma once

#include "context.hpp"

namespace bk::cuda {

struct View {
  void* memory;
  DType dtype;
  Strides strides;
};

/// The axis of a real signal's spectrum, and that signal's length.
struct HalfSpectrum {
  int axis = -1;
  std::int64_t length = 0;
};

/// Copies elements between layouts, and between dtypes that have one compute type. A missing
/// imaginary part is 0, as are those of bins 0 and length / 2 of a half spectrum.
void copy(Context& context, const Shape& shape, const View& from, const View& to,
          HalfSpectrum half = {});

}  // namespace bk::cuda
