// Correlation as matrix products, and the choice between that and the direct kernels.

#include "correlation.hpp"

#include <algorithm>

#include "blas.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// Each pixel's patch of the input is copied into a row of a matrix, a block of pixels at a time.
template <class T>
class ByProducts final : public plugin::Work {
 public:
  ByProducts(const Correlation& work, Context& context)
      : work_(work),
        context_(context),
        taps_(taps_of(work)),
        pixels_(work.batch * volume(work.output)) {
    // Blocks are of one size, large enough to repay BLAS's packing of the weights.
    const int64_t most = std::clamp<int64_t>((int64_t{1} << 18) / taps_, 64, 512);
    blocks_ = (pixels_ - 1) / most + 1;
    if (pixels_ >= 128) blocks_ += blocks_ % 2;
  }

  void launch(const plugin::Arguments& arguments) const override {
    const auto filters = static_cast<int>(work_.groups * work_.out);
    const auto taps = static_cast<int>(taps_);
    context_.parallel_for(blocks_ * work_.groups, cost_of(work_), [&](int64_t begin, int64_t end) {
      const blas::SingleThreaded single_threaded;
      const Scratch scratch(context_.allocator(),
                            static_cast<std::size_t>((pixels_ / blocks_ + 1) * taps_) * sizeof(T));
      T* patches = reinterpret_cast<T*>(scratch.data());
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task % work_.groups;
        const int64_t first = pixels_ * (task / work_.groups) / blocks_;
        const int64_t last = pixels_ * (task / work_.groups + 1) / blocks_;
        gather(static_cast<const T*>(arguments.buffers[0]) + group * work_.in, first, last,
               patches);
        blas::gemm<T>(
            static_cast<int>(last - first), taps, static_cast<int>(work_.out), {patches, taps},
            {static_cast<const T*>(arguments.buffers[1]) + group * work_.out, filters},
            static_cast<T*>(arguments.buffers[2]) + first * filters + group * work_.out, filters);
      }
    });
  }

 private:
  void gather(const T* x, int64_t first, int64_t last, T* patches) const {
    const int64_t channels = work_.groups * work_.in;
    // Where a row of the kernel covers the input with no gaps, it is one copy.
    const int64_t copies = work_.groups == 1 && work_.dilation[2] == 1 ? 1 : work_.kernel[2];
    const int64_t length = work_.kernel[2] * work_.in / copies;
    std::vector<int64_t> offsets;
    for (int64_t row = 0; row < work_.kernel[0] * work_.kernel[1]; ++row) {
      for (int64_t copy = 0; copy < copies; ++copy)
        offsets.push_back((row_offset(work_, row) * work_.input[2] + copy * work_.dilation[2]) *
                          channels);
    }
    for (int64_t pixel = first; pixel < last; ++pixel) {
      const int64_t corner = first_input_row(work_, pixel / work_.output[2]) * work_.input[2] +
                             pixel % work_.output[2] * work_.stride[2];
      for (const int64_t offset : offsets)
        patches = std::copy_n(x + corner * channels + offset, length, patches);
    }
  }

  Correlation work_;
  Context& context_;
  int64_t taps_;
  int64_t pixels_;
  int64_t blocks_;
};

bool suits_products(const Correlation& work) {
  if (std::max(taps_of(work), work.groups * work.out) > blas::max_size) return false;
  // The direct kernel reads all the weights for each row, and wastes the lanes beyond a row's end.
  constexpr int64_t many_channel_pairs = int64_t{256} * 256;
  const auto lanes = static_cast<int64_t>(vector_bytes / itemsize(work.dtype));
  return work.in * work.out >= many_channel_pairs || (2 * work.output[2] < lanes && work.out >= 8);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare(const Correlation& work, Context& context) {
  if (auto by_channels = prepare_by_channels(work, context)) return by_channels;
  if (auto by_filters = prepare_by_filters(work, context)) return by_filters;
  if (!suits_products(work)) return prepare_direct(work, context);
  if (work.dtype == float32) return std::make_unique<ByProducts<float>>(work, context);
  return std::make_unique<ByProducts<double>>(work, context);
}

}  // namespace bk::cpu
