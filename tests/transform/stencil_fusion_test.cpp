// Fusion through concat, pad and roll, and the choice between recomputing and storing. It is done
// above the backends, so each gets the same launches and bytes.

#include "tests/support.hpp"

namespace bk::test {
namespace {

class StencilFusion : public testing::TestWithParam<std::string> {
 protected:
  /// The bytes of workspace and those moved, as multiples of the operand's.
  struct Cost {
    int launches;
    double workspace;
    double moved;
  };

  /// It also checks the results, against the ops one at a time on the reference backend.
  Cost cost_of(const std::function<Tensor(const Tensor&)>& function, const Shape& shape) const {
    const Tensor x = RandomStream(4).normal(shape, float64, Backend("reference"));
    const auto compiled = compile(function);
    const Tensor found = compiled(x.to(backend)).to(x.device());
    EXPECT_TRUE(compare(found, function(x), {.relative = 1e-12, .absolute = 1e-12}).equal);
    const CompileReport report = compiled.report(x.to(backend));
    const auto bytes = static_cast<double>(8 * x.size());
    return {report.launches, static_cast<double>(report.workspace_bytes) / bytes,
            static_cast<double>(report.moved_bytes) / bytes};
  }

  const Backend backend{GetParam(), float64};
};

INSTANTIATE_TEST_SUITE_P(, StencilFusion, testing::ValuesIn(tuned_backends()),
                         [](const auto& name) { return name.param + "_"; });

Tensor inner_laplacian(const Tensor& u) {
  const auto at = [&](int i, int j) {
    return slice(u, {{1 + i, u.shape(0) - 1 + i}, {1 + j, u.shape(1) - 1 + j}});
  };
  return at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1) - 4 * at(0, 0);
}

TEST_P(StencilFusion, AShortSumAcrossRolledPlanesStoresNoneOfThem) {
  EXPECT_EQ(cost_of(OF_X(sum(square(roll(x, 40, 1)), 0)), {4, 90, 70}).workspace, 0);
}

TEST_P(StencilFusion, RollsPadsAndUpdatesTakeOnePassAndALaunchForTheEdges) {
  const std::vector<std::function<Tensor(const Tensor&)>> stencils{
      OF_X(roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x),
      OF_X(inner_laplacian(pad(x, {{1, 1}, {1, 1}}))),
      OF_X(slice_update(x, {{1, -1}, {1, -1}}, inner_laplacian(x))),
      OF_X(exp(concat({x[0], 2 * flatten(slice_axis(x, 0, {1, {}}))}))),
      grad(OF_X(sum(square(diff(x, 0))) + sum(square(diff(x, 1)))))};
  for (std::size_t i = 0; i < stencils.size(); ++i) {
    const auto [launches, workspace, moved] = cost_of(stencils[i], {150, 160});
    EXPECT_LE(launches, 2) << i;
    EXPECT_EQ(workspace, 0) << i;
    EXPECT_LT(moved, 2.2) << i;
  }
}

TEST_P(StencilFusion, TilesRepeatsAndReshapedTransposesAreReadWhereTheyLie) {
  const std::vector<std::function<Tensor(const Tensor&)>> programs{
      OF_X(x * tile(slice(x, {{0, 30}, {0, 16}}), {5, 10})),
      OF_X(x + repeat(repeat(slice(x, {{0, 75}, {0, 80}}), 2, 0), 2, 1)),
      OF_X(exp(flatten(matrix_transpose(x))) + flatten(x)),
      OF_X(argmax(x * repeat(slice_axis(x, 1, {0, 40}), 4, 1), 1))};
  for (std::size_t i = 0; i < programs.size(); ++i) {
    const Cost cost = cost_of(programs[i], {150, 160});
    EXPECT_EQ(cost.launches, 1) << i;
    EXPECT_EQ(cost.workspace, 0) << i;
  }
}

TEST_P(StencilFusion, ALargeCheapValueOfTheArgumentsIsComputedInEachPass) {
  const auto twice = OF_X((x - floor(x)) / sum(x - floor(x)));
  EXPECT_LT(cost_of(twice, {400, 400}).workspace, 0.1);
}

TEST_P(StencilFusion, AStencilOfAStencilIsStoredOnlyWhileItStaysInTheCache) {
  const auto twice = OF_X(inner_laplacian(inner_laplacian(x)));
  EXPECT_GT(cost_of(twice, {60, 60}).workspace, 0.9);
  EXPECT_EQ(cost_of(twice, {400, 400}).workspace, 0);
}

TEST_P(StencilFusion, TinyProductsAndTheNearestPointAreOneKernelEach) {
  const Cost rotated = cost_of(OF_X(matmul(matmul(x, x), matrix_transpose(x))), {3000, 3, 3});
  EXPECT_EQ(rotated.launches, 1);
  const Cost nearest = cost_of(
      OF_X(argmin(sum(square(expand_dims(x, 1) - slice_axis(x, 0, {0, 20})), -1), 1)), {5000, 3});
  EXPECT_EQ(nearest.launches, 1);
  EXPECT_EQ(nearest.workspace, 0);
}

TEST_P(StencilFusion, AProductAndItsGradientReadTheirMatrixOnce) {
  const auto gradient = [](const Tensor& x) {
    return grad([&](const Tensor& w) { return sum(square(matmul(x, w))); })(x[0] / 8);
  };
  EXPECT_LT(cost_of(gradient, {4000, 64}).moved, 1.1);
}

TEST_P(StencilFusion, UpdatesOfAnIntermediateValueAreDoneInPlace) {
  const auto row_by_row = [](Tensor x) {
    for (std::int64_t i = 1; i < 50; ++i) x = slice_update(x, {{i, i + 1}}, sin(x[i - 1]));
    return x;
  };
  EXPECT_LT(cost_of(row_by_row, {50, 100}).moved, 7);
}

}  // namespace
}  // namespace bk::test
