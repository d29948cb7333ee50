#pragma once

#include <vector>

#include "bk/plugin/kernel.hpp"

namespace bk::cuda {

/// Places the values of one pass in loops. Its Kernel's sinks are all stores, and no two points
/// store to one element. A store's `position`, if it has one, is a bool predicate.
///
/// A space is a set of axes that one loop runs over. Space 0 is the outer axes, and a point is one
/// of its iterations.
struct LoopNest {
  explicit LoopNest(plugin::Kernel source);

  /// Straight-line code: values, and then terms of reductions or stores, at each
  /// iteration of `spaces[space]`.
  struct Section {
    int space = 0;
    std::vector<plugin::ValueId> values = {};
    std::vector<plugin::ValueId> reductions = {};
    std::vector<plugin::Sink> stores = {};
  };

  plugin::Kernel kernel;
  /// The outer axes, and then each distinct set of inner axes that a loop runs over.
  std::vector<plugin::AxisMask> spaces;
  /// What a point of the outer axes runs, in order. A section of space 0 is no loop.
  std::vector<Section> sections;
  /// For each space, the accesses that its sections use. Space 0 lists those of all.
  std::vector<std::vector<int>> accesses;
  /// For each space, those of them that it reads or writes as whole elements, with no index.
  std::vector<std::vector<int>> plain_accesses;
  /// For each space, those of them that it loads with no index.
  std::vector<std::vector<int>> plain_loads;
  /// Whether there is one inner loop and it only reduces, so that several thread blocks can share a
  /// point.
  bool splittable = false;
  int value_count = 0;
};

}  // namespace bk::cuda
