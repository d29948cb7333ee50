#pragma once

#include "bk/backend.hpp"
#include "bk/signal.hpp"

/// The peaks of a range-Doppler map.
namespace bk::workloads {

/// Whether each cell is the greatest of the nine around it. Of equal neighbours, one is.
Tensor local_peaks(const Tensor& power);

/// Where the parabola through three evenly spaced values has its top, in steps from the middle one.
/// It is at most one step away, and 0 if they have no top.
Tensor parabola_top(const Tensor& before, const Tensor& middle, const Tensor& after);

/// The same for powers. A window's main lobe is nearly Gaussian, and so a parabola in decibels.
Tensor lobe_top(const Tensor& before, const Tensor& middle, const Tensor& after);

/// The most amplitude that the sidelobes of other targets can put into each of `cells`, which are
/// numbered row by row. Those targets are the peaks above the cell's `threshold` in its row and in
/// its column.
Tensor sidelobes_at(const Backend& backend, const Tensor& power, const Tensor& cells,
                    const Tensor& threshold, const signal::Window& window);

}  // namespace bk::workloads
