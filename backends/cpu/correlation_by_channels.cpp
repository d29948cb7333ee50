// Depthwise correlation, vectorised along the channels.

#include <algorithm>
#include <array>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// Each channel has one filter of its own, so a vector of channels meets a vector of weights.
template <class T>
class ByChannels final : public plugin::Work {
 public:
  ByChannels(const Correlation& work, Context& context) : work_(work), context_(context) {
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column)
        offsets_.push_back((row_offset(work, row) * work.input[2] + column * work.dilation[2]) *
                           work.groups);
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t columns = work_.output[2], spans = (columns - 1) / span + 1,
                  channels = work_.groups;
    context_.parallel_for(
        work_.batch * work_.output[0] * work_.output[1] * spans, cost_of(work_),
        [&](int64_t begin, int64_t end) {
          const T* weights = static_cast<const T*>(arguments.buffers[1]);
          for (int64_t task = begin; task < end; ++task) {
            const int64_t row = task / spans, stop = std::min(columns, (task % spans + 1) * span);
            const T* x = static_cast<const T*>(arguments.buffers[0]) +
                         first_input_row(work_, row) * work_.input[2] * channels;
            T* result = static_cast<T*>(arguments.buffers[2]) + row * columns * channels;
            int64_t column = task % spans * span;
            for (; column + block <= stop; column += block) tile<block>(x, weights, result, column);
            for (; column < stop; ++column) tile<1>(x, weights, result, column);
          }
        });
  }

 private:
  static constexpr int block = 7;
  /// Rows are cut into spans, so that threads can share one long signal.
  static constexpr int64_t span = int64_t{64} * block;

  template <int pixels>
  void tile(const T* x, const T* weights, T* result, int64_t column) const {
    const int64_t channels = work_.groups, gap = work_.stride[2] * channels;
    for (int64_t next = 0; next < channels; next += vector_lanes<T>) {
      // The last vector may overlap the one before it.
      const int64_t channel = std::min(next, channels - vector_lanes<T>);
      std::array<Simd<T>, pixels> sums{};
      const T* weight = weights + channel;
      for (const int64_t offset : offsets_) {
        const auto factor = load_unaligned<Simd<T>>(weight);
#pragma GCC unroll 8
        for (int i = 0; i < pixels; ++i)
          sums[i] += factor * load_unaligned<Simd<T>>(x + offset + channel + (column + i) * gap);
        weight += channels;
      }
#pragma GCC unroll 8
      for (int i = 0; i < pixels; ++i) {
        const Simd<T> sum = sums[i];
        std::memcpy(result + (column + i) * channels + channel, &sum, sizeof sum);
      }
    }
  }

  Correlation work_;
  Context& context_;
  std::vector<int64_t> offsets_;  ///< For each place in the kernel.
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_by_channels(const Correlation& work, Context& context) {
  if (work.in != 1 || work.out != 1 || work.groups * itemsize(work.dtype) < vector_bytes)
    return nullptr;
  if (work.dtype == float32) return std::make_unique<ByChannels<float>>(work, context);
  return std::make_unique<ByChannels<double>>(work, context);
}

}  // namespace bk::cpu
