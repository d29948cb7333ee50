#pragma once

#include <cstdint>

#include "bk/plugin/device.hpp"

namespace bk::cpu {

/// A product or a correlation that can give any run of its result's rows alone, so that an
/// epilogue can take them while they are in the cache.
class RowWork : public plugin::Work {
 public:
  struct Rows {
    std::int64_t count;
    std::int64_t length;  ///< In elements.
    /// Fewer than this many at a time would not repay going through the second operand.
    std::int64_t min_run;
    double cost;            ///< Of them all, in the unit of `parallel_work`.
    std::int64_t unit = 1;  ///< A run that starts or ends between multiples of this wastes work.
  };

  virtual Rows rows() const = 0;
  /// On the calling thread. `result` is the place of row `begin`.
  virtual void compute_rows(void* const* operands, std::int64_t begin, std::int64_t end,
                            void* result) const = 0;
};

}  // namespace bk::cpu
