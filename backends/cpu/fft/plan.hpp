#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <string>

#include "bk/plugin/work.hpp"

namespace bk::cpu {

enum class Planning : std::uint8_t {
  estimated,   ///< By what has been measured, and failing that by rules of thumb.
  repeatable,  ///< By those rules alone.
};

/// An FFTW plan. FFTW's planner is not safe for threads, so making and destroying plans takes a
/// lock.
class FftPlan {
 public:
  /// Nothing is timed here. `wisdom` is FFTW's record of what another process has measured.
  FftPlan(const plugin::Fft& work, int threads, Planning planning, const std::string& wisdom = {});
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  /// On distinct arrays that are aligned to 16 bytes, from any thread. A `real_backward` transform
  /// overwrites its input.
  void execute(void* input, void* output) const;

 private:
  plugin::FftKind kind_;
  bool single_;
  void* plan_;
};

inline std::int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

inline std::size_t input_bytes(const plugin::Fft& work) {
  const std::size_t parts = work.kind == plugin::FftKind::real_forward ? 1 : 2;
  return count_of(work.kind == plugin::FftKind::real_backward ? work.spectrum_shape()
                                                              : work.shape) *
         parts * itemsize(work.precision);
}

inline std::size_t output_bytes(const plugin::Fft& work) {
  const std::size_t parts = work.kind == plugin::FftKind::real_backward ? 1 : 2;
  return count_of(work.kind == plugin::FftKind::real_forward ? work.spectrum_shape() : work.shape) *
         parts * itemsize(work.precision);
}

inline bool is_aligned_for_fftw(const void* array) {
  return reinterpret_cast<std::uintptr_t>(array) % 16 == 0;
}

}  // namespace bk::cpu
