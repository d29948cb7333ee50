// Loops that do not depend on each other run at the same time on cpu.

#include <algorithm>

#include "tests/support.hpp"

namespace bk::test {
namespace {

class LoopsSideBySide : public testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(tuned_backends(), "cpu") == 0) GTEST_SKIP() << "cpu is not built";
  }

  static Device& cpu(int threads = 2) {
    return open_device({.backend = "cpu", .threads = threads});
  }

  /// The states of a recurrent layer that starts from `first`.
  static Tensor states(const Tensor& rows, const Tensor& first, bool reverse) {
    const Tensor weights = slice_axis(rows, 0, {0, rows.shape(1)}) / 16;
    const auto step = [&](const Tensor& state, const Tensor& row) {
      const Tensor next = tanh(matmul(state, weights) + row);
      return std::pair(next, next);
    };
    return scan(step, first, rows, {.reverse = reverse}).second;
  }

  /// Whether any loops are paired. It also checks the result against the reference backend's.
  bool pairs(const std::function<Tensor(const Tensor&)>& function, int threads = 2) const {
    const auto compiled = compile(function);
    const Tensor given = sequence.to(cpu(threads)), expected = function(sequence);
    for (int call = 0; call < 3; ++call) {
      EXPECT_TRUE(compare(compiled(given).to(sequence.device()), expected,
                          {.relative = 1e-10, .absolute = 1e-10})
                      .equal);
    }
    return compiled.report(given).listing.find("at the same time") != std::string::npos;
  }

  const Tensor sequence = RandomStream(3).normal({90, 64}, float64, Backend("reference"));
};

TEST_F(LoopsSideBySide, TheTwoDirectionsOfEachLayerArePaired) {
  const auto layer = [](const Tensor& rows) {
    return states(sin(rows), rows[0], false) * states(cos(rows), rows[1], true);
  };
  EXPECT_TRUE(pairs(OF_X(layer(layer(x)))));
  EXPECT_TRUE(pairs(grad(OF_X(sum(layer(x)))), 3));
  EXPECT_FALSE(pairs(layer, 1));
}

TEST_F(LoopsSideBySide, ALoopThatNeedsTheOtherWaitsForIt) {
  EXPECT_FALSE(pairs(OF_X(states(states(x, x[0], false), x[1], true))));
  EXPECT_FALSE(pairs(OF_X(states(x, exp(states(x, x[0], false)[-1]), true))));
}

TEST_F(LoopsSideBySide, AnErrorInEitherIsThrown) {
  const auto both = compile([](const Tensor& table, const Tensor& early, const Tensor& late) {
    const auto step = [&](const Tensor& state, const Tensor& index) {
      return std::pair(tanh(matmul(state, table) + take(table, index, 0)), Tensors{});
    };
    return scan(step, table[0], early).first + scan(step, table[1], late).first;
  });
  const Tensor table = slice_axis(sequence, 0, {0, 64}).to(cpu());
  const Tensor good = arange(60, int64, cpu()), bad = good + 9;
  ASSERT_NE(both.report(table, good, bad).listing.find("at the same time"), std::string::npos);
  EXPECT_ERROR(IndexError, both(table, good, bad), "64");
  EXPECT_ERROR(IndexError, both(table, bad, good), "64");
}

}  // namespace
}  // namespace bk::test
