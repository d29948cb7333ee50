#pragma once

#include "row_work.hpp"
#include "work.hpp"

/// What the ways to correlate share.
namespace bk::cpu {

inline std::int64_t volume(const plugin::Correlation::Sizes& sizes) {
  return sizes[0] * sizes[1] * sizes[2];
}

/// The number of weights behind one result.
inline std::int64_t taps_of(const plugin::Correlation& work) {
  return volume(work.kernel) * work.in;
}

/// Output rows are counted through the batch and the first two spatial axes, and so are input rows.
/// This is the first input row that an output row reads.
inline std::int64_t first_input_row(const plugin::Correlation& work, std::int64_t row) {
  const std::int64_t plane = row / work.output[1];
  return (plane / work.output[0] * work.input[0] + plane % work.output[0] * work.stride[0]) *
             work.input[1] +
         row % work.output[1] * work.stride[1];
}

/// How many input rows after the first lies the one that a row of the kernel meets.
inline std::int64_t row_offset(const plugin::Correlation& work, std::int64_t kernel_row) {
  return kernel_row / work.kernel[1] * work.dilation[0] * work.input[1] +
         kernel_row % work.kernel[1] * work.dilation[1];
}

/// In additions. Multiply-adds in registers take a fraction of the time of a tile's additions.
inline double cost_of(const plugin::Correlation& work) {
  return static_cast<double>(work.batch * volume(work.output) * work.groups * work.out) *
         (static_cast<double>(taps_of(work)) / 2 + 4);
}

/// For few channels or few filters, where the other ways would leave vectors part empty.
std::unique_ptr<plugin::Work> prepare_direct(const plugin::Correlation& work, Context& context);

/// Weights that never change, and so can be packed once.
struct ConstantFilters {
  const void* weights = nullptr;
  std::int64_t tap_stride = 0;
  std::int64_t filter_stride = 0;
};

/// Vectors lie along the filters. Null if too many lanes would be wasted.
std::unique_ptr<RowWork> prepare_by_filters(const plugin::Correlation& work, Context& context,
                                            const ConstantFilters& constant = {});

/// For constant 3 x 3 filters over many channels, in float32. Otherwise null.
std::unique_ptr<RowWork> prepare_winograd(const plugin::Correlation& work, Context& context,
                                          const void* weights);

/// Vectors lie along the groups. Null unless each has one channel and one filter, and they fill a
/// vector.
std::unique_ptr<RowWork> prepare_by_channels(const plugin::Correlation& work, Context& context);

}  // namespace bk::cpu
