#pragma once

#include <optional>

#include "src/transform/inlining.hpp"

namespace bk::detail {

/// Composes two index maps: that of a view of an elementwise step's result, and those of the step's
/// operands. A reader of the view can then read the operands in its place.
class ViewComposer {
 public:
  /// Coalesces the step's axes where every operand allows, so that more reshapes compose.
  explicit ViewComposer(const StepNode& node);

  /// Absent if the composed map is not affine, as when a reshape cuts across a transposed axis.
  std::optional<Term> compose(const Shape& domain, const Layout& view) const;

  /// Splits the axes of `reader` that run through several of the step's, as that of a `tile` does,
  /// if the map of `view` is affine then. `view` is one of the reader's own inputs.
  void split_axes_to_fit(Root& reader, const Layout& view) const;

 private:
  Shape coordinates(std::int64_t address) const;
  std::int64_t distance(int operand, const Shape& move) const;
  /// How many steps of `stride` exactly span one of the step's axes, or 0.
  std::int64_t extent_with_stride(std::int64_t stride) const;

  const StepNode& node_;
  Shape extents_;
  Shape axes_;  ///< For each extent, the fastest of the step's axes that were coalesced into it.
};

}  // namespace bk::detail
