#pragma once

#include <functional>

#include "fft_plans.hpp"

/// cuFFT may compute several signals of a batch as one. A NaN in one of them then reaches the
/// others, and so does the rounding error of a large one. Which plans do so is not documented.
namespace bk::cuda {

using RunPlan = std::function<void(void* in, void* out)>;

/// Whether a plan mixes the signals of its batch. It finds out by trial, and so waits for the
/// device and overwrites `out`.
bool mixes_signals(Context& context, const Transform& transform, const RunPlan& run, void* out);

/// Runs a plan that mixes signals, after scaling each to a peak near 1 and zeroing those that are
/// not finite, which give NaN throughout. That costs three more passes over the data.
void run_apart(Context& context, const Transform& transform, const RunPlan& run, void* in,
               void* out);

}  // namespace bk::cuda
