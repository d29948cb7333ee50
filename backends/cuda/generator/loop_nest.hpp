#pragma once

#include <vector>

#include "bk/plugin/kernel.hpp"

namespace bk::cuda {

/// The loops of a Kernel that is one launch: all of its sinks are stores, and no two points store
/// to one element. A store's `position`, if it has one, is a bool that says whether to store.
struct LoopNest {
  explicit LoopNest(plugin::Kernel source);

  /// Values and the stores that follow them, at each point of `spaces[space]`.
  struct Block {
    int space = 0;
    std::vector<plugin::ValueId> values = {};
    std::vector<plugin::ValueId> reductions = {};
    std::vector<plugin::Sink> stores = {};
  };

  plugin::Kernel kernel;
  /// The outer axes, and then the axes of each kind of inner loop.
  std::vector<plugin::AxisMask> spaces;
  /// What a point of the outer axes runs, in order. A block of space 0 is no loop.
  std::vector<Block> blocks;
  /// For each space, the accesses that its blocks use. Space 0 lists those of all.
  std::vector<std::vector<int>> accesses;
  /// For each space, those of them that it reads or writes as whole elements, with no index.
  std::vector<std::vector<int>> plain_accesses;
  /// For each space, those of them that it loads with no index.
  std::vector<std::vector<int>> plain_loads;
  /// Whether the only loop reduces, so that several blocks of threads can share a point.
  bool splittable = false;
  int value_count = 0;
};

}  // namespace bk::cuda
