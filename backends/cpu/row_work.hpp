#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "bk/plugin/device.hpp"
#include "bk/plugin/extensions.hpp"

namespace bk::cpu {

/// A product, correlation or FFT that can give any run of its result's rows alone, so that an
/// epilogue can take them while they are in the cache.
class RowWork : public plugin::Work, public plugin::Specializable {
 public:
  struct Rows {
    std::int64_t count;
    std::int64_t length;  ///< In elements.
    /// Fewer than this many at a time would not repay going through the second operand.
    std::int64_t min_run;
    double cost;            ///< Of them all, in the unit of `parallel_work`.
    std::int64_t unit = 1;  ///< A run that starts or ends between multiples of this wastes work.
    bool suits_columns = false;  ///< Whether threads do better to share the columns.
  };

  virtual Rows rows() const = 0;
  /// `result` is the place of row `begin`.
  virtual void compute_rows(void* const* operands, std::int64_t begin, std::int64_t end,
                            void* result) const = 0;
  /// The run whose inputs `compute_rows` reads, which may be longer than the one that it gives.
  virtual std::pair<std::int64_t, std::int64_t> rows_worked_on(std::int64_t begin,
                                                               std::int64_t end) const {
    return {begin, end};
  }

  /// The same work for a second operand that never changes. Null if that gains nothing.
  virtual std::unique_ptr<RowWork> with_constant(const void* /*second*/) const { return nullptr; }
  std::unique_ptr<plugin::Work> specialize(const plugin::Arguments& constants) const final {
    return constants.buffers[1] != nullptr ? with_constant(constants.buffers[1]) : nullptr;
  }
};

/// Where a whole array would start, given the place of a chunk that lies `offset` bytes into it.
inline void* origin_of(void* chunk, std::int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(chunk) - offset);
}

}  // namespace bk::cpu
