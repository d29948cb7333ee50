#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "context.hpp"
#include "loop_plan.hpp"

namespace bk::cpu::native {

/// The large operands that a Kernel reads across their rows. Each band of its points has its part
/// of them transposed into the cache first, so that the code reads and writes only along rows.
///
/// Read where they are, a column's elements would evict each other whenever the rows are a power of
/// two apart, which can take a hundred times as long.
class TransposedOperands {
 public:
  /// Runs trips of the loop that threads share, on these buffers.
  using Run = std::function<void(const plugin::Arguments&, int64_t begin, int64_t end)>;

  /// Null if it has no such operands, or if no band of them fits the cache.
  static std::unique_ptr<TransposedOperands> of(const plugin::Kernel& kernel);

  /// Of the Kernel that reads the copies.
  const Plan& plan() const { return *plan_; }
  void run_in_bands(const plugin::Arguments& arguments, int64_t begin, int64_t end,
                    Context& context, const Run& run) const;

 private:
  struct Operand {
    int access;
    int crossing;       ///< The axis along which it is contiguous.
    int64_t start = 0;  ///< Of its copy within the scratch, in bytes.
  };

  TransposedOperands(const plugin::Kernel& kernel, std::vector<Operand> operands, int along,
                     int banded);

  /// Transposes a band's part of an operand, at each point of the other axes from `axis` on.
  void copy(const Operand& operand, const std::byte* from, int axis, int64_t band_length,
            std::byte* to) const;

  plugin::Kernel given_;
  plugin::Kernel reading_copies_;
  std::vector<Operand> operands_;
  int along_;   ///< The axis along which the copies are contiguous.
  int banded_;  ///< The axis that is cut into bands.
  int64_t band_length_ = 1;
  int64_t scratch_bytes_ = 0;
  std::optional<Plan> plan_;
};

}  // namespace bk::cpu::native
