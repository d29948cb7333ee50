// First and second derivatives where the textbook formulas cancel or overflow. The values come
// from formulas in long double, whose range holds every square and cube here.

#include <numbers>

#include "tests/ops/derivative_checks.hpp"

namespace bk::test {
namespace {

using Wide = std::complex<long double>;

struct Tails {
  const char* name;
  Tensor (*op)(const Tensor&);
  Wide (*first)(Wide z);
  Wide (*second)(Wide z, Wide first);
  std::vector<double> real_points;
  std::vector<Complex> complex_points;
};

#define FIRST(...) [](Wide z) -> Wide { return __VA_ARGS__; }
#define SECOND(...) []([[maybe_unused]] Wide z, Wide s) -> Wide { return __VA_ARGS__; }

/// 1 - z^2, with the sign of a zero imaginary part.
Wide one_minus_square(Wide z) {
  return {(1 - z.real()) * (1 + z.real()) + z.imag() * z.imag(), -2 * z.real() * z.imag()};
}
Wide one_plus_square(Wide z) { return one_minus_square({-z.imag(), z.real()}); }
Wide inverse_square(Wide z) { return 1.0L / (z * z); }

std::vector<Tails> all_tails(bool single) {
  const double huge = single ? 1e20 : 1e160, large = single ? 1e12 : 1e100;
  const double below_one = 1 - (single ? 0x1p-24 : 0x1p-53),
               above_one = 1 + (single ? 0x1p-23 : 0x1p-52);
  const double far = single ? 40 : 350, half_pi = std::numbers::pi / 2;
  const std::vector<double> within_one{0, 1e-20, 1e-5, 0.5, below_one, -below_one};
  const std::vector<double> anywhere{0, 1e-20, -0.5, 3, large, huge, -huge};
  const std::vector<Complex> plane{0,          {1e-20, 2e-20}, {0.5, -3},     {1, 1e-6},
                                   {1e-6, -1}, {large, large}, {-huge, huge}, {2, 0.0},
                                   {2, -0.0},  {-2, 0.0},      {-2, -0.0},    {0.0, 2},
                                   {-0.0, 2},  {0.0, -2},      {-0.0, -2}};
  return {
      {"tanh",
       tanh,
       FIRST(inverse_square(std::cosh(z))),
       SECOND(-2.0L * std::tanh(z) * s),
       {0, 1e-20, -0.5, 8, 21, -21, far, 1000},
       {0, {1e-20, 1e-20}, {21, 1}, {-far, 2}, {1000, 1}, {1e-6, half_pi}}},
      {"tan",
       tan,
       FIRST(inverse_square(std::cos(z))),
       SECOND(2.0L * std::tan(z) * s),
       {0, 1e-20, -0.5, half_pi, 1e9},
       {0, {1, 21}, {2, -far}, {1, 1000}, {half_pi, 1e-6}}},
      {"asin", asin, FIRST(1.0L / std::sqrt(one_minus_square(z))), SECOND(z * s * s * s),
       within_one, plane},
      {"acos", acos, FIRST(-1.0L / std::sqrt(one_minus_square(z))), SECOND(z * s * s * s),
       within_one, plane},
      {"atanh", atanh, FIRST(1.0L / one_minus_square(z)), SECOND(2.0L * z * s * s), within_one,
       plane},
      {"atan", atan, FIRST(1.0L / one_plus_square(z)), SECOND(-2.0L * z * s * s), anywhere, plane},
      {"asinh", asinh, FIRST(1.0L / std::sqrt(one_plus_square(z))), SECOND(-z * s * s * s),
       anywhere, plane},
      {"acosh",
       acosh,
       FIRST(1.0L / (std::sqrt(z - 1.0L) * std::sqrt(z + 1.0L))),
       SECOND(-z * s * s * s),
       {above_one, 3, large, huge},
       plane},
      {"expm1", expm1, FIRST(std::exp(z)), SECOND(s), {0, 1e-20, -40, 40}, {{-40, 1}}},
      {"log1p", log1p, FIRST(1.0L / (1.0L + z)), SECOND(-s * s), {0, -below_one, huge}, plane},
      {"log", log, FIRST(1.0L / z), SECOND(-s * s), {1 / large, 1, huge}, {{huge, -huge}}},
      {"sqrt",
       sqrt,
       FIRST(0.5L / std::sqrt(z)),
       SECOND(-0.5L * s / z),
       {1 / huge, 1, huge},
       {{-4, -0.0}, {huge, huge}}},
      {"reciprocal",
       reciprocal,
       FIRST(-inverse_square(z)),
       SECOND(-2.0L * s / z),
       {1 / large, large, huge},
       {{large, large}}},
      {"erf",
       erf,
       FIRST(2 * std::numbers::inv_sqrtpi_v<long double> * std::exp(-z * z)),
       SECOND(-2.0L * z * s),
       {0, 1e-20, -0.5, 9, huge},
       {}},
  };
}

BK_TEST_EVERY_WAY(DerivativeTails);

TEST_P(DerivativeTails, KeepTheirRelativeAccuracy) {
  for (const DType dtype : {float32, float64, complex64, complex128}) {
    for (const Tails& function : all_tails(real_dtype(dtype) == float32)) {
      if (is_complex(dtype) && function.complex_points.empty()) continue;
      const Tensor x = is_complex(dtype) ? make_complex(function.complex_points, dtype)
                                         : make(function.real_points, {-1}, dtype);
      std::vector<Complex> first, second;
      for (const Wide z : x.to_vector<Complex>()) {
        first.emplace_back(function.first(z));
        second.emplace_back(function.second(z, function.first(z)));
      }
      const Unary slope = derivative_of(function.op);
      EXPECT_TRUE(holds_to_ulps(run(slope, x), first, 8)) << function.name;
      EXPECT_TRUE(holds_to_ulps(run(derivative_of(slope), x), second, 16))
          << function.name << ", twice";
    }
  }
}

TEST_P(DerivativeTails, VanishAtInfinity) {
  for (Tensor (*op)(const Tensor&) :
       std::array<Tensor (*)(const Tensor&), 6>{tanh, atan, asinh, acosh, erf, erfc}) {
    EXPECT_TRUE(holds(run(derivative_of(op), make({inf})), {0}));
    EXPECT_TRUE(holds(run(derivative_of(derivative_of(op)), make({inf})), {0}));
  }
}

TEST_P(DerivativeTails, HoldToTheThirdOrderAtZero) {
  const auto third = [&](Tensor (*op)(const Tensor&)) {
    return run(derivative_of(derivative_of(derivative_of(op))), make({0}));
  };
  EXPECT_TRUE(
      holds(stack({third(tanh), third(tan), third(asin), third(atan), third(asinh), third(atanh)}),
            {-2, 2, 1, -2, -1, 2}));
}

TEST_P(DerivativeTails, AreRoundedOnceInSixteenBits) {
  EXPECT_TRUE(
      holds(run(derivative_of(OF_X(tanh(x))), make({5}, {1}, float16)), {1.8158e-4}, 0x1p-23));
  EXPECT_TRUE(
      holds(run(derivative_of(OF_X(atan(x))), make({300}, {1}, float16)), {1.0 / 90001}, 0x1p-24));
}

TEST_P(DerivativeTails, OfHypotDoNotUseTheRoundedLength) {
  const auto length = OF_X(hypot(x[0], x[1]));
  const double half = std::sqrt(0.5);
  for (const double side : {3e38, 0x1p-149})
    EXPECT_TRUE(
        holds_to_ulps(run(grad(length), make({side, -side}, {2}, float32)), {half, -half}, 2));
  EXPECT_TRUE(holds(run(grad(length), make({-inf, 3})), {-1, 0}));
  EXPECT_TRUE(holds_to_ulps(run(hessian(length), make({1, 1e-10})), {1e-20, -1e-10, -1e-10, 1}, 4));
  EXPECT_TRUE(holds(run(hessian(length), make({-inf, 3})), {0, 0, 0, 0}));
}

TEST_P(DerivativeTails, OfAtan2AvoidTheSquares) {
  const auto turn = OF_X(atan2(x[0], x[1]));
  for (const double unit : {0x1p-100, 0x1p100}) {
    EXPECT_TRUE(holds_to_ulps(run(grad(turn), make({3 * unit, 4 * unit}, {2}, float32)),
                              {0.16 / unit, -0.12 / unit}, 4));
  }
  EXPECT_TRUE(holds_to_ulps(run(hessian(turn), make({1e-10, 1})), {-2e-10, -1, -1, 2e-10}, 4));
  EXPECT_TRUE(holds(run(grad(turn), make({1, inf})), {0, 0}));
  EXPECT_TRUE(holds(run(hessian(turn), make({1, inf})), {0, 0, 0, 0}));
}

TEST_P(DerivativeTails, OfPowAreZeroWhereThePowerIsConstant) {
  const auto slopes = grad(OF_X(pow(x[0], x[1])));
  EXPECT_TRUE(holds_to_ulps(run(slopes, make({0x1p-140, 0}, {2}, float32)),
                            {0, -140 * std::numbers::ln2}, 4));
  EXPECT_TRUE(holds(run(slopes, make({inf, -2})), {0, 0}));
}

}  // namespace
}  // namespace bk::test
