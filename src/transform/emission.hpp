#pragma once

#include <vector>

#include "src/transform/grouping.hpp"

/// The last stage of fusion: a group becomes a Kernel.
namespace bk::detail {

struct ScalarSource {
  int argument;
  int part;
};

struct FusedKernel {
  Kernel kernel;
  std::vector<int> slots;  ///< For each buffer.
  std::vector<ScalarSource> scalars;
};

/// `stored` marks the slots that are needed outside the group that computes them.
FusedKernel emit_kernel(const Graph& graph, const Group& group, const std::vector<bool>& stored);

}  // namespace bk::detail
