// The edges and errors of ops that are made of others. Conformance checks their ordinary values.

#include "tests/ops/derivative_checks.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(ComposedOps);

TEST_P(ComposedOps, LogSoftmaxIsAccurateWhereSoftmaxIsZeroOrOne) {
  const Unary op = OF_X(log_softmax(x));
  EXPECT_TRUE(holds_to_ulps(run(op, make({40, 0, -1000}, {3}, float32)),
                            {-std::exp(-40.0), -40, -1040}, 4));
  EXPECT_TRUE(holds(run(op, make({3, -inf})), {0, -inf}));
  EXPECT_TRUE(holds(run(op, make({3, inf})), {nan, nan}));
  EXPECT_EQ(describe(run(op, zeros({2, 0}, int16, backend))), "float32[2, 0]");
  EXPECT_ERROR(ValueError, run(OF_X(log_softmax(x, 1)), make({1})), "log_softmax: axis 1");
  EXPECT_ERROR(TypeError, run(op, make_complex({1})), "log_softmax: not defined for complex");
}

TEST_P(ComposedOps, TopKPutsNaNFirstAndKeepsTheOrderOfTies) {
  const Tensor row = make({2, 5, nan, 5, 2});
  EXPECT_TRUE(holds(run(OF_X(top_k(x, 4).indices), row), {2, 1, 3, 0}));
  EXPECT_TRUE(holds(run(OF_X(top_k(x, 3, 0, {.largest = false}).indices), row), {0, 4, 1}));
  EXPECT_EQ(describe(run(OF_X(top_k(x, 0).values), row)), "float64[0]");
  EXPECT_ERROR(ValueError, run(OF_X(top_k(x, 6).values), row),
               "top_k: axis 0 of float64[5] does not have 6 elements");
  EXPECT_ERROR(ValueError, run(OF_X(top_k(x, -1).values), row), "does not have -1 elements");
}

TEST_P(ComposedOps, PoolingTreatsThePaddingAsDocumented) {
  const Tensor signal = make({-1, -3, -8}, {1, 3, 1});
  const PoolOptions padded{.padding = {{3, 0}}};
  EXPECT_TRUE(holds(run(OF_X(max_pool(x, {2}, padded)), signal), {-inf, -1, -3}));
  EXPECT_TRUE(holds(run(OF_X(max_pool(astype(x, int8), {2}, padded)), signal), {-128, -1, -3}));
  EXPECT_TRUE(holds(run(OF_X(average_pool(x, {2}, padded)), signal), {nan, -1, -5.5}));
  const PoolOptions counted{.padding = {{3, 0}}, .count_padding = true};
  EXPECT_TRUE(holds(run(OF_X(average_pool(x, {2}, counted)), signal), {0, -0.5, -5.5}));
  EXPECT_TRUE(holds(run(OF_X(average_pool(x, {2}, {.ceil_mode = true})), signal), {-2, -8}));
}

TEST_P(ComposedOps, AveragePoolDoesNotOverflowInNarrowDtypes) {
  const Unary op = OF_X(average_pool(x, {2}));
  EXPECT_TRUE(holds(run(op, make({127, 126}, {1, 2, 1}, int8)), {126.5}));
  EXPECT_TRUE(holds(run(op, make({60000, 60000}, {1, 2, 1}, float16)), {60000}));
}

TEST_P(ComposedOps, PoolingNamesABadWindow) {
  const auto pool = [&](const Shape& window, const PoolOptions& options = {}) {
    return run(OF_X(max_pool(x, window, options)), ones({1, 3, 2}, float32, backend));
  };
  EXPECT_ERROR(ValueError, pool({2, 2}), "float32[1, 3, 2] with the window [2, 2]");
  EXPECT_ERROR(ValueError, pool({2}, {.dilation = {3}}),
               "max_pool: on spatial axis 0, the window spans 4 elements, and the input has 3");
  EXPECT_ERROR(ValueError, pool({2}, {.strides = {1, 1}}), "an entry for each spatial axis");
  EXPECT_ERROR(ValueError, pool({0}), "must be from 1 to 2^31");
  EXPECT_ERROR(ValueError, pool({2}, {.dilation = {INT64_MAX}}), "must be from 1 to 2^31");
  EXPECT_ERROR(ValueError, pool({2}, {.padding = {{-1, 0}}}), "a padding must be from 0");
}

TEST_P(ComposedOps, ATriangleDropsNaNAndTakesAnyDiagonal) {
  const Tensor matrix = make({1, nan, 3, 4}, {2, 2});
  EXPECT_TRUE(holds(run(OF_X(tril(x)), matrix), {1, 0, 3, 4}));
  EXPECT_TRUE(holds(run(OF_X(triu(x, INT64_MAX)), matrix), {0, 0, 0, 0}));
  EXPECT_TRUE(
      holds(run(vmap([&](const Tensor& k) { return tril(matrix, k); }), make_indices({-1, 0})),
            {0, 0, 3, 0, 1, 0, 3, 4}));
  EXPECT_ERROR(ValueError, run(OF_X(triu(x)), make({1})),
               "triu: a matrix is needed, and not float64[1]");
}

TEST_P(ComposedOps, DiffStopsAtAnEmptyAxis) {
  const Tensor row = make({1, 4, 9});
  EXPECT_TRUE(holds(run(OF_X(diff(x, 0, {.n = 0})), row), {1, 4, 9}));
  EXPECT_EQ(describe(run(OF_X(diff(x, 0, {.n = INT64_MAX})), row)), "float64[0]");
  EXPECT_ERROR(ValueError, run(OF_X(diff(x, 0, {.n = -1})), row), "diff: n is -1");
  EXPECT_ERROR(ValueError, run(OF_X(diff(x, 0, {.prepend = x[0]})), row),
               "diff: float64[] cannot be joined to float64[3] along axis 0");
  EXPECT_ERROR(TypeError, run(OF_X(diff(x > 0)), row), "diff: not defined for bool");
}

TEST_P(ComposedOps, TensordotNamesAxesThatDoNotPair) {
  const Tensor matrix = ones({1, 3}, float32, backend);
  EXPECT_TRUE(holds(run(OF_X(tensordot(x, x)), matrix), {3}));
  EXPECT_ERROR(ValueError, run(OF_X(tensordot(x, x, 1)), matrix),
               "tensordot: axis 1 of float32[1, 3] and axis 0 of float32[1, 3] differ");
  EXPECT_ERROR(ValueError, run(OF_X(tensordot(x, x, 3)), matrix), "do not both have 3 axes");
  EXPECT_ERROR(ValueError, run(OF_X(tensordot(x, x, -1)), matrix), "is negative");
  EXPECT_ERROR(ValueError, run(OF_X(tensordot(x, x, {0, 1}, 0)), matrix), "cannot be paired");
  EXPECT_ERROR(ValueError, run(OF_X(tensordot(x, x, {0, 0}, {0, 1})), matrix), "given twice");
}

TEST_P(ComposedOps, MeshgridKeepsEachDtype) {
  const auto grid = [](const Tensors& vectors) { return meshgrid(vectors); };
  const Tensors results = run(grid, Tensors{make({1, 2, 3}), make_indices({7, 8}, {2, 1})});
  EXPECT_EQ(describe(results[0]), "float64[2, 3]");
  EXPECT_EQ(describe(results[1]), "int64[2, 3]");
  EXPECT_TRUE(holds(results[1], {7, 7, 7, 8, 8, 8}));
  EXPECT_TRUE(holds(run(grid, Tensors{make({1, 2})})[0], {1, 2}));
  EXPECT_TRUE(meshgrid({}).empty());
}

}  // namespace
}  // namespace bk::test
