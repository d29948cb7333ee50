// Sizes at which the cpu backend changes its method, beyond those of the conformance cases. The
// elements are small whole numbers, so that sums are exact in any order.

#include <algorithm>

#include "tests/support.hpp"

namespace bk::test {
namespace {

class CpuMethods : public testing::Test {
 protected:
  Tensor sample(const Shape& shape, DType dtype) const {
    const auto draw = [&] { return floor(reference.bk_random_uniform(shape) * 9) - 4; };
    return astype(is_complex(dtype) ? reference.bk_complex(draw(), draw()) : draw(), dtype);
  }

  void expect_as_reference(const std::function<Tensor(const Tensor&, const Tensor&)>& function,
                           const Tensor& a, const Tensor& b) const {
    EXPECT_TRUE(holds(function(a.to(cpu), b.to(cpu)), function(a, b).to_vector<Complex>()))
        << describe(a) << " and " << describe(b);
  }

  const Backend reference{"reference", float64};
  const Backend cpu{{.backend = "cpu", .threads = 3}};
};

TEST_F(CpuMethods, CorrelationsWhoseFiltersFillVectors) {
  for (const DType dtype : {float32, float64}) {
    for (const int filters : {16, 32, 96, 128}) {
      const auto with = [](const CorrelateOptions& options) {
        return [options](const Tensor& x, const Tensor& w) { return correlate(x, w, options); };
      };
      expect_as_reference(with({.strides = {2, 3}, .dilation = {1, 2}, .groups = 2}),
                          sample({2, 9, 17, 6}, dtype), sample({2, 3, 3, 2 * filters}, dtype));
      expect_as_reference(with({}), sample({1, 3, 5}, dtype), sample({3, 5, filters}, dtype));
      expect_as_reference(with({}), sample({1, 4, 5, 8, 2}, dtype),
                          sample({2, 2, 2, 2, filters}, dtype));
    }
  }
}

TEST_F(CpuMethods, CorrelationsOfManyChannelsAndRaggedFilters) {
  const auto grouped = [](const Tensor& x, const Tensor& w) {
    return correlate(x, w, {.strides = {1, 2}, .groups = 2});
  };
  for (const DType dtype : {float32, float64}) {
    for (const int filters : {5, 9, 24, 41, 48, 70, 200})
      expect_as_reference(grouped, sample({1, 4, 9, 100}, dtype),
                          sample({2, 2, 50, 2 * filters}, dtype));
    expect_as_reference(grouped, sample({2, 9, 11, 32}, dtype), sample({1, 1, 16, 34}, dtype));
  }
}

TEST_F(CpuMethods, CorrelationsOfEachChannelOnItsOwn) {
  for (const DType dtype : {float32, float64}) {
    for (const int channels : {16, 21, 48}) {
      expect_as_reference(
          [&](const Tensor& x, const Tensor& w) {
            return correlate(x, w, {.strides = {2, 2}, .dilation = {1, 2}, .groups = channels});
          },
          sample({2, 5, 23, channels}, dtype), sample({3, 2, 1, channels}, dtype));
    }
    expect_as_reference(
        [](const Tensor& x, const Tensor& w) { return correlate(x, w, {.groups = 16}); },
        sample({1, 470, 16}, dtype), sample({2, 1, 16}, dtype));
  }
}

TEST_F(CpuMethods, CorrelationsWithOneFilterInEachGroup) {
  const auto with = [](const CorrelateOptions& options) {
    return [options](const Tensor& x, const Tensor& w) { return correlate(x, w, options); };
  };
  for (const DType dtype : {float32, float64}) {
    for (const int channels : {8, 24}) {
      expect_as_reference(with({.strides = {2, 3}, .dilation = {1, 2}, .groups = 3}),
                          sample({2, 9, 47, 3 * channels}, dtype),
                          sample({3, 3, channels, 3}, dtype));
      expect_as_reference(with({}), sample({1, 535, channels}, dtype),
                          sample({9, channels, 1}, dtype));
      expect_as_reference(with({}), sample({1, 3, 4, 5, channels}, dtype),
                          sample({2, 2, 2, channels, 1}, dtype));
    }
  }
}

TEST_F(CpuMethods, CorrelationsOfSeveralBandsOfRows) {
  // Each element is its row's number, and three rows are added.
  const Tensor rows = reshape(arange(2 * 1100, float32, cpu), {2, -1, 1, 1});
  const Tensor sums =
      correlate(broadcast_to(rows, {2, 1100, 2000, 1}), ones({3, 1, 1, 1}, float32, cpu));
  EXPECT_TRUE(all(sums == 3 * slice(rows, {{}, {1, -1}})).item<bool>());
}

TEST_F(CpuMethods, NarrowProductsOfEachWidthAndLayout) {
  for (const DType dtype : {float32, float64, complex64, complex128}) {
    for (const int n : {2, 3, 4, 7, 16, 17, 32, 47, 64, 65}) {
      expect_as_reference([](const Tensor& a, const Tensor& b) { return matmul(a, b); },
                          sample({2, 35, 131}, dtype), sample({131, n}, dtype));
      expect_as_reference(
          [](const Tensor& a, const Tensor& b) {
            return matmul(matrix_transpose(a), matrix_transpose(b));
          },
          sample({260, 5}, dtype), sample({n, 260}, dtype));
    }
  }
}

TEST_F(CpuMethods, ScattersWhoseBlocksTouchPartsOfTheTable) {
  constexpr std::int64_t rows = 60'003, groups = 1000;
  const Tensor i = arange(rows, int64, reference), sorted = floor_divide(i * groups, rows);
  for (const Tensor& order : {sorted, contiguous(flip(sorted)), floor_divide(sorted, 3) + 500,
                              where(i == rows - 1, 0, sorted), i * 7 % groups}) {
    for (const auto& [axis, shape] : {std::pair(0, Shape{rows}), {0, {rows, 3}}, {1, {2, rows}}}) {
      Shape table = shape;
      table[axis] = groups;
      const Tensor indices = order.to(cpu), x = sample(shape, axis == 0 ? float64 : complex64);
      const auto compiled = compile([&, along = axis](const Tensor& values) {
        return scatter_add(zeros(table, values.dtype(), cpu), indices, values, along);
      });
      const auto expected = scatter_add(zeros(table, x.dtype(), reference), order, x, axis);
      // The second call finds the sums of the first in its tables.
      for (int call = 0; call < 2; ++call)
        EXPECT_TRUE(holds(compiled(x.to(cpu)), expected.to_vector<Complex>())) << shape;
    }
  }
}

TEST_F(CpuMethods, ResultsTooLargeForTheCacheHaveEveryElement) {
  for (const int columns : {4096, 4099}) {
    const Tensor starts = reshape(arange(1025, float64, cpu), {-1, 1}) * columns;
    const auto numbered = OF_X(x + arange(columns, float64, cpu));
    for (const Tensor& result : {numbered(starts), compile(numbered)(starts)}) {
      double next = 0;
      EXPECT_TRUE(
          std::ranges::all_of(result.to_vector<double>(), [&](double x) { return x == next++; }));
      EXPECT_EQ(next, 1025 * columns);
    }
  }
}

TEST_F(CpuMethods, RowsThatAreFetchedAheadKeepTheirOwnTotals) {
  const Tensor rows = reshape(arange(1 << 20, float64, cpu), {-1, 512});
  const auto spread = compile(OF_X(sum(square(x - mean(x, 1, {.keepdims = true})), 1)));
  // n consecutive numbers have the squared distances n (n^2 - 1) / 12 from their mean.
  EXPECT_TRUE(holds(spread(rows), std::vector<Complex>(2048, 11184768)));
}

}  // namespace
}  // namespace bk::test
