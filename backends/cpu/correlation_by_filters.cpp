#include <algorithm>
#include <array>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// The sums of a few pixels stay in registers, while their inputs are broadcast against the
/// weights.
template <class T, int vectors>
class ByFilters final : public plugin::Work {
 public:
  ByFilters(const Correlation& work, Context& context)
      : work_(work),
        context_(context),
        channels_(work.groups * work.in),
        filters_(work.groups * work.out),
        pixels_(work.batch * volume(work.output)) {
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column)
        offsets_.push_back((row_offset(work, row) * work.input[2] + column * work.dilation[2]) *
                           channels_);
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t blocks = (pixels_ - 1) / block + 1;
    context_.parallel_for(
        filters_ / width * blocks, cost_of(work_), [&](int64_t begin, int64_t end) {
          const Scratch scratch(context_.allocator(), taps_of(work_) * sizeof(Row));
          Row* weights = reinterpret_cast<Row*>(scratch.data());
          for (int64_t task = begin; task < end; ++task) {
            const int64_t filter = task / blocks * width;
            for (int64_t tap = 0; (task == begin || task % blocks == 0) && tap < taps_of(work_);
                 ++tap)
              std::memcpy(&weights[tap],
                          static_cast<const T*>(arguments.buffers[1]) + tap * filters_ + filter,
                          sizeof(Row));
            tile(static_cast<const T*>(arguments.buffers[0]) + filter / work_.out * work_.in,
                 weights, task % blocks * block, static_cast<T*>(arguments.buffers[2]) + filter);
          }
        });
  }

 private:
  using Row = std::array<Simd<T>, vectors>;
  static constexpr int block = 6;
  static constexpr int64_t width = int64_t{vectors} * vector_lanes<T>;

  void tile(const T* x, const Row* weights, int64_t first, T* result) const {
    // Pixels beyond the last repeat it.
    const auto pixel_at = [&](int i) { return std::min(first + i, pixels_ - 1); };
    std::array<const T*, block> corners;
    for (int i = 0; i < block; ++i) {
      const int64_t row = pixel_at(i) / work_.output[2], column = pixel_at(i) % work_.output[2];
      corners[i] =
          i > 0 && column > 0 && first + i < pixels_
              ? corners[i - 1] + work_.stride[2] * channels_
              : x + (first_input_row(work_, row) * work_.input[2] + column * work_.stride[2]) *
                        channels_;
    }
    Row sums[block];
#pragma GCC unroll 6
    for (Row& sum : sums) sum = {};
    for (const int64_t offset : offsets_) {
      for (int64_t at = offset, end = offset + work_.in; at < end; ++at, ++weights) {
#pragma GCC unroll 6
        for (int i = 0; i < block; ++i) {
#pragma GCC unroll 4
          for (int v = 0; v < vectors; ++v) sums[i][v] += corners[i][at] * (*weights)[v];
        }
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < block; ++i) {
#pragma GCC unroll 4
      for (int64_t v = 0; v < vectors; ++v) {
        const Simd<T> sum = sums[i][v];
        std::memcpy(result + pixel_at(i) * filters_ + v * vector_lanes<T>, &sum, sizeof sum);
      }
    }
  }

  Correlation work_;
  Context& context_;
  int64_t channels_;
  int64_t filters_;
  int64_t pixels_;
  std::vector<int64_t> offsets_;  ///< For each place in the kernel.
};

template <class T>
std::unique_ptr<plugin::Work> widest_fitting(const Correlation& work, Context& context) {
  if constexpr (vector_bytes == 64) {
    if (work.out % (4 * vector_lanes<T>) == 0)
      return std::make_unique<ByFilters<T, 4>>(work, context);
  }
  return work.out % (2 * vector_lanes<T>) == 0 ? std::make_unique<ByFilters<T, 2>>(work, context)
                                               : nullptr;
}

}  // namespace

std::unique_ptr<plugin::Work> prepare_by_filters(const Correlation& work, Context& context) {
  return (work.dtype == float32 ? widest_fitting<float> : widest_fitting<double>)(work, context);
}

}  // namespace bk::cpu
