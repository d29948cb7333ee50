#include "tests/support.hpp"

namespace bk::test {
namespace {

Tensor sample(const Shape& shape) {
  static const RandomStream random(3);
  return random.normal(shape, float64);
}

/// Checks that the compiled function gives the eager results, and says what it was compiled to.
template <class Function, class... Args>
CompileReport fuse(Function function, const Args&... args) {
  const auto compiled = compile(function);
  const Tensors expected = function(args...);
  const Tensors results = compiled(args...);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(describe(results[i]), describe(expected[i]));
    EXPECT_LE(max(abs(results[i] - expected[i])).item<double>(),
              1e-12 * max(abs(expected[i])).item<double>())
        << "result " << i;
  }
  return compiled.report(args...);
}

testing::AssertionResult is_one_kernel(const CompileReport& report) {
  if (report.launches == 1 && report.kernels == 1 && report.workspace_bytes == 0)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << report;
}

TEST(Fusion, CostlyFunctionsOfShortRowsSumsAreAKernelApart) {
  const auto regression = [](const Tensor& x, const Tensor& w) {
    const Tensor weights = tanh(log1p(exp(sum(x * w, 1, {.keepdims = true}))));
    return Tensors{sum(x * weights, 0)};
  };
  EXPECT_GT(fuse(regression, sample({2000, 32}), sample({32})).kernels, 1);
  EXPECT_EQ(fuse(regression, sample({2000, 512}), sample({512})).kernels, 1);
}

TEST(Fusion, RowSoftmaxIsOneKernel) {
  const auto by_hand = [](const Tensor& x) {
    const Tensor weights = exp(x - max(x, -1, {.keepdims = true}));
    return Tensors{weights / sum(weights, -1, {.keepdims = true})};
  };
  for (const Shape& shape :
       {Shape{3, 4}, Shape{4096, 10}, Shape{100, 1000}, Shape{16, 20000}, Shape{7, 30, 50}}) {
    EXPECT_TRUE(is_one_kernel(fuse(by_hand, sample(shape)))) << shape;
    EXPECT_TRUE(
        is_one_kernel(fuse([](const Tensor& x) { return Tensors{softmax(x)}; }, sample(shape))))
        << shape;
  }
}

TEST(Fusion, ResidualWithItsThreeReductionsIsOneKernel) {
  for (const std::int64_t groups : {2, 32, 1024, 100000}) {
    const std::int64_t n = 12 * groups;
    const Tensor y = sample({n});
    const Tensor x = sample({n, 2});
    const Tensor g = arange(n) * 7 % groups;
    const auto residual = [&](const Tensor& beta, const Tensor& u) {
      const Tensor r = y - matmul(x, beta) - take(u, g);
      return Tensors{r, sum(r * r), matmul(matrix_transpose(x), r),
                     scatter_add(zeros_like(u), g, r)};
    };
    EXPECT_TRUE(is_one_kernel(fuse(residual, sample({2}), sample({groups})))) << groups;
  }
}

TEST(Fusion, StandardisingRowsIsOneKernel) {
  const auto standardise = [](const Tensor& x) {
    return Tensors{(x - mean(x, 1, {.keepdims = true})) / bk::std(x, 1, {.keepdims = true})};
  };
  EXPECT_TRUE(is_one_kernel(fuse(standardise, sample({300, 400}))));
}

TEST(Fusion, ViewsAndGathersJoinTheReductionThatReadsThem) {
  const Tensor indices = arange(300) * 11 % 200;
  const auto function = [&](const Tensor& x) {
    return Tensors{sum(flip(reshape(exp(take(x, indices)), {30, 10, 50}), 1) * 2, 0)};
  };
  EXPECT_TRUE(is_one_kernel(fuse(function, sample({200, 50}))));
}

TEST(Fusion, SiblingReductionsReadTheirOperandOnce) {
  const CompileReport report = fuse(
      [](const Tensor& x) {
        return Tensors{sum(x), max(x), sum(x * x, 0)};
      },
      sample({500, 400}));
  EXPECT_TRUE(is_one_kernel(report));
  EXPECT_EQ(report.moved_bytes, 8 * (500 * 400 + 1 + 1 + 400));
}

TEST(Fusion, ScalarArithmeticIsOneProgram) {
  const auto function = [](const Tensor& x) {
    Tensor a = x[0];
    Tensor b = x[1];
    for (int i = 0; i < 20; ++i) std::tie(a, b) = std::pair(sin(a + b), cos(a - b));
    return Tensors{stack({a, b}), a * b};
  };
  EXPECT_TRUE(is_one_kernel(fuse(function, sample({2}))));
}

TEST(Fusion, CommonDeadAndConstantWorkIsRemoved) {
  const Tensor constant = sample({100});
  const CompileReport report = fuse(
      [&](const Tensor& x) {
        cumulative_sum(tan(x));
        return Tensors{exp(x) + exp(x) * tanh(constant)};
      },
      sample({100}));
  EXPECT_TRUE(is_one_kernel(report));
  EXPECT_EQ(report.listing.find("= tan"), std::string::npos);
  EXPECT_EQ(report.listing.find("exp("), report.listing.rfind("exp("));
}

TEST(Fusion, CheapValuesThatAreBroadcastVaryAlongTheirOwnAxes) {
  const CompileReport report =
      fuse([](const Tensor& a, const Tensor& b) { return Tensors{sum((a + 1) * b, 0)}; },
           sample({1000, 1}), sample({3000}));
  EXPECT_TRUE(is_one_kernel(report));
  EXPECT_EQ(report.moved_bytes, 8 * (1000 + 3000 + 3000));
}

TEST(Fusion, LongChainsAreSplitAndReuseTheirWorkspace) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 20000; ++i) x = x * 0.5 + 1;
    return Tensors{x};
  };
  const CompileReport report = fuse(chain, sample({64}));
  EXPECT_LT(report.launches, 400);
  EXPECT_LE(report.workspace_bytes, 2 * 8 * 64);
}

TEST(Fusion, ManyInputsAreSplit) {
  Tensors inputs(2000);
  for (Tensor& x : inputs) x = sample({5});
  const auto total = [](const Tensors& x) {
    Tensor running = x[0];
    for (const Tensor& term : x) running = running + term;
    return Tensors{running, concat(x)};
  };
  EXPECT_LT(fuse(total, inputs).launches, 100);
}

TEST(Fusion, ProductsAreLaunchesOfTheirOwn) {
  const CompileReport report =
      fuse([](const Tensor& a) { return Tensors{tanh(matmul(a + 1, a))}; }, sample({64, 64}));
  EXPECT_EQ(report.launches, 3);
  EXPECT_EQ(report.kernels, 2);
  EXPECT_EQ(report.result_bytes, 8 * 64 * 64);
  EXPECT_EQ(report.workspace_bytes, 2 * 8 * 64 * 64);
}

TEST(FusionMemory, DistantPartsOfOneTensorAreNotWorkedOnTogether) {
  constexpr std::int64_t part = 1 << 20;
  const auto launches = [&](std::int64_t distance) {
    const auto both =
        OF_X(std::pair(2 * slice(x, {{0, part}}), 3 * slice(x, {{distance, distance + part}})));
    return compile(both).report(zeros({2 * part}, float32)).launches;
  };
  EXPECT_EQ(launches(1), 1);
  EXPECT_EQ(launches(part), 2);
}

TEST(FusionMemory, LargeResultsAreMadeWhenTheyAreNeeded) {
  constexpr std::int64_t side = 256, array_bytes = side * side * 8;
  const auto chain = [](const Tensors& vectors) {
    Tensors outer_products;
    for (const Tensor& x : vectors) outer_products.push_back(expand_dims(x, 1) * x);
    Tensor product = outer_products[0];
    for (const Tensor& factor : outer_products) product = matmul(product, factor);
    return Tensors{product};
  };
  Tensors vectors(8);
  for (Tensor& x : vectors) x = abs(sample({side}));
  EXPECT_EQ(fuse(chain, vectors).workspace_bytes, 3 * array_bytes);
}

TEST(FusionMemory, ALargeValueOfAllPairsIsComputedAgainForTheGradient) {
  const auto loss = [](const Tensor& x, const Tensor& y) {
    const Tensor field = sum(cos(sqrt(1 + square(expand_dims(x, 1) - y))), 0);
    return sum(square(field / sum(abs(field))));
  };
  const auto slope = [&](const Tensor& x, const Tensor& y) { return Tensors{grad(loss)(x, y)}; };
  EXPECT_LT(compile(slope).report(sample({1024}), sample({8192})).workspace_bytes, 1 << 20);
}

TEST(Fusion, TheExponentialOfAnImaginaryNumberIsOnlyASineAndACosine) {
  const auto turn = OF_X(exp(Complex(0, 1) * x));
  const Tensor angles = asarray({0.0, -0.0, 0.5, -40.0, inf, nan});
  EXPECT_EQ(compile(turn).report(angles).listing.find("exp("), std::string::npos);
  EXPECT_TRUE(holds(compile(turn)(angles),
                    {1, 1, std::polar(1.0, 0.5), std::polar(1.0, -40.0), {nan, nan}, {nan, nan}},
                    1e-15));
}

TEST(FusionMemory, AGatherAndItsGradientShareOneNarrowCopyOfConstantIndices) {
  constexpr std::int64_t rows = 10'000, groups = 4;
  const Tensor group = arange(rows) % groups;
  const auto slope = grad(OF_X(sum(square(take(x, group)))));
  const CompileReport report = fuse(OF_X(Tensors{slope(x)}), sample({groups}));
  // The indices, the argument and its gradient, and the 1 that the backward pass starts from.
  EXPECT_EQ(report.moved_bytes, rows * 4 + groups * 8 * 2 + 8) << report;
}

TEST(FusionMemory, TheGradientOfAMirroredMarginScattersIntoItsOwnEnd) {
  const auto slope = grad(OF_X(sum(square(pad(x, {{2, 2}}, Boundary::reflect)))));
  constexpr std::int64_t length = 100'000;
  const CompileReport report = fuse(OF_X(Tensors{slope(x)}), sample({length}));
  EXPECT_LT(report.workspace_bytes, length * 8 * 3) << report;
}

}  // namespace
}  // namespace bk::test
