// Direct correlation, vectorised along the output channels and blocked in registers.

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
        pixels_(work.batch * volume(work.output)),
        panels_((work.out - 1) / width + 1) {
    int64_t terms = 0;
    for (int64_t row = 0; row < work.kernel[0] * work.kernel[1]; ++row) {
      for (int64_t column = 0; column < work.kernel[2]; ++column) {
        const int64_t offset =
            (row_offset(work, row) * work.input[2] + column * work.dilation[2]) * channels_;
        for (int64_t done = 0; done < work.in;) {
          const int64_t count = std::min(work.in - done, terms_a_part - terms);
          if (terms == 0) parts_.emplace_back();
          if (terms != 0 && parts_.back().back().end == offset + done) {
            parts_.back().back().end += count;
          } else {
            parts_.back().push_back({offset + done, offset + done + count});
          }
          done += count;
          terms = (terms + count) % terms_a_part;
        }
      }
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t blocks = (pixels_ - 1) / block + 1, panels = work_.groups * panels_;
    // Threads share the pixels where the input is larger than the weights, and else the filters.
    const int64_t bands = pixels_ > filters_ ? std::min<int64_t>(context_.threads(), blocks) : 1;
    const int64_t band = (blocks - 1) / bands + 1;
    context_.parallel_for(bands * panels * band, cost_of(work_), [&](int64_t begin, int64_t end) {
      const Scratch scratch(context_.allocator(), taps_of(work_) * sizeof(Row));
      Row* weights = reinterpret_cast<Row*>(scratch.data());
      for (int64_t task = begin; task < end;) {
        const int64_t panel = task / band % panels, group = panel / panels_,
                      within = panel % panels_ * width;
        const int64_t filter = group * work_.out + within,
                      count = std::min(width, work_.out - within);
        const int64_t first = task / band / panels * band + task % band,
                      length = std::min(band - task % band, end - task);
        pack(static_cast<const T*>(arguments.buffers[1]) + filter, count, weights);
        const T* x = static_cast<const T*>(arguments.buffers[0]) + group * work_.in;
        Corner corner(work_, std::min(first * block, pixels_ - 1));
        for (int64_t pixel = first * block; pixel < std::min((first + length) * block, pixels_);
             pixel += block)
          tile(x, corner, weights,
               static_cast<T*>(arguments.buffers[2]) + pixel * filters_ + filter,
               std::min<int64_t>(block, pixels_ - pixel), count);
        task += length;
      }
    });
  }

 private:
  using Row = std::array<Simd<T>, vectors>;
  static constexpr int block = vectors == 1 || vectors == 3 ? 8 : 6;
  static constexpr int64_t width = int64_t{vectors} * vector_lanes<T>;
  /// Each part of a long sum starts from zero, which keeps the rounding errors small.
  static constexpr int64_t terms_a_part = 128;

  /// Inputs that follow one another, as do their weights.
  struct Run {
    int64_t begin;
    int64_t end;
  };

  /// The first input pixel of each output pixel in turn.
  class Corner {
   public:
    Corner(const Correlation& work, int64_t pixel)
        : work_(work),
          row_(pixel / work.output[2]),
          column_(pixel % work.output[2]),
          start_(first_input_row(work, row_) * work.input[2]) {}

    int64_t next() {
      if (column_ == work_.output[2]) {
        column_ = 0;
        start_ = first_input_row(work_, ++row_) * work_.input[2];
      }
      return start_ + column_++ * work_.stride[2];
    }

   private:
    const Correlation& work_;
    int64_t row_;
    int64_t column_;
    int64_t start_;
  };

  void pack(const T* source, int64_t count, Row* weights) const {
    for (int64_t tap = 0, taps = taps_of(work_); tap < taps; ++tap, source += filters_) {
      if (count == width) {
        std::memcpy(&weights[tap], source, sizeof(Row));
      } else {
        weights[tap] = {};
        std::memcpy(&weights[tap], source, count * sizeof(T));
      }
    }
  }

  void tile(const T* x, Corner& corner, const Row* weights, T* result, int64_t pixels,
            int64_t count) const {
    // Pixels beyond the last repeat it.
    std::array<const T*, block> corners;
    for (int i = 0; i < block; ++i)
      corners[i] = i == 0 || i < pixels ? x + corner.next() * channels_ : corners[i - 1];
    // A whole tile gathers its parts in the result itself.
    Row spare[block];
    const bool whole = pixels == block && count == width;
    T* const totals = whole ? result : reinterpret_cast<T*>(spare);
    const int64_t gap = whole ? filters_ : width;
    for (const std::vector<Run>& part : parts_) {
      Row sums[block];
#pragma GCC unroll 8
      for (Row& sum : sums) sum = {};
      for (const auto [begin, end] : part) {
        for (int64_t at = begin; at < end; ++at, ++weights) {
#pragma GCC unroll 8
          for (int i = 0; i < block; ++i) {
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) sums[i][v] += corners[i][at] * (*weights)[v];
          }
        }
      }
      const bool first = &part == parts_.data();
#pragma GCC unroll 8
      for (int i = 0; i < block; ++i) {
#pragma GCC unroll 4
        for (int64_t v = 0; v < vectors; ++v) {
          T* place = totals + i * gap + v * vector_lanes<T>;
          const Simd<T> sum = first ? sums[i][v] : sums[i][v] + load_unaligned<Simd<T>>(place);
          std::memcpy(place, &sum, sizeof sum);
        }
      }
    }
    for (int i = 0; !whole && i < pixels; ++i)
      std::memcpy(result + i * filters_, &spare[i], count * sizeof(T));
  }

  Correlation work_;
  Context& context_;
  int64_t channels_;
  int64_t filters_;
  int64_t pixels_;
  int64_t panels_;  ///< The sets of `width` filters in a group.
  std::vector<std::vector<Run>> parts_;
};

template <class T>
std::unique_ptr<plugin::Work> widest_fitting(const Correlation& work, Context& context) {
  constexpr int64_t lanes = vector_lanes<T>, many_channels = 16;
  const int64_t vectors = (work.out - 1) / lanes + 1;
  // With few channels the other direct kernel is faster, unless no lane is wasted here.
  if (work.in < many_channels ? work.out % (2 * lanes) != 0 : 2 * work.out <= lanes) return nullptr;
  if constexpr (vector_bytes == 64) {
    if (vectors % 4 == 0 || (vectors > 12 && vectors % 3 != 0))
      return std::make_unique<ByFilters<T, 4>>(work, context);
    if (vectors % 3 == 0) return std::make_unique<ByFilters<T, 3>>(work, context);
  }
  if (vectors == 1) return std::make_unique<ByFilters<T, 1>>(work, context);
  return std::make_unique<ByFilters<T, 2>>(work, context);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare_by_filters(const Correlation& work, Context& context) {
  return (work.dtype == float32 ? widest_fitting<float> : widest_fitting<double>)(work, context);
}

}  // namespace bk::cpu
