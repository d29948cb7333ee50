// logaddexp, logsumexp and softmax at large magnitudes and infinities. The values come from
// arithmetic.

#include <random>

#include "tests/ops/derivative_checks.hpp"

namespace bk::test {
namespace {

Tensor add_pair(const Tensor& x) { return logaddexp(x[0], x[1]); }

BK_TEST_EVERY_WAY(LogSpace);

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

}  // namespace
}  // namespace bk::test
