#pragma once

#include <initializer_list>
#include <list>
#include <map>
#include <vector>

#include "generator/pass.hpp"
#include "scatter.hpp"

namespace bk::cuda {

/// Splits a Kernel where it needs a barrier across the grid, into passes that can each fill the
/// device. A reduction leaves its results in a temporary for the passes that need them, and
/// independent passes share a launch.
class Stages {
 public:
  /// For each scatter, its indices sorted ahead of time, or null if every launch must sort them.
  using Presorted = std::vector<std::shared_ptr<const SortedIndices>>;

  Stages(Context& context, plugin::Kernel kernel);

  void launch(const plugin::Arguments& arguments, const Presorted& presorted = {}) const;

  /// Sorts the indices of each scatter that depends on constant buffers alone. `constants` has null
  /// for every other buffer.
  Presorted presort(const plugin::Arguments& constants) const;

 private:
  using Passes = std::vector<const Pass*>;
  class Frame;

  /// Row-major over the axes of its first mask, then of its second, and so on.
  struct Temporary {
    DType dtype;
    std::vector<plugin::AxisMask> masks;
  };

  /// One scatter, whose indices `index_pass` writes to a temporary to be sorted. `indices` and
  /// `marks` are the buffer numbers of temporaries.
  struct ScatterStage {
    Scatter scatter;
    const Pass* index_pass;
    int indices;
    int marks = -1;      ///< For stores: `SortedIndices::marks`,
    Passes stores = {};  ///< and the passes that store where marked.
    /// For sums: the buffer of each sink's values, and its complex part.
    std::vector<std::pair<int, int>> sums = {};
  };

  /// Gives the number of the temporary's access.
  int add_temporary(DType dtype, std::initializer_list<plugin::AxisMask> masks);
  plugin::ValueId add_value(const plugin::Value& value);
  plugin::Value load(int access) const;

  const Pass* add_pass(plugin::AxisMask outer, std::vector<plugin::Sink> stores);
  /// Splits `stores` among as many passes as it takes for each one's parameters to fit a launch.
  void add_passes(Passes& list, plugin::AxisMask outer, std::span<const plugin::Sink> stores);
  void add_inner_reductions(const std::vector<bool>& needed);
  void add_reduce_sinks(const std::vector<plugin::Sink>& sinks);
  void add_scatter(std::vector<plugin::Sink> sinks);

  bool stores_in_place(const plugin::Arguments& arguments) const;

  Context& context_;
  plugin::Kernel kernel_;  ///< With the temporaries after its own buffers and accesses.
  std::size_t own_accesses_;
  std::vector<Temporary> temporaries_;
  std::list<Pass> passes_;
  std::vector<Passes> inner_;  ///< The reductions that other values use, by depth.
  Passes outer_;               ///< The reductions of sinks, and the values of scatters.
  Passes stores_;
  /// All of `stores_` as one pass, for when they overwrite what they load.
  const Pass* all_stores_ = nullptr;
  std::vector<ScatterStage> scatters_;

  /// So that launches with the same constant indices share their order. The key is the scatter and
  /// the buffers that its indices come from.
  mutable std::map<std::pair<const ScatterStage*, std::vector<void*>>,
                   std::weak_ptr<const SortedIndices>>
      sorted_;
  mutable std::mutex mutex_;
};

}  // namespace bk::cuda
