// Correlation with constant 3 x 3 filters by Winograd's minimal filtering, F(2 x 2, 3 x 3).
//
// A tile of 2 x 2 results comes from 4 x 4 inputs. Sums and differences of those, and of the
// weights, leave 16 multiplications where the definition has 36. Over all tiles, channels and
// filters, each of the 16 is a matrix product. Larger tiles would save more, but they round much
// worse, and each result would depend on inputs outside its own window.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "correlation.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Correlation;
using std::int64_t;

class Winograd final : public RowWork {
 public:
  Winograd(const Correlation& work, Context& context, const float* weights)
      : work_(work),
        context_(context),
        down_((work.output[1] + 1) / 2),
        across_((work.output[2] + 1) / 2),
        tiles_(work.batch * work.output[0] * down_ * across_),
        direct_(prepare_by_filters(work, context)) {
    constexpr std::array<std::array<double, 3>, 4> shares{
        {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
    const int64_t size = work.in * work.out;
    std::vector<float> matrix(size);
    for (int term = 0; term < terms; ++term) {
      for (int64_t i = 0; i < size; ++i) {
        double sum = 0;
#pragma GCC unroll 9
        for (int tap = 0; tap < 9; ++tap)
          sum += shares[term / 4][tap / 3] * shares[term % 4][tap % 3] * weights[tap * size + i];
        matrix[i] = static_cast<float>(sum);
      }
      products_[term] = prepare_by_filters(
          {.in = work.in, .out = work.out, .input = {1, 1, tiles_}, .output = {1, 1, tiles_}},
          context, {matrix.data(), work.out, 1});
    }
  }

  void launch(const plugin::Arguments& arguments) const override {
    void* const* buffers = arguments.buffers.data();
    auto* result = static_cast<float*>(buffers[2]);
    // With few tiles, threads do better to share the products, and so the weights.
    const int64_t strips = tiles_ / across_;
    if (tiles_ < block_tiles * context_.threads())
      return compute_rows(buffers, 0, rows().count, result);
    context_.parallel_for(strips, rows().cost, [&](int64_t begin, int64_t end) {
      const int64_t first = first_pixel(begin * across_);
      compute_rows(buffers, first, first_pixel(end * across_), result + first * work_.out);
    });
  }

  Rows rows() const override {
    return {work_.batch * volume(work_.output), work_.out, 4 * block_tiles, cost_of(work_) / 2,
            2 * work_.output[2]};
  }

  std::pair<int64_t, int64_t> rows_worked_on(int64_t begin, int64_t end) const override {
    return {first_pixel(strip_of(begin) * across_), first_pixel((strip_of(end - 1) + 1) * across_)};
  }

  void compute_rows(void* const* operands, int64_t begin, int64_t end,
                    void* result) const override {
    const Results results{static_cast<float*>(result), begin, end};
    const int64_t first = strip_of(begin) * across_,
                  count = (strip_of(end - 1) + 1) * across_ - first,
                  blocks = std::max<int64_t>(count / block_tiles, 1);
    std::atomic<bool> finite = true;
    for (int64_t block = 0; block < blocks; ++block)
      compute_tiles(static_cast<const float*>(operands[0]), first + count * block / blocks,
                    first + count * (block + 1) / blocks, results, finite);
    if (!finite) redo_where_not_finite(operands, results);
  }

 private:
  using Vector = Simd<float>;
  static constexpr int terms = 16;
  static constexpr int64_t lanes = vector_lanes<float>;
  /// Enough tiles to repay going through the weights, and few enough to stay in the cache.
  static constexpr int64_t block_tiles = 42;

  /// The pixels that are wanted, and the place of the first.
  struct Results {
    float* data;
    int64_t begin;
    int64_t end;
  };

  /// A strip is a row of tiles.
  int64_t strip_of(int64_t pixel) const {
    const int64_t row = pixel / work_.output[2];
    return row / work_.output[1] * down_ + row % work_.output[1] / 2;
  }
  int64_t first_pixel(int64_t tile) const {
    const int64_t strip = tile / across_;
    return (strip / down_ * work_.output[1] + strip % down_ * 2) * work_.output[2] +
           tile % across_ * 2;
  }
  bool has_two_rows(int64_t tile) const { return tile / across_ % down_ * 2 + 1 < work_.output[1]; }
  bool has_two_columns(int64_t tile) const { return tile % across_ * 2 + 1 < work_.output[2]; }

  void compute_tiles(const float* x, int64_t first, int64_t stop, const Results& results,
                     std::atomic<bool>& finite) const {
    // The spare vector keeps the 16 matrices out of each other's sets of the cache.
    const int64_t count = stop - first, in_gap = count * work_.in + lanes,
                  out_gap = count * work_.out + lanes;
    const Scratch scratch(context_.allocator(), terms * (in_gap + out_gap) * sizeof(float));
    auto* const inputs = reinterpret_cast<float*>(scratch.data());
    float* const sums = inputs + terms * in_gap;
    const double cost = count == tiles_ ? rows().cost : 0;
    context_.parallel_for(count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        transform_input(x, first + i, inputs + i * work_.in, in_gap);
    });
    context_.parallel_for(terms, cost, [&](int64_t begin, int64_t end) {
      for (int64_t term = begin; term < end; ++term) {
        const std::array<void*, 2> operands{inputs + term * in_gap, nullptr};
        products_[term]->compute_rows(operands.data(), 0, count, sums + term * out_gap);
      }
    });
    context_.parallel_for(count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if (!transform_output(sums + i * work_.out, out_gap, first + i, results)) finite = false;
      }
    });
  }

  void transform_input(const float* x, int64_t tile, float* place, int64_t gap) const {
    const int64_t pixel = first_pixel(tile), channels = work_.in, row = work_.input[2] * channels;
    x += first_input_row(work_, pixel / work_.output[2]) * row + pixel % work_.output[2] * channels;
    // A tile that overhangs the edge repeats its last inputs, which reach only what is dropped.
    const int64_t last_row = (has_two_rows(tile) ? 3 : 2) * row;
    const std::array<int64_t, 4> columns{0, channels, 2 * channels,
                                         (has_two_columns(tile) ? 3 : 2) * channels};
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t channel = std::min(next, channels - lanes);
      Vector mixed[4][4];
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const auto at = [&](int64_t offset) {
          return load_unaligned<Vector>(x + offset + columns[j] + channel);
        };
        mixed[0][j] = at(0) - at(2 * row);
        mixed[1][j] = at(row) + at(2 * row);
        mixed[2][j] = at(2 * row) - at(row);
        mixed[3][j] = at(row) - at(last_row);
      }
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        float* four = place + 4 * i * gap + channel;
        put(four, mixed[i][0] - mixed[i][2]);
        put(four + gap, mixed[i][1] + mixed[i][2]);
        put(four + 2 * gap, mixed[i][2] - mixed[i][1]);
        put(four + 3 * gap, mixed[i][1] - mixed[i][3]);
      }
    }
  }

  /// False if a result is not finite.
  bool transform_output(const float* sums, int64_t gap, int64_t tile,
                        const Results& results) const {
    std::array<float*, 4> places{};
    for (int64_t i = 0, corner = first_pixel(tile); i < 4; ++i) {
      const int64_t pixel = corner + i / 2 * work_.output[2] + i % 2;
      if ((i < 2 || has_two_rows(tile)) && (i % 2 == 0 || has_two_columns(tile)) &&
          pixel >= results.begin && pixel < results.end)
        places[i] = results.data + (pixel - results.begin) * work_.out;
    }
    Vector zeros{};
    for (int64_t next = 0; next < work_.out; next += lanes) {
      const int64_t filter = std::min(next, work_.out - lanes);
      Vector mixed[2][4];
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const auto at = [&](int64_t i) {
          return load_unaligned<Vector>(sums + (4 * i + j) * gap + filter);
        };
        mixed[0][j] = at(0) + at(1) + at(2);
        mixed[1][j] = at(1) - at(2) - at(3);
      }
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        const Vector* four = mixed[i / 2];
        const Vector y = i % 2 == 0 ? four[0] + four[1] + four[2] : four[1] - four[2] - four[3];
        if (places[i] != nullptr) put(places[i] + filter, y);
        zeros += y * 0;
      }
    }
    float zero = 0;
    for (int lane = 0; lane < lanes; ++lane) zero += zeros[lane];
    return zero == 0;
  }

  /// The differences turn an infinity into NaN, and can overflow where the definition does not.
  void redo_where_not_finite(void* const* operands, const Results& results) const {
    const int64_t size = (results.end - results.begin) * work_.out;
    const Scratch scratch(context_.allocator(), size * sizeof(float));
    direct_->compute_rows(operands, results.begin, results.end, scratch.data());
    std::transform(results.data, results.data + size, reinterpret_cast<float*>(scratch.data()),
                   results.data,
                   [](float quick, float direct) { return std::isfinite(quick) ? quick : direct; });
  }

  static void put(float* place, Vector value) { std::memcpy(place, &value, sizeof value); }

  Correlation work_;
  Context& context_;
  int64_t down_;  ///< The tiles of one image, along each axis.
  int64_t across_;
  int64_t tiles_;
  std::unique_ptr<RowWork> direct_;
  std::array<std::unique_ptr<RowWork>, terms> products_;
};

/// Winograd's method rounds as if each weight were off by a few ULP of the largest of its 3 x 3.
/// That is harmless in a trained layer. In a mask, a shift or a stencil it would let a huge input
/// reach results that do not depend on it.
bool has_negligible_weights(const float* weights, int64_t filters) {
  int64_t tiny = 0;
  for (int64_t i = 0; i < filters; ++i) {
    float largest = 0;
    for (int tap = 0; tap < 9; ++tap)
      largest = std::max(largest, std::abs(weights[tap * filters + i]));
    for (int tap = 0; tap < 9; ++tap) {
      const float size = std::abs(weights[tap * filters + i]);
      if (size == 0 && largest != 0) return true;
      tiny += size < 0x1p-12F * largest ? 1 : 0;
    }
  }
  // Of weights that are drawn at random, 1 in 3,000 is so small.
  return 500 * tiny > 9 * filters;
}

}  // namespace

std::unique_ptr<RowWork> prepare_winograd(const Correlation& work, Context& context,
                                          const void* weights) {
  // With fewer channels the sums and differences cost what is saved. With fewer pixels the time
  // goes to reading the weights, of which this has 16 for each 9.
  constexpr int64_t min_channels = 32, min_side = 4, min_pixels = 40, max_pairs = int64_t{1} << 20;
  using Sizes = Correlation::Sizes;
  if (work.dtype != float32 || work.groups != 1 || work.kernel != Sizes{1, 3, 3} ||
      work.stride != Sizes{1, 1, 1} || work.dilation != Sizes{1, 1, 1} ||
      std::min(work.in, work.out) < min_channels || work.in * work.out > max_pairs ||
      std::min(work.output[1], work.output[2]) < min_side ||
      work.batch * volume(work.output) < min_pixels ||
      has_negligible_weights(static_cast<const float*>(weights), work.in * work.out))
    return nullptr;
  return std::make_unique<Winograd>(work, context, static_cast<const float*>(weights));
}

}  // namespace bk::cpu
