// The check of derivatives must pass right ones at every seed, and fail wrong ones at every seed.

#include "bk/conformance.hpp"
#include "src/conformance/transforms.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using conformance::Operands;

/// How many of 20 seeds fail the gradient of `function`.
int failing_seeds(conformance::Recipe operands,
                  const std::function<Tensor(const Tensor&)>& function) {
  const conformance::Case source{"trial", conformance::only(float64), operands,
                                 conformance::Accuracy::each,
                                 [&](const Backend&, const Tensors& x) { return function(x[0]); }};
  Device& device = open_device({.backend = "reference"});
  int count = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    count += conformance::check_gradient(source, float64, 1, device, device, 1000 * seed).empty()
                 ? 0
                 : 1;
  return count;
}

/// One value, which for half of the seeds is just above 0.
Tensors often_beside_zero(Operands& make) {
  const Tensor x = make.values({1});
  return {where(x < 1, 1e-13, x)};
}

/// Some of these are always beside 0.
Tensors many_values(Operands& make) { return {make.values({1000})}; }

TEST(GradientCheck, PassesWhereTheFirstPointsAreAllNearAPole) {
  const auto results = conformance::run(Backend("reference"),
                                        {.filter = "reciprocal/float64/gradient", .seed = 90417});
  EXPECT_TRUE(results.at(0).failures.empty());
  EXPECT_EQ(failing_seeds(many_values, OF_X(reciprocal(x))), 0);
}

TEST(GradientCheck, PassesAKinkAtThePoint) {
  EXPECT_EQ(failing_seeds(often_beside_zero, OF_X(abs(x))), 0);
}

TEST(GradientCheck, PassesAJumpTooSmallToLookRough) {
  for (const double jump : {1e-11, 1.5e-11, 2e-11, 3e-11})
    EXPECT_EQ(failing_seeds(often_beside_zero, OF_X(x + where(x > 0, jump, 0 * x))), 0) << jump;
}

TEST(GradientCheck, FailsADerivativeThatIsSlightlyWrong) {
  const auto wrong = custom_vjp(
      OF_X(reciprocal(x)),
      [](const Tensor&, const Tensor& y, const Tensor& g) { return -1.00001 * g * y * y; });
  EXPECT_EQ(failing_seeds(often_beside_zero, wrong), 20);
}

TEST(GradientCheck, FailsADerivativeThatIsWrongForNegativeValuesAlone) {
  const auto wrong =
      custom_vjp(OF_X(abs(x)), [](const Tensor&, const Tensor&, const Tensor& g) { return g; });
  EXPECT_EQ(failing_seeds(conformance::one_tensor, wrong), 20);
}

TEST(GradientCheck, FailsAFunctionThatIsSmoothNowhere) {
  EXPECT_EQ(failing_seeds(often_beside_zero, OF_X(floor(1e9 * x) * 1e-6 + sin(1e9 * x))), 20);
}

}  // namespace
}  // namespace bk::test
