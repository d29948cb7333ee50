#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "context.hpp"
#include "measured_plan.hpp"
#include "strip_fft.hpp"

namespace bk::cpu {

/// A large transform as passes of short ones along contiguous lines, which threads share.
///
/// Each axis is a pass. One that is not the last in memory is done in strips that stay in the
/// cache. A very long complex line is seen as a matrix, by Bailey's four-step method.
///
/// FFTW's own plans for such transforms take seconds to measure and are slow if estimated, and its
/// threaded ones do a quarter more work. The bits of these do not depend on the threads.
class FftPasses {
 public:
  static bool suits(const plugin::Fft& work);

  /// The plans of the lines are added to `plans`, which must outlive this.
  FftPasses(const plugin::Fft& work, bool repeatable, std::deque<MeasuredPlan>& plans);

  /// The arrays are distinct, and the input is left as it is.
  void execute(const void* input, void* output, int threads, Context& context) const;

  /// Whether it is one pass along the last axis, so that any run of rows can be done alone.
  bool is_by_rows() const {
    return passes_.size() == 1 && passes_[0].inner == 1 && work_.shape.back() > 1;
  }
  /// Then this transforms `count` rows, from the one numbered `first`, on the calling thread.
  /// `output` is the place of that row.
  void execute_rows(const void* input, std::int64_t first, std::int64_t count, void* output,
                    Context& context) const;

  /// The transforms along the middle axis of [outer, length, inner].
  struct Pass {
    const MeasuredPlan* plan;  ///< For one or several lines of `length`.
    std::int64_t outer;
    std::int64_t length;
    std::int64_t inner;
    /// Only for the first pass of the four-step method, which multiplies its results by twiddle
    /// factors and writes them as [outer, inner, length]. Each line's factors are products of a
    /// coarse and a fine root of unity, and this has those for each line in turn.
    std::vector<std::byte> twiddles = {};
    std::optional<StripFft> strips = {};  ///< In place of `plan`, where it suits.
  };

 private:
  plugin::Fft work_;
  std::vector<Pass> passes_;
};

}  // namespace bk::cpu
