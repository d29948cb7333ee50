#pragma once

#include <cstddef>

#include "bk/plugin/work.hpp"

namespace bk::cpu {

enum class Planning : std::uint8_t {
  estimated,   ///< At once, or from what was measured before.
  repeatable,  ///< At once, whatever was measured before.
  measured,    ///< By timing candidates, within a limit. This overwrites both arrays.
};

/// An FFTW plan. FFTW's planner is not safe for threads, so making and destroying plans takes a
/// lock.
class FftPlan {
 public:
  /// The arrays are distinct, and aligned to 16 bytes.
  FftPlan(const plugin::Fft& work, int threads, Planning planning, void* input, void* output);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  /// On any such arrays, from any thread. A `real_backward` transform overwrites its input.
  void execute(void* input, void* output) const;

 private:
  plugin::FftKind kind_;
  bool single_;
  void* plan_;
};

}  // namespace bk::cpu
