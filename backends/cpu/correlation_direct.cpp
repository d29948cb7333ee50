// Direct correlation for few channels, vectorised along the last spatial axis.

#include <algorithm>
#include <array>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// The input is first split into lines: one for each input row, channel and phase of the stride.
/// Each tap then reads consecutive elements for consecutive pixels.
template <class T>
class Direct final : public plugin::Work {
 public:
  Direct(const Correlation& work, Context& context)
      : work_(work),
        context_(context),
        channels_(work.groups * work.in),
        filters_(work.groups * work.out),
        phases_(std::min(work.stride[2], (work.kernel[2] - 1) * work.dilation[2] + 1)),
        line_((work.input[2] - 1) / work.stride[2] + 1),
        packed_row_(channels_ * phases_ * line_) {
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column) {
        const int64_t shift = column * work.dilation[2];
        for (int64_t channel = 0; channel < work.in; ++channel) {
          offsets_.push_back(row_offset(work, row) * packed_row_ +
                             (channel * phases_ + shift % work.stride[2]) * line_ +
                             shift / work.stride[2]);
        }
      }
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    // A band of rows at a time, so that the copy of the input stays small.
    constexpr int64_t band_elements = 1 << 22;
    const int64_t rows = work_.batch * work_.output[0] * work_.output[1];
    const int64_t band = std::max(band_elements / (packed_row_ * work_.stride[1]), 8 * reach());
    for (int64_t row = 0; row < rows; row += band)
      launch_band(arguments, row, std::min(band, rows - row));
  }

 private:
  /// The input rows from the first that an output row reads to the last.
  int64_t reach() const { return row_offset(work_, work_.kernel[0] * work_.kernel[1] - 1) + 1; }

  void launch_band(const plugin::Arguments& arguments, int64_t first_row, int64_t rows) const {
    const int64_t top = first_input_row(work_, first_row);
    const int64_t input_rows = first_input_row(work_, first_row + rows - 1) + reach() - top;
    const int64_t packed_size = input_rows * packed_row_;
    // Vectors run past the ends of lines. Those lanes are computed and dropped.
    const Scratch scratch(context_.allocator(),
                          static_cast<std::size_t>(packed_size + max_tile_width) * sizeof(T));
    T* packed = reinterpret_cast<T*>(scratch.data());
    std::fill_n(packed + packed_size, max_tile_width, T{0});
    const T* x = static_cast<const T*>(arguments.buffers[0]) + top * work_.input[2] * channels_;
    context_.parallel_for(input_rows, cost_of(work_), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        pack(x + row * work_.input[2] * channels_, packed + row * packed_row_);
    });

    const int64_t spans = (work_.output[2] - 1) / span + 1;
    context_.parallel_for(rows * spans, cost_of(work_), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t row = first_row + task / spans;
        const int64_t first = task % spans * span;
        for (int64_t group = 0; group < work_.groups; ++group) {
          const Task part{packed + (first_input_row(work_, row) - top) * packed_row_ +
                              group * work_.in * phases_ * line_ + first,
                          static_cast<const T*>(arguments.buffers[1]) + group * work_.out,
                          static_cast<T*>(arguments.buffers[2]) +
                              (row * work_.output[2] + first) * filters_ + group * work_.out,
                          std::min(span, work_.output[2] - first)};
          filter_blocks<8>(part, 0);
        }
      }
    });
  }

  static constexpr int64_t lanes = vector_lanes<T>;
  /// Half of the vector registers.
  static constexpr int accumulators = vector_bytes == 64 ? 16 : 8;
  static constexpr int64_t max_tile_width = 4 * lanes;
  /// Rows are cut into spans, so that threads can share one long signal.
  static constexpr int64_t span = 512;

  /// One group's channels in a span of an output row.
  struct Task {
    const T* input;
    const T* weights;
    T* result;
    int64_t pixels;
  };

  /// With the number of channels known, the compiler splits them by vector shuffles.
  template <int channels>
  void pack_known(const T* __restrict row, T* __restrict lines) const {
    const int64_t count = line_;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
#pragma GCC unroll 16
      for (int channel = 0; channel < channels; ++channel)
        lines[channel * count + i] = row[i * channels + channel];
    }
  }

  void pack(const T* row, T* lines) const {
    switch (work_.stride[2] == 1 ? channels_ : 0) {
      case 1: return pack_known<1>(row, lines);
      case 2: return pack_known<2>(row, lines);
      case 3: return pack_known<3>(row, lines);
      case 4: return pack_known<4>(row, lines);
      case 8: return pack_known<8>(row, lines);
      case 16: return pack_known<16>(row, lines);
      default: break;
    }
    const int64_t gap = work_.stride[2] * channels_;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      for (int64_t phase = 0; phase < phases_; ++phase, lines += line_) {
        const T* source = row + phase * channels_ + channel;
        const int64_t count = (work_.input[2] - 1 - phase) / work_.stride[2] + 1;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; ++i) lines[i] = source[i * gap];
        std::fill(lines + count, lines + line_, T{0});
      }
    }
  }

  /// Covers the filters from `first` on with ever smaller blocks.
  template <int filters>
  void filter_blocks(const Task& task, int64_t first) const {
    constexpr int vectors = std::min(4, accumulators / filters);
    for (; first + filters <= work_.out; first += filters) {
      int64_t pixel = 0;
      for (; pixel + (vectors - 1) * lanes < task.pixels; pixel += vectors * lanes)
        tile<filters, vectors>(task, first, pixel);
      for (; pixel < task.pixels; pixel += lanes) tile<filters, 1>(task, first, pixel);
    }
    if constexpr (filters > 1) filter_blocks<filters / 2>(task, first);
  }

  template <int filters, int vectors>
  void tile(const Task& task, int64_t filter, int64_t pixel) const {
    std::array<std::array<Simd<T>, vectors>, filters> sums{};
    const T* weights = task.weights + filter;
    const T* input = task.input + pixel;
    for (const int64_t offset : offsets_) {
#pragma GCC unroll 4
      for (int64_t v = 0; v < vectors; ++v) {
        const auto samples = load_unaligned<Simd<T>>(input + offset + v * lanes);
#pragma GCC unroll 8
        for (int f = 0; f < filters; ++f) sums[f][v] += weights[f] * samples;
      }
      weights += filters_;
    }

    // Channels are the fastest axis of the result.
    constexpr int64_t width = vectors * lanes;
    std::array<std::array<T, width>, filters> planar;
    for (int f = 0; f < filters; ++f) {
      for (int64_t v = 0; v < vectors; ++v) {
        const Simd<T> sum = sums[f][v];
        std::memcpy(&planar[f][v * lanes], &sum, sizeof sum);
      }
    }
    std::array<T, width * filters> interleaved;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
#pragma GCC unroll 8
      for (int f = 0; f < filters; ++f) interleaved[i * filters + f] = planar[f][i];
    }
    T* result = task.result + pixel * filters_ + filter;
    const int64_t count = std::min(width, task.pixels - pixel);
    if (filters == filters_ && count == width)
      return void(std::memcpy(result, interleaved.data(), sizeof interleaved));
    for (int64_t i = 0, gap = filters_; i < count; ++i)
      std::memcpy(result + i * gap, &interleaved[i * filters], filters * sizeof(T));
  }

  Correlation work_;
  Context& context_;
  int64_t channels_;
  int64_t filters_;
  int64_t phases_;
  int64_t line_;
  int64_t packed_row_;
  std::vector<int64_t> offsets_;  ///< For each tap, in the order of the weights.
};

}  // namespace

std::unique_ptr<plugin::Work> prepare_direct(const Correlation& work, Context& context) {
  if (work.dtype == float32) return std::make_unique<Direct<float>>(work, context);
  return std::make_unique<Direct<double>>(work, context);
}

}  // namespace bk::cpu
