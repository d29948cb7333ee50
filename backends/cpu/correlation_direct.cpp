// Direct correlation for few channels or few filters.

#include <algorithm>
#include <array>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// Vectors lie along the last spatial axis. The input is first split into lines: one for each input
/// row, channel and phase of the stride. Each tap then reads consecutive elements for consecutive
/// pixels.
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

/// For one filter in each group, as in the gradient of a bank of filters. Vectors lie along the
/// group's channels, so the input is read where it is, and each result is a sum across lanes.
template <class T, int lanes>
class OneFilter final : public plugin::Work {
 public:
  OneFilter(const Correlation& work, Context& context)
      : work_(work), context_(context), pixel_step_(work.stride[2] * work.groups * work.in) {
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column) {
        const int64_t pixel = row_offset(work, row) * work.input[2] + column * work.dilation[2];
        for (int64_t channel = 0; channel < work.in; channel += lanes)
          offsets_.push_back(pixel * work.groups * work.in + channel);
      }
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t taps = taps_of(work_), groups = work_.groups, width = work_.output[2];
    const Scratch scratch(context_.allocator(),
                          static_cast<std::size_t>(groups * taps) * sizeof(T));
    T* by_group = reinterpret_cast<T*>(scratch.data());
    for (int64_t i = 0; i < groups * taps; ++i)
      by_group[i % groups * taps + i / groups] = static_cast<const T*>(arguments.buffers[1])[i];

    const int64_t spans = (width - 1) / span + 1;
    const int64_t rows = work_.batch * work_.output[0] * work_.output[1];
    context_.parallel_for(rows * spans, cost_of(work_), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t row = task / spans, first = task % spans * span;
        const int64_t last = std::min(first + span, width);
        const T* input = static_cast<const T*>(arguments.buffers[0]) +
                         first_input_row(work_, row) * work_.input[2] * groups * work_.in;
        T* result = static_cast<T*>(arguments.buffers[2]) + row * width * groups;
        cover<8>(input, by_group, result, first, last);
      }
    });
  }

 private:
  using V = Simd<T, lanes>;
  /// Rows are cut into spans, so that threads can share one long signal.
  static constexpr int64_t span = 512;

  /// Covers the pixels from `first` to `last` of a row with ever smaller blocks.
  template <int pixels>
  void cover(const T* input, const T* weights, T* result, int64_t first, int64_t last) const {
    for (; first + pixels <= last; first += pixels) {
      for (int64_t group = 0; group < work_.groups; ++group) {
        block<pixels>(input + first * pixel_step_ + group * work_.in,
                      weights + group * std::ssize(offsets_) * lanes,
                      result + first * work_.groups + group);
      }
    }
    if constexpr (pixels > 1) cover<pixels / 2>(input, weights, result, first, last);
  }

  template <int pixels>
  void block(const T* input, const T* weights, T* result) const {
    std::array<V, pixels> sums{};
    for (const int64_t offset : offsets_) {
      const V weight = load_unaligned<V>(weights);
#pragma GCC unroll 8
      for (int i = 0; i < pixels; ++i)
        sums[i] += weight * load_unaligned<V>(input + offset + i * pixel_step_);
      weights += lanes;
    }
#pragma GCC unroll 8
    for (int i = 0; i < pixels; ++i) result[i * work_.groups] = sum_of_lanes<lanes>(sums[i]);
  }

  template <int count>
  [[gnu::always_inline]] static T sum_of_lanes(Simd<T, count> vector) {
    if constexpr (count == 1) {
      return vector;
    } else {
      std::array<Simd<T, count / 2>, 2> halves;
      std::memcpy(halves.data(), &vector, sizeof vector);
      return sum_of_lanes<count / 2>(halves[0] + halves[1]);
    }
  }

  Correlation work_;
  Context& context_;
  int64_t pixel_step_;
  std::vector<int64_t> offsets_;  ///< For each vector of weights, in their order.
};

template <class T>
std::unique_ptr<plugin::Work> prepare_for(const Correlation& work, Context& context) {
  // At most 256 bits, which eight channels of float32 fill.
  constexpr int lanes = std::min<int>(vector_lanes<T>, 32 / sizeof(T));
  // With fewer vectors than this for a result, summing across lanes would take most of the time.
  constexpr int64_t least_vectors = 8;
  if (work.out == 1 && work.in % lanes == 0 && taps_of(work) >= least_vectors * lanes)
    return std::make_unique<OneFilter<T, lanes>>(work, context);
  return std::make_unique<Direct<T>>(work, context);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare_direct(const Correlation& work, Context& context) {
  return work.dtype == float32 ? prepare_for<float>(work, context)
                               : prepare_for<double>(work, context);
}

}  // namespace bk::cpu
