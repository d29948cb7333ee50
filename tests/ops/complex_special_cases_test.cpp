// Complex functions on every pair of zeros, finite numbers, infinities and NaN. The values come
// from the C library, which follows Annex G of the C standard, and from the array API standard
// where that says more.

#include <cmath>
#include <numbers>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using ComplexFunction = Complex (*)(Complex);

std::vector<Complex> special_grid() {
  std::vector<double> parts;
  for (const double size : {0.0, 0.25, 1.0, 2.0, 4.0, 30.0, inf, nan})
    parts.insert(parts.end(), {size, -size});
  std::vector<Complex> grid;
  for (const double re : parts) {
    for (const double im : parts) grid.emplace_back(re, im);
  }
  return grid;
}

/// -i f(i z), without the arithmetic that would lose the signs of zeros.
template <ComplexFunction function>
Complex rotated(Complex z) {
  const Complex w = function({-z.imag(), z.real()});
  return {w.imag(), -w.real()};
}

Complex standard_tanh(Complex z) {
  // C gives this zero the sign of sin(2 y), and before C17 had NaN for the other.
  if (std::isinf(z.real())) return {std::copysign(1, z.real()), std::copysign(0, z.imag())};
  return z.real() == 0 ? Complex(z.real(), std::tan(z.imag())) : std::tanh(z);
}

Complex standard_acosh(Complex z) {
  return z.real() == 0 && std::isnan(z.imag()) ? Complex(nan, std::numbers::pi / 2) : std::acosh(z);
}

Complex standard_sign(Complex z) {
  const double x = z.real(), y = z.imag();
  if (std::isnan(x) || std::isnan(y) || (std::isinf(x) && std::isinf(y))) return {nan, nan};
  if (std::isinf(x) || std::isinf(y))
    return {std::copysign(std::isinf(x) ? 1 : 0, x), std::copysign(std::isinf(y) ? 1 : 0, y)};
  return z == 0.0 ? 0 : z / std::abs(z);
}

/// Whether the standard fixes the sign of each part of the result at `z`.
using FixedSigns = std::pair<bool, bool> (*)(Complex z);

/// The sign that a part would take from a NaN is left open.
std::pair<bool, bool> of_own_parts(Complex z) {
  return {!std::isnan(z.real()), !std::isnan(z.imag())};
}
std::pair<bool, bool> of_imaginary_part(Complex z) { return {true, !std::isnan(z.imag())}; }
std::pair<bool, bool> where_angle_is_finite(Complex z) {
  return {std::isfinite(z.imag()), std::isfinite(z.imag())};
}
std::pair<bool, bool> of_cosh(Complex z) {
  return {!std::isinf(z.imag()), std::isfinite(z.imag()) && !std::isnan(z.real())};
}
std::pair<bool, bool> of_tanh(Complex z) { return {true, std::isfinite(z.imag())}; }
std::pair<bool, bool> of_expm1(Complex z) {
  return {z.real() < inf || std::isfinite(z.imag()), std::isfinite(z.imag())};
}
template <FixedSigns fixed>
std::pair<bool, bool> with_parts_swapped(Complex z) {
  const auto [re, im] = fixed({z.imag(), z.real()});
  return {im, re};
}

struct SpecialCases {
  const char* name;
  Tensor (*op)(const Tensor&);
  ComplexFunction expected;
  FixedSigns fixed;
};

#define OF_Z(...) [](Complex z) -> Complex { return __VA_ARGS__; }

std::vector<SpecialCases> all_special_cases() {
  return {
      {"sign", sign, standard_sign, of_own_parts},
      {"sqrt", sqrt, OF_Z(std::sqrt(z)), of_imaginary_part},
      {"exp", exp, OF_Z(std::exp(z)), where_angle_is_finite},
      {"expm1", expm1, OF_Z(std::exp(z) - 1.0), of_expm1},
      {"log", log, OF_Z(std::log(z)), of_imaginary_part},
      {"log1p", log1p, OF_Z(std::log(z + 1.0)), of_imaginary_part},
      {"log2", log2, OF_Z(std::log(z) / std::numbers::ln2), of_imaginary_part},
      {"log10", log10, OF_Z(std::log(z) / std::numbers::ln10), of_imaginary_part},
      {"sinh", sinh, OF_Z(std::sinh(z)), where_angle_is_finite},
      {"sin", sin, OF_Z(std::sin(z)), with_parts_swapped<where_angle_is_finite>},
      {"cosh", cosh, OF_Z(std::cosh(z)), of_cosh},
      {"cos", cos, OF_Z(std::cos(z)),
       [](Complex z) {
         return of_cosh({z.imag(), z.real()});
       }},
      {"tanh", tanh, standard_tanh, of_tanh},
      {"tan", tan, rotated<standard_tanh>, with_parts_swapped<of_tanh>},
      {"asinh", asinh, OF_Z(std::asinh(z)), of_own_parts},
      {"asin", asin, OF_Z(std::asin(z)), of_own_parts},
      {"acosh", acosh, standard_acosh, of_imaginary_part},
      {"acos", acos, OF_Z(std::acos(z)), of_imaginary_part},
      {"atanh", atanh, OF_Z(std::atanh(z)), of_own_parts},
      {"atan", atan, OF_Z(std::atan(z)), of_own_parts},
  };
}

/// Zeros and infinities must be met exactly.
bool is_standard_part(double found, double expected, bool signed_, double allowed) {
  if (std::isnan(expected)) return std::isnan(found);
  if (signed_ && std::signbit(found) != std::signbit(expected)) return false;
  const double size = std::abs(expected);
  return size == 0 || size == inf ? std::abs(found) == size
                                  : std::abs(std::abs(found) - size) <= allowed;
}

BK_TEST_EVERY_WAY(ComplexSpecialCases);

TEST_P(ComplexSpecialCases, AreThoseOfTheStandard) {
  const std::vector<Complex> grid = special_grid();
  for (const auto& [dtype, ulp] : {std::pair(complex64, 0x1p-23), std::pair(complex128, 0x1p-52)}) {
    for (const SpecialCases& function : all_special_cases()) {
      const auto found = run(OF_X(function.op(x)), make_complex(grid, dtype)).to_vector<Complex>();
      for (std::size_t i = 0; i < grid.size(); ++i) {
        const Complex expected = function.expected(grid[i]);
        const auto [real_sign, imaginary_sign] = function.fixed(grid[i]);
        const double size = std::abs(expected);
        const double allowed = 16 * ulp * (std::isfinite(size) ? std::max(size, 1.0) : 1);
        EXPECT_TRUE(is_standard_part(found[i].real(), expected.real(), real_sign, allowed) &&
                    is_standard_part(found[i].imag(), expected.imag(), imaginary_sign, allowed))
            << function.name << grid[i] << " in " << dtype << " is " << found[i] << ", not "
            << expected;
      }
    }
  }
}

TEST_P(ComplexSpecialCases, LimitsOfExpm1AndTanhAreExact) {
  const Tensor z = make_complex({{-inf, 0.7}, {-inf, 2}, {-inf, -4}});
  EXPECT_TRUE(holds(run(OF_X(expm1(x)), z), {-1, -1, -1}));
  EXPECT_TRUE(holds(run(OF_X(tanh(x)), z), {-1, -1, -1}));
}

TEST_P(ComplexSpecialCases, ImaginaryPartOfTanhKeepsFalling) {
  EXPECT_TRUE(holds(run(OF_X(imag(tanh(x))), make_complex({{30, 1}})),
                    {2 * std::sin(2.0) * std::exp(-60.0)}, 1e-40));
}

TEST_P(ComplexSpecialCases, SignHasLengthOneAtBothEndsOfTheRange) {
  const double half = std::sqrt(0.5);
  EXPECT_TRUE(
      holds(run(OF_X(sign(x)), make_complex({{3e38, -3e38}, {0x1p-149, 0x1p-149}}, complex64)),
            {{half, -half}, {half, half}}, 3e-7));
}

}  // namespace
}  // namespace bk::test
