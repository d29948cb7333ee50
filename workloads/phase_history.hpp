#pragma once

#include "bk/workloads/imaging.hpp"

namespace bk::workloads {

/// The part of `check_phase_history` that reads no values.
void check_layout(const PhaseHistory& history);

void check_grid(const ImageGrid& grid);

/// Views of some of the pulses.
PhaseHistory pulses_of(const PhaseHistory& history, const Slice& pulses);

/// On the backend: the samples in its precision, and the rest in float64.
PhaseHistory moved_to(const Backend& backend, const PhaseHistory& history);

}  // namespace bk::workloads
