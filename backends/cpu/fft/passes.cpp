#include "passes.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "roots.hpp"
#include "transpose.hpp"

namespace bk::cpu {
namespace {

using plugin::Fft;
using plugin::FftKind;
using std::int64_t;
using Pass = FftPasses::Pass;

/// A smaller transform stays in the cache, and is not worth sharing.
constexpr int64_t min_points = int64_t{1} << 15;
/// A complex line of this length takes the four-step method.
constexpr int64_t min_long_line = int64_t{1} << 16;
/// Shorter lines are transformed several at a time.
constexpr int64_t min_lone_line = 128;
/// Complex lines of a power of two up to here are never measured.
constexpr int64_t max_estimated_line = 2048;
/// The fine twiddle factors of a line.
constexpr int64_t fine_count = 32;

int64_t lines_at_a_time(int64_t length) {
  return length >= min_lone_line ? 1 : 16 * std::max<int64_t>(1, 16 / length);
}

int64_t points_after(const Shape& shape, int64_t axis) {
  return std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies<>());
}

/// The rows of the matrix that a long line is seen as, or 0 if it is not to be split.
int64_t rows_of_line(int64_t length) {
  if (length < min_long_line) return 0;
  for (auto rows = static_cast<int64_t>(std::sqrt(length)); rows >= min_lone_line; --rows) {
    if (length % rows == 0) return rows;
  }
  return 0;
}

int64_t coarse_count(int64_t length) { return (length - 1) / fine_count + 1; }

template <class Real>
std::vector<std::byte> twiddles_of(int64_t length, int64_t lines, double sign) {
  std::vector<std::complex<Real>> roots;
  const int64_t whole = length * lines;
  const auto add = [&](int64_t power) {
    const std::complex<double> root = root_of_unity(power, whole);
    roots.emplace_back(root.real(), sign * root.imag());
  };
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t i = 0; i < fine_count; ++i) add(line * i);
    for (int64_t i = 0; i < length; i += fine_count) add(line * i);
  }
  const auto bytes = std::as_bytes(std::span(roots));
  return {bytes.begin(), bytes.end()};
}

/// Complex numbers are pairs of reals here, since `std::complex` checks each product for NaN.
template <class Real>
void twiddle(const Real* __restrict line, const Real* __restrict roots, int64_t length,
             Real* __restrict result) {
  const Real* coarse = roots + 2 * fine_count;
  for (int64_t first = 0; first < length; first += fine_count, coarse += 2) {
    const int64_t count = std::min(fine_count, length - first);
    for (int64_t i = 0; i < count; ++i) {
      const Real re = coarse[0] * roots[2 * i] - coarse[1] * roots[2 * i + 1],
                 im = coarse[0] * roots[2 * i + 1] + coarse[1] * roots[2 * i];
      const int64_t at = 2 * (first + i);
      result[at] = line[at] * re - line[at + 1] * im;
      result[at + 1] = line[at] * im + line[at + 1] * re;
    }
  }
}

struct Arrays {
  std::byte* source;
  std::byte* target;
  bool may_overwrite_source;
};

/// A pass along the last axis, whose arrays are distinct.
void transform_rows(const Pass& pass, Arrays arrays, int threads, Context& context) {
  const Fft& lines = pass.plan->work();
  const FftPlan& plan = pass.plan->best();
  const int64_t count = lines.shape[0];
  const std::size_t in = input_bytes(lines), out = output_bytes(lines);
  const bool would_overwrite = lines.kind == FftKind::real_backward && !arrays.may_overwrite_source;
  const auto transform = [&](int64_t begin, int64_t end) {
    const Scratch before(context.allocator(), in), after(context.allocator(), out);
    for (int64_t group = begin; group < end; ++group) {
      const int64_t used = std::min(count, pass.outer - group * count);
      std::byte* from = arrays.source + group * in;
      std::byte* to = arrays.target + group * out;
      if (used < count || would_overwrite || !is_aligned_for_fftw(from)) {
        std::fill(std::copy_n(from, in / count * used, before.data()), before.data() + in,
                  std::byte{});
        from = before.data();
      }
      const bool direct = used == count && is_aligned_for_fftw(to);
      plan.execute(from, direct ? to : after.data());
      if (!direct) std::copy_n(after.data(), out / count * used, to);
    }
  };
  run_on_pool((pass.outer - 1) / count + 1, threads, std::cref(transform));
}

/// A pass that has a StripFft. Its arrays may be the same.
template <class Real>
void transform_strips(const Pass& pass, Arrays arrays, int threads, Context& context) {
  const int64_t pitch = pass.inner * 2 * int64_t{sizeof(Real)};
  const int64_t strips = (pitch - 1) / strip_bytes + 1;
  const auto transform = [&](int64_t begin, int64_t end) {
    const Scratch scratch(context.allocator(), pass.strips->scratch_bytes());
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % strips * strip_bytes;
      const int64_t first = task / strips * pass.length * pitch + column;
      pass.strips->execute<Real>(arrays.source + first, arrays.target + first, pitch,
                                 std::min(strip_bytes, pitch - column), scratch.data());
    }
  };
  run_on_pool(pass.outer * strips, threads, std::cref(transform));
}

/// Any other pass. Unless it has twiddle factors, its arrays may be the same.
template <class Real>
void transform_columns(const Pass& pass, Arrays arrays, int threads, Context& context) {
  using Element = std::array<Real, 2>;
  const FftPlan& plan = pass.plan->best();
  const int64_t length = pass.length, inner = pass.inner, count = lines_at_a_time(length);
  const int64_t width = std::max(count, std::min<int64_t>(strip_bytes / sizeof(Element), inner));
  const int64_t strips = (inner - 1) / width + 1;
  // The gap keeps the copied columns from falling into the same cache sets.
  const int64_t pitch = count > 1 ? length : (length + 15) / 16 * 16 + 8;
  const auto transform = [&](int64_t begin, int64_t end) {
    const Scratch scratch(context.allocator(), 2 * width * pitch * sizeof(Element));
    auto* const before = reinterpret_cast<Element*>(scratch.data());
    Element* const after = before + width * pitch;
    if (count > 1) std::fill(before, after, Element{});
    for (int64_t task = begin; task < end; ++task) {
      const int64_t matrix = task / strips * length * inner, column = task % strips * width;
      const int64_t used = std::min(width, inner - column);
      Element* target = reinterpret_cast<Element*>(arrays.target) + matrix;
      transpose(reinterpret_cast<const Element*>(arrays.source) + matrix + column, inner, length,
                used, before, pitch);
      for (int64_t i = 0; i < used; i += count) {
        plan.execute(before + i * pitch, after + i * pitch);
        if (pass.twiddles.empty()) continue;
        const auto* roots = reinterpret_cast<const Element*>(pass.twiddles.data()) +
                            (column + i) * (fine_count + coarse_count(length));
        twiddle(reinterpret_cast<const Real*>(after + i * pitch),
                reinterpret_cast<const Real*>(roots), length,
                reinterpret_cast<Real*>(target + (column + i) * length));
      }
      if (pass.twiddles.empty()) transpose(after, pitch, used, length, target + column, inner);
    }
  };
  run_on_pool(pass.outer * strips, threads, std::cref(transform));
}

}  // namespace

bool FftPasses::suits(const Fft& work) {
  const Shape bins = work.spectrum_shape();
  const int64_t points = count_of(work.shape), longest = std::ranges::max(work.shape);
  if (points < min_points) return false;
  if (is_real(work.kind) && (work.axes.back() != bins.size() - 1 || bins.back() == 1)) return false;
  bool has_work = false;
  for (const int64_t axis : work.axes) {
    const int64_t length = work.shape[static_cast<int>(axis)], inner = points_after(bins, axis);
    has_work = has_work || length > 1;
    // Most of a group of lines would be empty.
    if (length > 1 && inner > 1 && 2 * inner < lines_at_a_time(length)) return false;
  }
  // One line can be shared only by splitting it.
  return has_work && (longest < points || (!is_real(work.kind) && rows_of_line(longest) != 0));
}

FftPasses::FftPasses(const Fft& work, bool repeatable, std::deque<MeasuredPlan>& plans)
    : work_(work) {
  const bool forward = work.kind == FftKind::forward || work.kind == FftKind::real_forward;
  const FftKind complex_kind = forward ? FftKind::forward : FftKind::backward;
  const auto add = [&](FftKind kind, int64_t outer, int64_t length, int64_t inner) -> Pass& {
    const Fft lines{kind, work.precision, {lines_at_a_time(length), length}, {1}};
    const auto known = std::ranges::find(plans, lines, &MeasuredPlan::work);
    // FFTW estimates these well. Measuring would gain a twentieth of the whole, and would halve the
    // speed of a radar's frames while it lasts.
    const bool estimate_serves =
        !is_real(kind) && StripFft::suits(length) && length <= max_estimated_line;
    passes_.push_back({known != plans.end()
                           ? &*known
                           : &plans.emplace_back(lines, 1, repeatable || estimate_serves),
                       outer, length, inner});
    return passes_.back();
  };
  const auto add_complex = [&](int64_t outer, int64_t length, int64_t inner) {
    if (StripFft::suits(length) && inner * 2 * itemsize(work.precision) >= strip_bytes) {
      passes_.push_back({nullptr, outer, length, inner, {}, StripFft(length, forward)});
    } else {
      add(complex_kind, outer, length, inner);
    }
  };
  // The last axis comes first, since only a pass along that cannot work in place.
  const Shape bins = work.spectrum_shape();
  for (int axis = bins.size() - 1; axis >= 0; --axis) {
    const int64_t length = work.shape[axis], inner = points_after(bins, axis);
    const int64_t outer = count_of(bins) / bins[axis] / inner;
    if (length == 1 || std::ranges::count(work.axes, axis) == 0) continue;
    if (is_real(work.kind) && axis == bins.size() - 1) {
      add(work.kind, outer, length, 1);
    } else if (const int64_t rows = inner == 1 ? rows_of_line(length) : 0; rows != 0) {
      add(complex_kind, outer, rows, length / rows).twiddles =
          (work.precision == float32 ? twiddles_of<float>
                                     : twiddles_of<double>)(rows, length / rows, forward ? -1 : 1);
      add_complex(outer, length / rows, rows);
    } else {
      add_complex(outer, length, inner);
    }
  }
  if (work.kind == FftKind::real_backward) std::ranges::reverse(passes_);
}

void FftPasses::execute_rows(const void* input, int64_t first, int64_t count, void* output,
                             Context& context) const {
  const Pass& all = passes_[0];
  const Fft& lines = all.plan->work();
  auto* const source = static_cast<std::byte*>(const_cast<void*>(input));
  transform_rows({all.plan, count, all.length, 1},
                 {source + first * input_bytes(lines) / lines.shape[0],
                  static_cast<std::byte*>(output), false},
                 1, context);
}

void FftPasses::execute(const void* input, void* output, int threads, Context& context) const {
  // A half spectrum does not fit in the real result.
  std::optional<Scratch> spectrum;
  if (work_.kind == FftKind::real_backward && passes_.size() > 1)
    spectrum.emplace(context.allocator(), input_bytes(work_));
  Arrays arrays{static_cast<std::byte*>(const_cast<void*>(input)), nullptr, false};
  for (const Pass& pass : passes_) {
    arrays.target =
        spectrum && &pass != &passes_.back() ? spectrum->data() : static_cast<std::byte*>(output);
    const bool single = work_.precision == float32;
    if (pass.strips) {
      (single ? transform_strips<float> : transform_strips<double>)(pass, arrays, threads, context);
    } else if (pass.inner == 1) {
      transform_rows(pass, arrays, threads, context);
    } else {
      (single ? transform_columns<float> : transform_columns<double>)(pass, arrays, threads,
                                                                      context);
    }
    arrays = {arrays.target, nullptr, true};
  }
}

}  // namespace bk::cpu
