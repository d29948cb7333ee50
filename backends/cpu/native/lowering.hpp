#pragma once

#include <array>
#include <vector>

#include "bk/plugin/analysis.hpp"
#include "loop_plan.hpp"

namespace bk::cpu::native {

using plugin::ValueId;

/// How a Kernel's values are computed, where that differs from one at a time.
class Lowerings {
 public:
  struct Lowering {
    /// Its own, or if it is `fused`, two factors and then any other term.
    std::array<ValueId, 3> operands;
    bool fused = false;
    bool product_first = false;  ///< In a fused subtraction.
    int stage = 0;               ///< How many reductions must come before it, itself included.
    /// Whether it is costly and several passes along a row need it, so the first caches it.
    bool caches_row = false;
  };

  explicit Lowerings(const Plan& plan);

  const Lowering& operator[](ValueId id) const { return lowerings_[id]; }
  /// The two factors, if a sum over `id` may fuse them, or else `id` alone.
  std::array<ValueId, 3> term_of_sum(ValueId id) const;

  /// What `roots` depend on, in an order to compute it in, as far back as what `has` already.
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
