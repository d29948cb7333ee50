// Convolution along one axis, directly or through the FFT.

#include <algorithm>
#include <bit>
#include <cmath>

#include "bk/ops/correlate.hpp"
#include "bk/ops/fft.hpp"
#include "bk/ops/reduce.hpp"
#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

/// Some of the full convolution of two batches of one rank. The kernel is the shorter.
struct Convolution {
  Tensor x, kernel;
  std::int64_t start, count;  ///< The samples that are wanted.
  Shape shape;                ///< Of the result.

  std::int64_t taps() const { return kernel.shape(-1); }
  /// The samples of `x` on which the first `outputs` depend.
  Tensor inputs(std::int64_t outputs) const {
    return stretch_of(x, start - taps() + 1, start + outputs);
  }
};

Tensor convolve_directly(const Convolution& job) {
  const Tensor x = job.inputs(job.count), weights = flip(job.kernel, -1);
  if (weights.size() == job.taps()) {
    return reshape(
        bk::correlate(reshape(x, {-1, x.shape(-1), 1}), reshape(weights, {job.taps(), 1, 1})),
        job.shape);
  }
  // Each member of the batch is a channel with a kernel of its own.
  const auto as_columns = [&](const Tensor& rows) {
    Shape shape = job.shape;
    shape[shape.size() - 1] = rows.shape(-1);
    return matrix_transpose(reshape(broadcast_to(rows, shape), {-1, rows.shape(-1)}));
  };
  const Tensor columns = as_columns(x);
  const Tensor y = bk::correlate(expand_dims(columns, 0), expand_dims(as_columns(weights), 1),
                                 {.groups = columns.shape(1)});
  return reshape(matrix_transpose(y[0]), job.shape);
}

/// The least even length from `least` on whose only prime factors are 2, 3 and 5.
std::int64_t quick_fft_length(std::int64_t least) {
  std::int64_t best = 2 * least;
  for (std::int64_t fives = 2; fives < best; fives *= 5) {
    for (std::int64_t odd = fives; odd < best; odd *= 3) {
      const auto doubling = std::bit_ceil(static_cast<std::uint64_t>(divide_up(least, odd)));
      best = std::min(best, odd * static_cast<std::int64_t>(doubling));
    }
  }
  return best;
}

/// The transforms that a convolution takes: one of the whole signal, or one for each block.
struct Transforms {
  explicit Transforms(const Convolution& job) {
    // What wraps round must miss the samples that are wanted.
    const std::int64_t full = job.x.shape(-1) + job.taps() - 1;
    length = quick_fft_length(std::max({job.start + job.count, full - job.start, job.x.shape(-1)}));
    // Blocks of several kernels' length repeat little work, and stay in the cache.
    const auto block = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(6 * job.taps(), 512))));
    if (4 * block > length) return;
    length = block;
    blocks = divide_up(job.count, block - job.taps() + 1);
  }

  std::int64_t length;
  std::optional<std::int64_t> blocks;
};

Tensor circular_convolution(const Tensor& a, const Tensor& b, std::int64_t length) {
  const fft::FftOptions padded{.length = length};
  // The kernel's transform takes the factor 1 / length, which saves a pass over the result.
  const fft::FftOptions scaled{.length = length, .norm = fft::Norm::forward};
  if (is_complex(a.dtype()) || is_complex(b.dtype()))
    return fft::ifft(fft::fft(a, padded) * fft::fft(b, scaled), scaled);
  return fft::irfft(fft::rfft(a, padded) * fft::rfft(b, scaled), scaled);
}

Tensor convolve_by_fft(const Convolution& job) {
  const auto [length, blocks] = Transforms(job);
  if (!blocks) {
    return samples_of(circular_convolution(job.x, job.kernel, length),
                      {job.start, job.start + job.count});
  }
  // Overlap-save: blocks overlap by the samples that wrap round, and those are dropped.
  const std::int64_t hop = length - job.taps() + 1;
  const Tensor pieces = sliding_window(job.inputs(*blocks * hop), length, -1, {hop});
  const Tensor y = circular_convolution(pieces, expand_dims(job.kernel, -2), length);
  Shape joined = job.shape;
  joined[joined.size() - 1] = *blocks * hop;
  return samples_of(reshape(samples_of(y, {job.taps() - 1}), joined), {0, job.count});
}

/// Costs are in the direct method's multiply-adds, as measured on `cpu`.
bool is_fft_quicker(const Convolution& job) {
  constexpr double for_each_output = 20, for_each_butterfly = 7, for_each_call = 150'000;
  const auto [length, blocks] = Transforms(job);
  const auto rows = static_cast<double>(element_count(job.shape)) / static_cast<double>(job.count);
  const double parts = is_complex(job.x.dtype()) || is_complex(job.kernel.dtype()) ? 2 : 1;
  // A few outputs take as long as the vectors that they do not fill.
  const double direct = static_cast<double>(std::max<std::int64_t>(job.count, 32)) *
                        (static_cast<double>(job.taps()) * parts + for_each_output);
  const double transforms =
      for_each_butterfly * static_cast<double>(blocks.value_or(1) * length) * std::log2(length);
  return rows * parts * (direct - transforms) > for_each_call;
}

/// Whether rounding the FFT's results in float64 is sure to give these integers' exact convolution.
bool rounds_exactly(const Convolution& job) {
  const auto norm = [](const Tensor& x) { return sqrt(max(sum(square(astype(x, float64)), -1))); };
  const std::vector<double> bound = known_values(norm(job.x) * norm(job.kernel));
  return !bound.empty() && bound[0] < 0x1p44;
}

Tensor by_method(Convolution job, Method method) {
  const DType dtype = result_type(job.x, job.kernel);
  const bool by_fft = method == Method::automatic
                          ? is_fft_quicker(job) && (is_inexact(dtype) || rounds_exactly(job))
                          : method == Method::fft;
  if (!by_fft) return convolve_directly(job);
  job.x = in_precision(job.x, sample_dtype(dtype));
  job.kernel = in_precision(job.kernel, sample_dtype(dtype));
  const Tensor y = convolve_by_fft(job);
  return astype(is_inexact(dtype) ? y : astype(round(y), int64), dtype);
}

/// With `reverses`, it is the correlation.
Tensor convolve_along(std::string_view op, const Tensor& in1, const Tensor& in2,
                      const ConvolveOptions& options, bool reverses) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) fail<ValueError>("{}: {}: {} and {}", op, problem, describe(in1), describe(in2));
  };
  const int rank = std::max(in1.ndim(), in2.ndim());
  if (rank == 0 && !options.axis) return in1 * (reverses ? conj(in2) : in2);
  require(rank == 1 || options.axis.has_value(),
          "it works along one axis, and not several at once, so `axis` is needed");
  require(in1.ndim() == in2.ndim() || std::min(in1.ndim(), in2.ndim()) == 1,
          "the operands must have one rank, or one must be a vector");
  const int axis = normalize_axis(op, options.axis.value_or(0), rank);
  const auto with_samples_last = [&](const Tensor& x) {
    if (x.ndim() == rank) return moveaxis(x, axis, -1);
    Shape row = Shape::filled(rank - 1, 1);
    row.push_back(x.size());
    return reshape(x, row);
  };
  const Tensor a = with_samples_last(in1), given = with_samples_last(in2);
  const Tensor b = reverses ? flip(conj(given), -1) : given;
  const std::int64_t n = a.shape(-1), m = b.shape(-1), shorter = std::min(n, m);
  require(shorter > 0, "an operand has no samples");

  Convolution job{n < m ? b : a, n < m ? a : b, 0, n + m - 1, {}};
  if (options.mode != Mode::full) {
    job.start = options.mode == Mode::same ? (m - 1) / 2 : shorter - 1;
    job.count = options.mode == Mode::same ? n : std::max(n, m) - shorter + 1;
  }
  for (int i = 0; i < rank - 1; ++i) {
    require(a.shape(i) == b.shape(i) || a.shape(i) == 1 || b.shape(i) == 1,
            "the other axes do not broadcast");
    job.shape.push_back(a.shape(i) == 1 ? b.shape(i) : a.shape(i));
  }
  job.shape.push_back(job.count);
  return moveaxis(element_count(job.shape) == 0 ? zeros(job.shape, result_type(a, b), a.device())
                                                : by_method(job, options.method),
                  -1, axis);
}

}  // namespace

Tensor convolve(const Tensor& in1, const Tensor& in2, const ConvolveOptions& options) {
  return convolve_along("convolve", in1, in2, options, false);
}

Tensor correlate(const Tensor& in1, const Tensor& in2, const ConvolveOptions& options) {
  return convolve_along("correlate", in1, in2, options, true);
}

}  // namespace bk::signal
