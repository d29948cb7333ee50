#pragma once

#include <vector>

#include "src/transform/grouping.hpp"

/// The last stage of fusion: a group becomes a Kernel.
namespace bk::detail {

/// Where a kernel's scalar comes from: an argument of the program, and its real (0) or imaginary
/// (1) part.
struct ScalarSource {
  int argument;
  int part;
};

struct FusedKernel {
  Kernel kernel;
  std::vector<int> slots;  ///< The graph's slot for each of the kernel's buffers.
  std::vector<ScalarSource> scalars;
};

/// `stored` marks the slots that are needed outside the group that computes them.
FusedKernel emit_kernel(const Graph& graph, const Group& group, const std::vector<bool>& stored);

}  // namespace bk::detail
