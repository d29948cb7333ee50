#include "bk/compare.hpp"

#include <cmath>
#include <limits>

#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"

namespace bk {
namespace {

/// `Wide` holds every value of `T`, and so the difference of two integers is exact.
template <class T, class Wide>
Comparison compare_elements(const Tensor& actual, const Tensor& expected,
                            const Tolerance& tolerance) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::vector<T> ours = actual.to_vector<T>(), theirs = expected.to_vector<T>();
  const auto same = [](auto a, auto b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  Comparison outcome;
  std::pair worst{-1.0, -1.0};
  for (std::int64_t i = 0; i < std::ssize(ours); ++i) {
    const auto a = static_cast<Wide>(ours[i]), b = static_cast<Wide>(theirs[i]);
    const bool identical = same(std::real(a), std::real(b)) && same(std::imag(a), std::imag(b));
    const double difference = identical ? 0 : static_cast<double>(std::abs(a - b));
    const double allowed =
        tolerance.absolute + tolerance.relative * static_cast<double>(std::abs(b));
    const bool finite = std::isfinite(difference);
    if (!identical && !(finite && difference <= allowed)) ++outcome.mismatches;
    const std::pair badness = finite ? std::pair(identical ? 0 : difference / allowed, difference)
                                     : std::pair(infinity, infinity);
    if (badness <= worst) continue;
    worst = badness;
    outcome.worst = i;
    outcome.worst_difference = difference;
  }
  return outcome;
}

Shape coordinates(std::int64_t position, const Shape& shape) {
  Shape point = shape;
  for (int axis = shape.size() - 1; axis >= 0; position /= shape[axis--])
    point[axis] = position % shape[axis];
  return point;
}

}  // namespace

Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0))
    detail::fail<ValueError>("compare: the tolerances {} and {} must be 0 or more",
                             tolerance.relative, tolerance.absolute);
  const DType dtype = expected.dtype();
  if (actual.dtype() != dtype || actual.shape() != expected.shape())
    return {.summary =
                fmt::format("it is {}, and should be {}", describe(actual), describe(expected))};

  const auto elements = is_complex(dtype)
                            ? compare_elements<std::complex<double>, std::complex<double>>
                        : dtype == int64  ? compare_elements<std::int64_t, long double>
                        : dtype == uint64 ? compare_elements<std::uint64_t, long double>
                                          : compare_elements<double, double>;
  Comparison outcome = elements(actual, expected, tolerance);
  outcome.equal = outcome.mismatches == 0;
  outcome.summary = fmt::format("{} of {} elements differ", outcome.mismatches, expected.size());
  if (outcome.worst < 0) return outcome;
  const Shape point = coordinates(outcome.worst, expected.shape());
  const auto text_of = [&](Tensor x) {
    for (const std::int64_t position : point) x = x[position];
    return to_string(x);
  };
  outcome.summary += fmt::format("; the worst, at {}, is {} beside the expected {}",
                                 to_string(point), text_of(actual), text_of(expected));
  return outcome;
}

}  // namespace bk
