#pragma once

#include <array>
#include <vector>

#include "bk/plugin/analysis.hpp"
#include "loop_plan.hpp"

namespace bk::cpu::native {

using plugin::ValueId;

/// The gathers, with `id` among them, that together read 16 bytes in a row at one index, as linear
/// interpolation does. They are in the order of memory. Empty if there are no such.
std::vector<ValueId> adjacent_gathers(const Plan& plan, ValueId id);

/// Decisions for each of a Kernel's values: its place in the order, whether it fuses into a
/// multiply-add, and whether it is cached between passes over a row.
class Lowerings {
 public:
  struct Lowering {
    /// The value's operands, or for a fused multiply-add the two factors and any addend.
    std::array<ValueId, 3> operands;
    bool fused = false;
    bool product_first = false;  ///< In a fused subtraction, a * b - c and not c - a * b.
    int stage = 0;               ///< Its entry in `KernelAnalysis::reduction_depths`.
    /// Whether it is costly and several passes along a row need it, so the first caches it.
    bool caches_row = false;
  };

  explicit Lowerings(const Plan& plan);

  const Lowering& operator[](ValueId id) const { return lowerings_[id]; }
  /// The two factors, if a sum over `id` may fuse them, or else `id` alone.
  std::array<ValueId, 3> term_of_sum(ValueId id) const;

  /// The values that `roots` depend on, in an order to compute them in. The search stops at those
  /// for which `has(id)` is true.
  template <class Has>
  std::vector<ValueId> needed(const std::vector<ValueId>& roots, Has has) const {
    const std::vector<bool> wanted = backward_slice(kernel_, roots, [&](ValueId id) {
      return has(id) ? plugin::no_operands : lowerings_[id].operands;
    });
    std::vector<ValueId> list;
    for (const ValueId id : order_) {
      if (wanted[id]) list.push_back(id);
    }
    return list;
  }

 private:
  void choose_cached_rows(const Plan& plan);

  const plugin::Kernel& kernel_;
  bool has_fma_;
  plugin::KernelAnalysis analysis_;
  std::vector<Lowering> lowerings_;
  /// By stage, with each stage's reductions first, so that they can share their loops.
  std::vector<ValueId> order_;
};

}  // namespace bk::cpu::native
