#include "bk/optimize.hpp"

#include <algorithm>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace optimize;

class Lbfgs : public testing::TestWithParam<std::string> {
 protected:
  const Backend backend{GetParam(), float64};
};
INSTANTIATE_TEST_SUITE_P(, Lbfgs, testing::ValuesIn(tuned_backends()),
                         [](const auto& test) { return test.param; });

Tensor rosenbrock(const Tensor& x) { return 100 * square(x[1] - x[0] * x[0]) + square(1 - x[0]); }

TEST_P(Lbfgs, FindsTheEndOfRosenbrocksValleyInFewSteps) {
  std::vector<double> losses;
  const Minimum found =
      lbfgs(rosenbrock, asarray({-1.2, 1.0}, backend),
            {.gradient_tolerance = 1e-8,
             .progress = [&](std::int64_t, double loss) { losses.push_back(loss); }});
  EXPECT_TRUE(holds(found.point, {1, 1}, 1e-7));
  EXPECT_EQ(found.stop, Stop::gradient);
  EXPECT_NEAR(found.initial_loss, 24.2, 1e-12);
  // Steepest descent takes thousands.
  EXPECT_LT(found.evaluations, 80);
  EXPECT_EQ(std::ssize(losses), found.iterations + 1);
  EXPECT_TRUE(std::ranges::is_sorted(losses, std::greater()));
}

TEST_P(Lbfgs, TakesAFunctionThatReadsValuesAndGivesItsOwnGradient) {
  const auto bowl = [&](const Tensor& x) {
    const auto distance = (x[0] - 3).item<double>();
    return std::pair(Tensor(std::cosh(distance)), asarray({std::sinh(distance)}, backend));
  };
  EXPECT_TRUE(holds(lbfgs_with_gradient(bowl, asarray({0.0}, backend)).point, {3}, 1e-6));
  EXPECT_ERROR(ValueError, lbfgs_with_gradient(bowl, asarray({0.0, 0.0}, backend)),
               "the gradient, float64[1], must be like the point");
}

TEST_P(Lbfgs, FitsComplexValues) {
  const Tensor wanted = asarray({Complex(1, 2), Complex(-3, 0.5)}, backend),
               weights = asarray({1.0, 1e3}, backend);
  const Minimum found = lbfgs(OF_X(sum(weights * square(abs(x - wanted)))), zeros_like(wanted));
  EXPECT_TRUE(holds(found.point, {{1, 2}, {-3, 0.5}}, 1e-9));
}

TEST_P(Lbfgs, StepsBackFromWhereTheLossIsNotFinite) {
  EXPECT_TRUE(
      holds(lbfgs(OF_X(sum(1000 * x - log(x))), asarray({0.5}, backend)).point, {1e-3}, 1e-9));
  EXPECT_ERROR(ValueError, lbfgs(OF_X(sum(log(x))), asarray({-1.0}, backend)), "finite");
}

TEST_P(Lbfgs, LengthensAFirstStepThatIsLostInRounding) {
  for (const float start : {0.0F, 1e7F, 1e9F})
    EXPECT_TRUE(
        holds(lbfgs(OF_X(sum(square(x - 3e9))), asarray({start}, backend)).point, {3e9}, 512));
}

TEST_P(Lbfgs, KeepsToItsIterations) {
  const Minimum found = lbfgs(rosenbrock, asarray({-1.2, 1.0}, backend), {.iterations = 3});
  EXPECT_EQ(found.iterations, 3);
  EXPECT_EQ(found.stop, Stop::iterations);
}

}  // namespace
}  // namespace bk::test
