// The lanes that a last, partial vector leaves empty must not reach a result.

#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(LastLanes);

TEST_P(LastLanes, AddNothingToSumsOfQuotients) {
  for (const DType dtype : {float32, float64}) {
    for (const auto& [rows, columns] :
         {std::pair{33, 3}, {150, 4}, {257, 2}, {9, 5}, {17, 5}, {33001, 1}}) {
      const Tensor x = ones({rows, columns}, dtype, backend);
      const auto quotients = [](const Tensor& a, const Tensor& b) { return sum(a / b, 0); };
      const auto shares = [](const Tensor& a, const Tensor& b) { return mean(a / (a + b), 0); };
      EXPECT_TRUE(holds(run(quotients, x, 2 * x), std::vector<Complex>(columns, rows / 2.0)));
      EXPECT_TRUE(holds(run(shares, x, 3 * x), std::vector<Complex>(columns, 0.25), 1e-7));
    }
  }
}

}  // namespace
}  // namespace bk::test
