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
class ByChannels final : public RowWork {
 public:
  ByChannels(const Correlation& work, Context& context) : work_(work), context_(context) {
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column)
        offsets_.push_back((row_offset(work, row) * work.input[2] + column * work.dilation[2]) *
                           work.groups);
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t pixels = rows().count;
    context_.parallel_for(
        (pixels - 1) / block + 1, cost_of(work_), [&](int64_t begin, int64_t end) {
          compute_rows(arguments.buffers.data(), begin * block, std::min(end * block, pixels),
                       static_cast<T*>(arguments.buffers[2]) + begin * block * work_.groups);
        });
  }

  Rows rows() const override {
    return {work_.batch * volume(work_.output), work_.groups, 1, cost_of(work_)};
  }

  void compute_rows(void* const* operands, int64_t begin, int64_t end,
                    void* result) const override {
    const int64_t columns = work_.output[2], channels = work_.groups;
    const T* weights = static_cast<const T*>(operands[1]);
    T* place = static_cast<T*>(result);
    for (int64_t row = begin / columns; row * columns < end; ++row) {
      const T* x = static_cast<const T*>(operands[0]) +
                   first_input_row(work_, row) * work_.input[2] * channels;
      const int64_t stop = std::min(end - row * columns, columns);
      int64_t column = std::max<int64_t>(begin - row * columns, 0);
      for (; column + block <= stop; column += block, place += block * channels)
        tile<block>(x, weights, place, column);
      for (; column < stop; ++column, place += channels) tile<1>(x, weights, place, column);
    }
  }

 private:
  static constexpr int block = 7;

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
        std::memcpy(result + i * channels + channel, &sum, sizeof sum);
      }
    }
  }

  Correlation work_;
  Context& context_;
  std::vector<int64_t> offsets_;  ///< For each place in the kernel.
};

}  // namespace

std::unique_ptr<RowWork> prepare_by_channels(const Correlation& work, Context& context) {
  if (work.in != 1 || work.out != 1 || work.groups * itemsize(work.dtype) < vector_bytes)
    return nullptr;
  if (work.dtype == float32) return std::make_unique<ByChannels<float>>(work, context);
  return std::make_unique<ByChannels<double>>(work, context);
}

}  // namespace bk::cpu
