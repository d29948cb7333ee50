// A stride that leaves room for only one output still applies under the transforms.

#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(StridedCorrelation);

Tensor window_sum(const Tensor& x, const Tensor& w) {
  return sum(correlate(x, w, {.strides = {2}}));
}

TEST_P(StridedCorrelation, WithOneOutputHasItsValueAndGradients) {
  const auto [value, gradients] = run(value_and_grad<0, 1>(window_sum),
                                      make({0, 1, 2, 3}, {1, 4, 1}), make({1, 1, 1}, {3, 1, 1}));
  EXPECT_TRUE(holds(value, {3}));
  EXPECT_TRUE(holds(std::get<0>(gradients), {1, 1, 1, 0}));
  EXPECT_TRUE(holds(std::get<1>(gradients), {0, 1, 2}));
}

TEST_P(StridedCorrelation, WithOneOutputMapsOverEitherOperand) {
  const Tensor x = make({0, 1, 2, 3, 4, 5, 6, 7}, {2, 1, 4, 1});
  const Tensor w = make({1, 1, 1, 1, 0, -1}, {2, 3, 1, 1});
  EXPECT_TRUE(holds(run(vmap(window_sum, {.in_axes = {0, std::nullopt}}), x, w[0]), {3, 15}));
  EXPECT_TRUE(holds(run(vmap(window_sum), x, w), {3, -2}));
}

TEST_P(StridedCorrelation, WithOneOutputOnOneOfTwoAxesHasItsGradient) {
  const auto loss = [&](const Tensor& x) {
    return sum(correlate(x, make({1, 2}, {2, 1, 1, 1}), {.strides = {INT64_MAX, 2}}));
  };
  EXPECT_TRUE(
      holds(run(grad(loss), ones({1, 3, 3, 1}, float64, backend)), {1, 0, 1, 2, 0, 2, 0, 0, 0}));
}

}  // namespace
}  // namespace bk::test
