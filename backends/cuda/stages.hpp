#pragma once

#include <initializer_list>
#include <list>
#include <map>
#include <vector>

#include "generator/pass.hpp"
#include "scatter.hpp"

namespace bk::cuda {

/// Any Kernel as passes, each of which can fill the device. A reduction leaves its results in a
/// temporary for the passes that need them, and passes that need nothing of each other share a
/// launch.
class Stages {
 public:
  /// An entry for each scatter, which is null where every launch must sort.
  using Presorted = std::vector<std::shared_ptr<const SortedIndices>>;

  Stages(Context& context, plugin::Kernel kernel);

  void launch(const plugin::Arguments& arguments, const Presorted& presorted = {}) const;

  /// Sorts the indices that follow from `constants` alone, where other buffers are null.
  Presorted presort(const plugin::Arguments& constants) const;

 private:
  using Passes = std::vector<const Pass*>;
  class Frame;

  /// Row-major over the axes of its first mask, then of its second, and so on.
  struct Temporary {
    DType dtype;
    std::vector<plugin::AxisMask> masks;
  };

  /// The numbers are those of temporaries' buffers.
  struct ScatterStage {
    Scatter scatter;
    const Pass* index_pass;
    int indices;
    int marks = -1;                              ///< For stores,
    Passes stores = {};                          ///< which read them.
    std::vector<std::pair<int, int>> sums = {};  ///< The values of each, and its part.
  };

  /// Each of these gives the number of what it adds. That of a temporary is its access's.
  int add_temporary(DType dtype, std::initializer_list<plugin::AxisMask> masks);
  plugin::ValueId add_value(const plugin::Value& value);
  plugin::Value load(int access) const;

  const Pass* add_pass(plugin::AxisMask outer, std::vector<plugin::Sink> stores);
  /// As many as it takes for their parameters to fit.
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
  const Pass* all_stores_ = nullptr;  ///< The same as one pass, which may overwrite what it loads.
  std::vector<ScatterStage> scatters_;

  /// So that launches with the same constant indices share their order. The key is the scatter and
  /// the buffers that its indices come from.
  mutable std::map<std::pair<const ScatterStage*, std::vector<void*>>,
                   std::weak_ptr<const SortedIndices>>
      sorted_;
  mutable std::mutex mutex_;
};

}  // namespace bk::cuda
