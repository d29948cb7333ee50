#pragma once

#include <cstdint>
#include <vector>

#include "bk/backend.hpp"
#include "bk/signal.hpp"

/// The window over one axis of a radar's samples, and what it does to the bins of that axis.
namespace bk::workloads {

/// Its symmetric samples, in the working precision. It must keep two of them, for a spectrum.
Tensor taper(const Backend& backend, const signal::Window& window, std::int64_t length);

/// Those over their mean, so that a point reflector keeps its amplitude in an image. One will do.
Tensor unit_mean_taper(const Backend& backend, const signal::Window& window, std::int64_t length);

/// For each distance in bins, the correlation between the powers of white noise in two bins.
std::vector<double> noise_correlation(const Backend& backend, const signal::Window& window,
                                      std::int64_t length);

/// For each distance in bins from a target's strongest bin, the most of that bin's amplitude that
/// the target can put there, wherever it lies between bins.
std::vector<double> sidelobe_envelope(const Backend& backend, const signal::Window& window,
                                      std::int64_t length);

}  // namespace bk::workloads
