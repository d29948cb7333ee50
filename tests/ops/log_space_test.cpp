// logaddexp, logsumexp and softmax at large magnitudes and infinities. The values come from
// arithmetic.

#include <random>

#include "tests/ops/derivative_checks.hpp"

namespace bk::test {
namespace {

Tensor add_pair(const Tensor& x) { return logaddexp(x[0], x[1]); }
Tensor add_all(const Tensor& x) { return logsumexp(x); }

BK_TEST_EVERY_WAY(LogSpace);

TEST_P(LogSpace, SumsAreWithinFourUlpOfTheResultOrOfOne) {
  std::mt19937_64 random(1);
  const auto uniform = [&] { return static_cast<double>((random() >> 11) + 1) * 0x1p-53; };
  // Probabilities that add to about 1, where the result cancels, and then pairs of any size.
  std::vector<double> values{-0.5035662, -0.9280138};
  for (int i = 0; i < 2000; ++i) {
    const double p = uniform(), scale = std::exp2(i % 24 - 8);
    values.insert(values.end(), {std::log(p), std::log(1.0001 - p), scale * (uniform() - 0.5),
                                 scale * (uniform() - 0.5)});
  }
  for (const auto& [dtype, ulp] : {std::pair(float32, 0x1p-23), std::pair(float64, 0x1p-52)}) {
    const Tensor pairs = make(values, {-1, 2}, dtype);
    const std::vector<double> rounded = pairs.to_vector<double>();
    for (const Tensor& sums :
         {run(OF_X(add_pair(matrix_transpose(x))), pairs), run(OF_X(logsumexp(x, 1)), pairs)}) {
      const std::vector<double> found = sums.to_vector<double>();
      for (std::size_t i = 0; i < found.size(); ++i) {
        const long double a = rounded[2 * i], b = rounded[2 * i + 1];
        const long double exact = std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
        ASSERT_LE(std::abs(found[i] - exact), std::ldexp(4 * ulp, std::max(std::ilogb(exact), 0)))
            << a << ", " << b << " in " << dtype;
      }
    }
  }
}

TEST_P(LogSpace, LogaddexpSharesItsGradientAtAnyMagnitude) {
  for (const double x : {-1e9, 1e9, 3e38, -inf, inf})
    EXPECT_TRUE(holds(run(grad(add_pair), make({x, x}, {2}, float32)), {0.5, 0.5})) << x;
  const double e = std::exp(1.0);
  EXPECT_TRUE(holds_to_ulps(run(grad(add_pair), make({1e7, 1e7 + 1}, {2}, float32)),
                            {1 / (1 + e), e / (1 + e)}, 4));
  EXPECT_TRUE(holds(run(grad(add_pair), make({inf, 3})), {1, 0}));
  EXPECT_TRUE(holds(run(grad(add_pair), make({-inf, 3})), {0, 1}));
  EXPECT_TRUE(holds(run(grad(add_pair), make({nan, 3})), {nan, nan}));
}

TEST_P(LogSpace, LogaddexpHasItsCurvatureAtTiesAndInTheTails) {
  EXPECT_TRUE(
      holds(run(hessian(add_pair), make({-1e9, -1e9}, {2}, float32)), {0.25, -0.25, -0.25, 0.25}));
  const double tail = std::exp(-40.0);
  EXPECT_TRUE(holds_to_ulps(run(hessian(add_pair), make({40, 0})), {tail, -tail, -tail, tail}, 4));
  for (const double other : {-inf, 3.0, inf})
    EXPECT_TRUE(holds(run(hessian(add_pair), make({-inf, other})), {0, 0, 0, 0})) << other;
}

TEST_P(LogSpace, LogsumexpSharesItsGradientAtAnyMagnitude) {
  for (const double x : {-1e9, 1e9, 3e38, inf}) {
    EXPECT_TRUE(
        holds(run(grad(add_all), make({x, -3e38, x, -inf}, {4}, float32)), {0.5, 0, 0.5, 0}))
        << x;
  }
  EXPECT_TRUE(holds(run(grad(add_all), make({-inf, -inf})), {0.5, 0.5}));
  EXPECT_TRUE(holds(run(grad(add_all), make({nan, 3})), {nan, nan}));
  EXPECT_TRUE(
      holds(run(OF_X(logsumexp(x, 1)), make({-inf, -inf, inf, inf, inf, -inf, inf, nan}, {4, 2})),
            {-inf, inf, inf, nan}));
}

TEST_P(LogSpace, LogsumexpHasItsCurvatureAtTiesAndInTheTails) {
  EXPECT_TRUE(
      holds(run(hessian(add_all), make({-1e9, -1e9}, {2}, float32)), {0.25, -0.25, -0.25, 0.25}));
  const double tail = std::exp(-40.0);
  EXPECT_TRUE(holds_to_ulps(run(hessian(add_all), make({40, 0})), {tail, -tail, -tail, tail}, 4));
  for (const double other : {-inf, 3.0, inf})
    EXPECT_TRUE(holds(run(hessian(add_all), make({-inf, other})), {0, 0, 0, 0})) << other;
}

TEST_P(LogSpace, AStateThatCannotBeReachedWeighsNothing) {
  // The rows' weights are 1 and 3, all in the first column.
  const Tensor moves = make({0, -inf, std::log(3.0), -inf}, {2, 2}), start = make({0, 0}, {2, 1});
  const Unary by_reduction = OF_X(logsumexp(logsumexp(moves + x, 0)));
  const Unary by_pairs = OF_X(add_pair(add_pair(moves + x)));
  for (const Unary& likelihood : {by_reduction, by_pairs}) {
    EXPECT_TRUE(holds(run(grad(likelihood), start), {0.25, 0.75}, 1e-15));
    EXPECT_TRUE(holds(run(hessian(likelihood), start), {0.1875, -0.1875, -0.1875, 0.1875}, 1e-15));
    EXPECT_TRUE(holds(run(vmap(grad(likelihood)), stack({start, start + 1})),
                      {0.25, 0.75, 0.25, 0.75}, 1e-15));
  }
}

TEST_P(LogSpace, SoftmaxHasASlopeWhereAShareRoundsToOne) {
  const auto slopes = grad(OF_X(0.3 * softmax(x)[0]));
  for (const DType dtype : {float32, float64}) {
    for (const double lead : {0.0, 10.0, 16.0, 17.0, 36.0, 40.0}) {
      const double e = std::exp(-lead), slope = 0.3 * e / ((1 + e) * (1 + e));
      EXPECT_TRUE(holds_to_ulps(run(slopes, make({1e6 + lead, 1e6, -inf}, {3}, dtype)),
                                {slope, -slope, 0}, 8))
          << lead;
    }
  }
}

TEST_P(LogSpace, SoftmaxIsUndefinedWhereThePeakIsInfinite) {
  EXPECT_TRUE(holds(run(OF_X(softmax(x)), make({-inf, -inf, inf, 0, -inf, 0}, {3, 2})),
                    {nan, nan, nan, nan, 0, 1}));
}

}  // namespace
}  // namespace bk::test
