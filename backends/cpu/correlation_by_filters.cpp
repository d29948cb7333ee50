// Direct correlation, vectorised along the output channels and blocked in registers.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

/// A correlation that reads each pixel once, in order, has no need of rows.
Correlation as_one_row(Correlation work) {
  if (volume(work.kernel) != 1 || work.input != work.output) return work;
  work.input = work.output = {1, 1, std::exchange(work.batch, 1) * volume(work.output)};
  return work;
}

/// The sums of a few pixels stay in registers, while their inputs are broadcast against the
/// weights.
template <class T, int vectors>
class ByFilters final : public RowWork {
 public:
  ByFilters(const Correlation& work, Context& context, const ConstantFilters& constant)
      : work_(as_one_row(work)),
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
    if (constant.weights == nullptr) return;
    packed_.resize(work.groups * panels_ * taps_of(work));
    for (int64_t panel = 0; panel < work.groups * panels_; ++panel)
      pack(constant, panel, &packed_[panel * taps_of(work)]);
  }

  void launch(const plugin::Arguments& arguments) const override {
    void* const* buffers = arguments.buffers.data();
    T* result = static_cast<T*>(buffers[2]);
    const int64_t panels = work_.groups * panels_;
    if (has_large_weights() && panels >= context_.threads())
      return context_.parallel_for(panels, cost_of(work_), [&](int64_t begin, int64_t end) {
        compute(buffers, {0, pixels_}, {begin, end}, result);
      });
    // A chunk's input stays in the cache while each panel meets it.
    const int64_t chunk =
        std::max(rows().min_run, chunk_bytes / int64_t{sizeof(T)} / channels_) / block * block;
    context_.parallel_for(
        (pixels_ - 1) / block + 1, cost_of(work_), [&](int64_t begin, int64_t end) {
          const int64_t stop = std::min(end * block, pixels_);
          for (int64_t first = begin * block; first < stop; first += chunk)
            compute_rows(buffers, first, std::min(first + chunk, stop), result + first * filters_);
        });
  }

  Rows rows() const override {
    return {pixels_, filters_, packed_.empty() ? 768 : 96, cost_of(work_), 1, has_large_weights()};
  }

  void compute_rows(void* const* operands, int64_t begin, int64_t end,
                    void* result) const override {
    compute(operands, {begin, end}, {0, work_.groups * panels_}, static_cast<T*>(result));
  }

  std::unique_ptr<RowWork> with_constant(const void* weights) const override {
    if (auto quicker = prepare_winograd(work_, context_, weights)) return quicker;
    return prepare_by_filters(work_, context_, {weights, filters_, 1});
  }

 private:
  using Row = std::array<Simd<T>, vectors>;
  static constexpr int block = vectors == 1 ? 8 : vectors != 3 ? 6 : vector_bytes == 64 ? 8 : 4;
  static constexpr int64_t short_block = 4;
  static constexpr int64_t width = int64_t{vectors} * vector_lanes<T>;
  /// Each part of a long sum starts from zero, which keeps the rounding errors small.
  static constexpr int64_t terms_a_part = 128;
  static constexpr int64_t chunk_bytes = int64_t{128} << 10;

  /// Of pixels or panels, or of inputs that follow one another as do their weights.
  struct Run {
    int64_t begin;
    int64_t end;
  };

  struct Prefetcher {
    void advance() {
      for (const Row* stop = next + std::min(step, end - next); next != stop; ++next) {
        for (std::size_t byte = 0; byte < sizeof(Row); byte += 64)
          __builtin_prefetch(reinterpret_cast<const char*>(next) + byte, 0, 1);
      }
    }

    const Row* next = nullptr;
    const Row* end = nullptr;
    std::ptrdiff_t step = 0;
  };

  /// The first input pixel of each output pixel in turn.
  class Corner {
   public:
    Corner(const Correlation& work, int64_t pixel)
        : work_(work),
          row_(pixel / work.output[2]),
          column_(pixel % work.output[2]),
          start_(first_input_row(work, row_) * work.input[2]) {}

    /// As `next`, and it passes over the rest of `count` pixels. Absent if they span two rows.
    std::optional<int64_t> next_run(int64_t count) {
      if (column_ + count > work_.output[2]) return std::nullopt;
      return start_ + std::exchange(column_, column_ + count) * work_.stride[2];
    }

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

  /// Threads that share the pixels each read all the weights. Those that share the filters read all
  /// the input, and leave results that the next work must fetch from another core.
  bool has_large_weights() const {
    return taps_of(work_) * filters_ * context_.threads() > 2 * pixels_ * (channels_ + filters_);
  }

  int64_t first_filter(int64_t panel) const {
    return panel / panels_ * work_.out + panel % panels_ * width;
  }
  int64_t filters_in(int64_t panel) const {
    return std::min(width, work_.out - panel % panels_ * width);
  }

  void pack(const ConstantFilters& filters, int64_t panel, Row* weights) const {
    const T* source =
        static_cast<const T*>(filters.weights) + first_filter(panel) * filters.filter_stride;
    const int64_t count = filters_in(panel);
    for (int64_t tap = 0, taps = taps_of(work_); tap < taps; ++tap, source += filters.tap_stride) {
      if (count == width && filters.filter_stride == 1) {
        std::memcpy(&weights[tap], source, sizeof(Row));
        continue;
      }
      weights[tap] = {};
      for (int64_t i = 0; i < count; ++i)
        reinterpret_cast<T*>(&weights[tap])[i] = source[i * filters.filter_stride];
    }
  }

  /// `result` is the place of the first of these pixels.
  void compute(void* const* operands, Run pixels, Run panels, T* result) const {
    std::optional<Scratch> scratch;
    if (packed_.empty()) scratch.emplace(context_.allocator(), taps_of(work_) * sizeof(Row));
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      if (scratch) pack({operands[1], filters_, 1}, panel, reinterpret_cast<Row*>(scratch->data()));
      const Row* weights =
          scratch ? reinterpret_cast<Row*>(scratch->data()) : &packed_[panel * taps_of(work_)];
      const T* x = static_cast<const T*>(operands[0]) + panel / panels_ * work_.in;
      const int64_t count = filters_in(panel);
      T* place = result + first_filter(panel);
      Corner corner(work_, pixels.begin);
      int64_t left = pixels.end - pixels.begin;
      // Memory is idle while a panel is used again, so the next one is fetched then.
      Prefetcher ahead;
      if (!scratch && panel + 1 < panels.end && pixels.end - pixels.begin == pixels_)
        ahead = {weights + taps_of(work_), weights + 2 * taps_of(work_),
                 terms_a_part * block / (left + block - 1) + 1};
      // Two short tiles take the place of a last one that would be mostly empty.
      for (; left >= block && (left == block || left > 2 * short_block);
           left -= block, place += block * filters_)
        tile<block>(x, corner, weights, ahead, place, block, count);
      if (left > short_block && left < block) {
        tile<block>(x, corner, weights, ahead, place, left, count);
        continue;
      }
      for (; left > 0; left -= short_block, place += short_block * filters_)
        tile<short_block>(x, corner, weights, ahead, place, std::min<int64_t>(left, short_block),
                          count);
    }
  }

  template <int height>
  [[gnu::noinline]] void tile(const T* x, Corner& corner, const Row* weights, Prefetcher& ahead,
                              T* result, int64_t pixels, int64_t count) const {
    // Pixels beyond the last repeat it.
    std::array<const T*, height> corners;
    if (const auto first = pixels == height ? corner.next_run(height) : std::nullopt) {
      for (int i = 0; i < height; ++i) corners[i] = x + (*first + i * work_.stride[2]) * channels_;
    } else {
      for (int i = 0; i < height; ++i)
        corners[i] = i == 0 || i < pixels ? x + corner.next() * channels_ : corners[i - 1];
    }
    // A whole tile gathers its parts in the result itself.
    Row spare[height];
    const bool whole = pixels == height && count == width;
    T* const totals = whole ? result : reinterpret_cast<T*>(spare);
    const int64_t gap = whole ? filters_ : width;
    for (const std::vector<Run>& part : parts_) {
      ahead.advance();
      Row sums[height];
#pragma GCC unroll 8
      for (Row& sum : sums) sum = {};
      for (const auto [begin, end] : part) {
#pragma GCC unroll 2
        for (int64_t at = begin; at < end; ++at, ++weights) {
#pragma GCC unroll 8
          for (int i = 0; i < height; ++i) {
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) sums[i][v] += corners[i][at] * (*weights)[v];
          }
        }
      }
      const bool first = &part == parts_.data();
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i) {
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
  std::vector<Row> packed_;  ///< Constant weights, panel by panel.
};

template <class T>
std::unique_ptr<RowWork> widest_fitting(const Correlation& work, Context& context,
                                        const ConstantFilters& constant) {
  constexpr int64_t lanes = vector_lanes<T>, many_channels = 16;
  const int64_t vectors = (work.out - 1) / lanes + 1;
  // With few channels the other direct kernel is faster, unless no lane is wasted here.
  if (work.in < many_channels ? work.out % (2 * lanes) != 0 : 2 * work.out <= lanes) return nullptr;
  if constexpr (vector_bytes == 64) {
    if (vectors % 4 == 0 || (vectors > 12 && vectors % 3 != 0))
      return std::make_unique<ByFilters<T, 4>>(work, context, constant);
  }
  // Tiles of four pixels by two vectors have too few sums to hide the latency of their additions.
  const int64_t pixels = work.batch * volume(work.output);
  const bool fits_one_long_tile = pixels > 4 && pixels <= 6;
  const bool has_short_tiles =
      vector_bytes < 64 && vectors >= 24 && pixels <= 8 && !fits_one_long_tile;
  if (has_short_tiles || (vectors % 3 == 0 && (vector_bytes == 64 || vectors % 2 != 0)))
    return std::make_unique<ByFilters<T, 3>>(work, context, constant);
  if (vectors == 1) return std::make_unique<ByFilters<T, 1>>(work, context, constant);
  return std::make_unique<ByFilters<T, 2>>(work, context, constant);
}

}  // namespace

std::unique_ptr<RowWork> prepare_by_filters(const Correlation& work, Context& context,
                                            const ConstantFilters& constant) {
  // Packing keeps a second copy of the weights.
  constexpr int64_t max_packed_weights = int64_t{1} << 24;
  if (constant.weights != nullptr && taps_of(work) * work.groups * work.out > max_packed_weights)
    return nullptr;
  return (work.dtype == float32 ? widest_fitting<float> : widest_fitting<double>)(work, context,
                                                                                  constant);
}

}  // namespace bk::cpu
