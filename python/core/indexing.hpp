#pragma once

#include "calls.hpp"

/// An index of NumPy's, taken apart for reading and for updating.
namespace bk::python {

/// One entry of an index. A mask has become an array for each of its axes.
struct Entry {
  enum class Kind : std::uint8_t { new_axis, ellipsis, slice, integer, array };

  Kind kind;
  Slice range = {};
  int64_t position = 0;
  Tensor positions = {};
  int64_t mask_size = -1;
  bool on_new_axis = false;  ///< For a mask with no axes, which takes all or none of a new one.
};

using Kind = Entry::Kind;

std::vector<Entry> entries_of(In x, nb::handle index);
int count_of(const std::vector<Entry>& entries, Kind kind);
/// How many axes of `x` the entries leave to an ellipsis.
int ellipsis_axes(In x, const std::vector<Entry>& entries);
/// `position`, counted from the start of its axis. One out of range is an IndexError.
int64_t position_within(In x, int axis, int64_t position);
Tensor picked(In x, const std::vector<Entry>& entries);

}  // namespace bk::python
