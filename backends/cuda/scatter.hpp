#pragma once

#include "context.hpp"

namespace bk::cuda {

/// A sink with an index, whose indices a launch has left in a buffer as [rows, along]. Sorting
/// them, in place of atomics, makes every run give the same bits.
struct Scatter {
  /// Sets the bools [rows, along] of the stores that no later one overwrites.
  void mark_last(Context& context, const plugin::Arguments& arguments, void* marks) const;
  /// Writes the sink's buffer from `values`, which is [rows, along, across] in its compute type.
  void add(Context& context, const plugin::Arguments& arguments, void* values) const;

  int rank;
  int access;
  int buffer;
  DType dtype;
  int part;
  plugin::AxisMask rows;    ///< The axes of both the access and the index.
  plugin::AxisMask along;   ///< Those along which points may meet in one element.
  plugin::AxisMask across;  ///< Those of the access alone.
  int indices = -1;
};

}  // namespace bk::cuda
