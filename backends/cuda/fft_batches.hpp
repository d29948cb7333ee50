#pragma once

#include <functional>

#include "fft_plans.hpp"

/// cuFFT may compute several signals of a batch as one. A NaN in one of them then reaches the
/// others, and so does the rounding error of a large one. Which plans do so is not documented.
namespace bk::cuda {

using RunPlan = std::function<void(void* in, void* out)>;

/// Finds out by trial, and so waits for the device. It overwrites `out`.
bool mixes_signals(Context& context, const Transform& transform, const RunPlan& run, void* out);

/// Runs such a plan on signals that are all finite and of one size, at the cost of three more
/// passes over the data. A signal that was not finite gives NaN throughout.
void run_apart(Context& context, const Transform& transform, const RunPlan& run, void* in,
               void* out);

}  // namespace bk::cuda
