#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "bk/plugin/extensions.hpp"
#include "bk/plugin/routine.hpp"
#include "src/core/staged_function.hpp"
#include "src/transform/emission.hpp"

/// Takes a graph through fusion to a list of launches. A compiled function and the body of a loop
/// share this, and differ in where they keep their buffers.
namespace bk::detail {

struct PlannedLaunch {
  /// A call has one only as its epilogue.
  bool has_kernel() const { return !fused.kernel.sinks.empty(); }

  /// The slots of a call are those of any epilogue, and then of its operands, any other results and
  /// any workspace.
  FusedKernel fused;
  std::vector<std::int64_t> offsets = {};  ///< Into each slot, in bytes.
  std::vector<int> written_slots = {};
  std::int64_t bytes = 0;  ///< Read and written.

  std::string_view call = {};                           ///< The op, if this is a call,
  std::shared_ptr<const plugin::Work> work = {};        ///< and its work,
  std::shared_ptr<const plugin::Routine> routine = {};  ///< or its loop or branch.
  int copied_slot = -1;      ///< If all that it does is copy a slot for an update, that slot.
  bool beside_next = false;  ///< Whether it runs at the same time as the next launch.
};

class LaunchPlan {
 public:
  /// Whether an exported slot is welcome in the memory of a donated one.
  using MayEndIn = std::function<bool(int exported_slot, int donated_slot)>;

  /// `exported` marks the slots that results refer to, and `donated` the arguments that may be
  /// overwritten.
  LaunchPlan(const Graph& graph, const Marks& exported, const Marks& donated, Device& device,
             const MayEndIn& may_end_in = {});

  /// The slot whose memory this one has. The launches name only those.
  int home(int slot) const { return homes_[slot]; }

  /// Gives an offset in the arena to each slot that is marked and used, and the arena's size.
  std::int64_t place(const Marks& in_arena, std::vector<std::int64_t>& offsets) const;

  std::vector<PlannedLaunch> launches;
  /// The size of each slot. After the graph's come the workspaces of loops and branches.
  std::vector<std::int64_t> slot_bytes;
  /// A sentence for each op that fell back to kernels.
  std::set<std::string> fallbacks;

 private:
  void add_kernel(const Graph& graph, FusedKernel fused);
  void add_call(const Graph& graph, const Root& root, Device& device);
  void fuse_epilogues(const Marks& exported, plugin::Epilogues& device);
  void postpone(const Graph& graph, const Marks& exported);
  void share_memory(const Marks& exported);
  void work_in_place(const Graph& graph, const Marks& exported, const Marks& donated,
                     const MayEndIn& may_end_in, std::int64_t min_bytes);

  std::vector<int> homes_;
};

constexpr std::int64_t bytes_of(DType dtype, std::int64_t count) {
  return count * static_cast<std::int64_t>(itemsize(dtype));
}

}  // namespace bk::detail
