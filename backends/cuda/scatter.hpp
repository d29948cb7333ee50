#pragma once

#include "context.hpp"

namespace bk::cuda {

/// What sorting a scatter's indices has found.
struct SortedIndices {
  Scratch marks;   ///< For stores: the bools [rows, along] of those that no later one overwrites.
  Scratch order;   ///< For sums: the positions that sort each row,
  Scratch starts;  ///< and where each index begins among them.
  std::int64_t longest = 0;  ///< A bound on how often one index occurs in a row.
};

/// The sinks that write to one access through one index. Sorting the indices, in place of atomics,
/// makes every run give the same bits.
struct Scatter {
  /// `indices` are [rows, along].
  SortedIndices sort(Context& context, const plugin::Geometry& geometry, void* indices) const;
  /// Makes `longest` exact, which may save each sum a launch. It waits for the device.
  void measure(Context& context, const plugin::Geometry& geometry, SortedIndices& sorted) const;
  /// Writes one part of each element of the buffer from `values`, which is [rows, along, across] in
  /// its compute type.
  void add(Context& context, const plugin::Arguments& arguments, const SortedIndices& sorted,
           void* values, int part) const;

  plugin::SinkKind kind;
  int rank;
  int access;
  int buffer;
  DType dtype;
  plugin::AxisMask rows;    ///< The axes of both the access and the index.
  plugin::AxisMask along;   ///< The other axes of the domain, along which points may collide.
  plugin::AxisMask across;  ///< The axes of the access that the index lacks.
};

}  // namespace bk::cuda
