// The interface of the transforms, and how they nest. Conformance checks each op's own rules.

#include <cmath>
#include <future>
#include <numbers>

#include "src/conformance/forwarding_device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(Grad);

Tensor cubes(const Tensor& x) { return sum(x * x * x); }

TEST_P(Grad, IsByTheChosenArgumentsInTheirOwnForms) {
  const auto f = [](const std::pair<Tensor, Tensors>& p, int power, const Tensor& scale) {
    return sum(pow(p.first, power) * p.second[1]) * scale;
  };
  const auto all = [&](const Tensor& x, const Tensor& y) {
    const auto [value, gradients] = value_and_grad<2, 0>(f)(std::pair(x, Tensors{x, y}), 3, 0.5);
    const auto& [by_scale, by_pair] = gradients;
    return concat({stack({value, by_scale}), by_pair.first, by_pair.second[0], by_pair.second[1]});
  };
  EXPECT_TRUE(holds(run(all, make({1, 2}), make({10, 100})), {405, 810, 15, 600, 0, 0, 0.5, 4}));
}

TEST_P(Grad, HasTheDtypeOfItsArgument) {
  for (const DType dtype : {float16, bfloat16, float32, complex64}) {
    const Tensor gradient = run(grad(OF_X(sum(real(x) * make({2, 3})))), make({1, 1}, {2}, dtype));
    EXPECT_EQ(gradient.dtype(), dtype);
    EXPECT_TRUE(holds(gradient, {2, 3}));
  }
}

TEST_P(Grad, KeepsThePrecisionOfTheWiderOperand) {
  const Tensor bases = make({3, 7}, {2}, int8);
  EXPECT_TRUE(holds(run(grad(OF_X(sum(pow(bases, x)))), make({1, 0})),
                    {3 * std::log(3), std::log(7)}, 1e-15));
}

TEST_P(Grad, AddsSlicesThatOverlapOrLeaveGaps) {
  const auto f = OF_X(sum(x[0]) + 2 * sum(slice(x, {{}, {1, 3}})) + 4 * sum(slice(x, {{}, {2}})) +
                      8 * x[2][0] + 16 * sum(x[0]) + sum(slice(x, {{1, 1}})));
  EXPECT_TRUE(
      holds(run(grad(f), backend.bk_ones({3, 4})), {17, 19, 23, 21, 0, 2, 6, 4, 8, 2, 6, 4}));
}

TEST_P(Grad, ReachesValuesThatFillOrPad) {
  const auto f = OF_X(sum(full({2, 3}, x[0], float64, backend)) + sum(pad(x, {{2, 3}}, x[1])));
  EXPECT_TRUE(holds(run(grad(f), make({1, 2})), {7, 6}));
}

TEST_P(Grad, ByTheConditionOfAWhereIsZero) {
  const Tensor a = make({1, 2}), b = make({3, 4});
  const auto [value, gradient] = run(value_and_grad(OF_X(sum(where(x, a, b)))), make({0.5, 0}));
  EXPECT_TRUE(holds(value, {5}));
  EXPECT_TRUE(holds(gradient, {0, 0}));
}

TEST_P(Grad, OfEmptyTensorsIsEmpty) {
  const auto f = OF_X(sum(matmul(x, matrix_transpose(x))) + sum(cumulative_sum(exp(x))));
  EXPECT_EQ(run(grad(f), backend.bk_ones({0, 3})).shape(), Shape(0, 3));
  EXPECT_EQ(run(vmap(grad(cubes)), backend.bk_ones({0, 3})).shape(), Shape(0, 3));
}

TEST_P(Grad, OfASparseMatrixIsThatOfItsValues) {
  const SparseMatrix a(make_indices({1, 0, 0, 1}, {2, 2}), make({3, 2}), {2, 2});
  const auto f = [&](const SparseMatrix& m) {
    return sum(matmul(make({1, 10}), m) * make({5, 7}));
  };
  EXPECT_TRUE(
      holds(run([&](const SparseMatrix& m) { return grad(f)(m).to_dense(); }, a), {0, 7, 50, 0}));
}

TEST_P(Grad, NestsWithoutConfusingItsLevels) {
  // d/dx (x d/dy (x + y)) is 1, and 2 if the inner derivative sees x vary.
  const auto f = OF_X(x * grad([&](const Tensor& y) { return x + y; })(x));
  EXPECT_TRUE(holds(run(grad(f), make({3}, {})), {1}));
  EXPECT_TRUE(
      holds(run(grad(grad(grad(OF_X(sin(2 * x))))), make({0.5}, {})), {-8 * std::cos(1)}, 1e-14));
}

TEST_P(Grad, OfLgammaIsThePolygammaFunctions) {
  constexpr double gamma = std::numbers::egamma, pi = std::numbers::pi, ln2 = std::numbers::ln2;
  const auto digamma = grad(OF_X(lgamma(x)));
  const Tensor points = make({1, 0.5, -0.5, 1e9});
  EXPECT_TRUE(holds(run(vmap(digamma), points),
                    {-gamma, -gamma - 2 * ln2, 2 - gamma - 2 * ln2, std::log(1e9) - 5e-10}, 1e-14));
  EXPECT_TRUE(holds(run(vmap(grad(digamma)), points),
                    {pi * pi / 6, pi * pi / 2, pi * pi / 2 + 4, 1e-9}, 1e-14));
}

TEST_P(Grad, ComposesWithVmapAndCompileInAnyOrder) {
  const Tensor rows = make({1, 2, 3, 4}, {2, 2});
  const std::vector<Complex> expected{3, 12, 27, 48};
  EXPECT_TRUE(holds(run(vmap(grad(compile(cubes))), rows), expected));
  EXPECT_TRUE(holds(run(vmap(compile(grad(cubes))), rows), expected));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(vmap(compile(cubes))(x)))), rows), expected));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(compile(vmap(cubes))(x)))), rows), expected));
}

TEST_P(Grad, FlowsThroughWhatACompiledFunctionCaptures) {
  Tensor captured = make({1});
  const auto scaled = compile(OF_X(sum(x * captured)));
  const Tensor five = make({5});
  EXPECT_TRUE(holds(scaled(five), {5}));
  EXPECT_TRUE(holds(run(grad([&](const Tensor& x) {
                          captured = x;
                          return scaled(five);
                        }),
                        make({2})),
                    {5}));
}

TEST_P(Grad, VjpMayBePulledManyTimes) {
  const auto both = [&](const Tensor& x, const Tensor& y) {
    const auto [results, pull] =
        vjp<0, 1>([](const Tensor& a, const Tensor& b) { return std::pair(a * b, sum(a)); }, x, y);
    const auto [first, second] = pull({make({1, 10}), 100});
    return concat({results.first, first, second, std::get<0>(pull({Tensor(), 1}))});
  };
  EXPECT_TRUE(holds(run(both, make({1, 2}), make({3, 4})), {3, 8, 103, 140, 1, 20, 1, 1}));
}

TEST_P(Grad, JacobiansHaveTheResultsAxesFirst) {
  const Tensor matrix = make({1, 2, 3, 4, 5, 6}, {3, 2});
  const Tensor found = run(jacobian(OF_X(matmul(matrix, x * x))), make({1, 10}));
  EXPECT_EQ(found.shape(), Shape(3, 2));
  EXPECT_TRUE(holds(found, {2, 40, 6, 80, 10, 120}));
  EXPECT_TRUE(
      holds(run(vmap(hessian(cubes)), make({1, 2, 3, 4}, {2, 2})), {6, 0, 0, 12, 18, 0, 0, 24}));
}

TEST_P(Grad, AHessianOfSeveralArgumentsIsInBlocks) {
  const auto blocks = [](const Tensor& x, const Tensor& y) {
    const auto [by_x, by_y] =
        hessian<0, 1>([](const Tensor& a, const Tensor& b) { return sum(a * a) * b; })(x, y);
    return concat({flatten(std::get<0>(by_x)), std::get<1>(by_x), std::get<0>(by_y),
                   flatten(std::get<1>(by_y))});
  };
  EXPECT_TRUE(holds(run(blocks, make({1, 2}), make({5}, {})), {10, 0, 0, 10, 2, 4, 2, 4, 0}));
}

TEST_P(Grad, ACustomRuleHoldsUnderEveryTransform) {
  // The rule is not the true derivative, so that its use shows.
  const auto f = custom_vjp([](const Tensor& x, const Tensor& w) { return x * w; },
                            [](const Tensor& x, const Tensor&, const Tensor& y, const Tensor& g) {
                              return std::tuple(g * x * x, g * y);
                            });
  const Tensor points = make({1, 2}), ten = make({10}, {});
  EXPECT_TRUE(holds(run(vmap(OF_X(f(x, ten))), points), {10, 20}));
  EXPECT_TRUE(holds(run(vmap(grad(OF_X(f(x, ten)))), points), {1, 4}));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(vmap(f, {{0, std::nullopt}})(x, ten)))), points), {1, 4}));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(vmap(f, {{0, std::nullopt}})(points, x)))), ten), {30}));
  EXPECT_TRUE(holds(run(vmap(grad(grad(OF_X(f(x, ten))))), points), {2, 4}));
  EXPECT_TRUE(holds(run(jacobian(OF_X(f(x, points))), points), {1, 0, 0, 4}));
}

TEST_P(Grad, ACustomRuleGetsZerosForUnusedResults) {
  const auto f = custom_vjp(OF_X(std::pair(x, 2 * x)),
                            [](const Tensor&, const auto&, const std::pair<Tensor, Tensor>& g) {
                              return 3 * g.first + 5 * g.second;
                            });
  EXPECT_TRUE(holds(run(grad(OF_X(sum(f(x).first))), make({1})), {3}));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(f(x).second))), make({1})), {5}));
}

BK_TEST_EVERY_WAY(Vmap);

TEST_P(Vmap, MapsTheChosenAxesAndSharesScalars) {
  const auto f = [](const Tensor& column, const Tensor& shared, const Tensor& scale) {
    return column * scale + shared;
  };
  const Tensor found =
      run(vmap(f, {.in_axes = {-1, std::nullopt, 0}, .out_axis = 1}),
          make({1, 2, 3, 4, 5, 6}, {2, 3}, float32), make({10, 20}, {2}, float32), 2.0);
  EXPECT_EQ(describe(found), "float32[2, 3]");
  EXPECT_TRUE(holds(found, {12, 14, 16, 28, 30, 32}));
}

TEST_P(Vmap, NestsAndBroadcastsWhatDoesNotVary) {
  const auto outer = OF_X(vmap([&](const Tensor& y) { return x * y; })(make({1, 10, 100})));
  EXPECT_TRUE(holds(run(vmap(outer), make({2, 3})), {2, 20, 200, 3, 30, 300}));
  const Tensor constant = run(vmap([](const Tensor&) { return Tensor(7.0); }), make({2, 3}));
  EXPECT_TRUE(holds(constant + make({0, 1}), {7, 8}));
}

TEST_P(Vmap, GivesEachMemberItsOwnRandomNumbers) {
  const RandomStream stream(5);
  const Tensor found =
      run(vmap(vmap(OF_X(x + stream.uniform({2}, float64, backend)))), backend.bk_zeros({4, 3}));
  EXPECT_TRUE(all(found == RandomStream(5).uniform({4, 3, 2}, float64, backend)).item<bool>());
}

TEST_P(Vmap, ChecksEachMembersIndicesAgainstItsOwnTable) {
  const auto pick = vmap([](const Tensor& table, const Tensor& at) { return take(table, at); });
  EXPECT_TRUE(holds(run(pick, make({1, 2, 3, 4}, {2, 2}), make_indices({-1, -2})), {2, 3}));
  EXPECT_ERROR(IndexError,
               run(pick, make({1, 2, 3, 4}, {2, 2}), make_indices({2, 0})).to_vector<double>(),
               "out of range");
}

TEST(Tape, LetsValuesBeReadAndKeepsFurtherResults) {
  const auto f = [](const Tensor& x) {
    EXPECT_EQ(to_string(x), "-3.0");
    return std::tuple(x.item<double>() < 0 ? x * x : x, x + 1, 42);
  };
  const auto [results, gradient] = value_and_grad(f)(-3.0);
  EXPECT_TRUE(holds(gradient, {-6}));
  EXPECT_TRUE(holds(std::get<1>(results) * 2, {-4}));
  EXPECT_EQ(std::get<2>(results), 42);
}

TEST(Tape, FollowsATensorToAnotherDevice) {
  for (const std::string& name : tuned_backends()) {
    const Backend here("reference"), there(name);
    const Tensor gradient = grad(OF_X(cubes(x.to(there))))(asarray({1.0, 2.0}, here));
    EXPECT_EQ(&gradient.device(), &here.device());
    EXPECT_TRUE(holds(gradient, {3, 12}));
  }
}

TEST(Tape, MayBeAVeryLongChain) {
  const auto chain = [](Tensor x) {
    for (int i = 0; i < 100000; ++i) x = -x;
    return x;
  };
  const Tensor start = Backend("reference").bk_ones({});
  EXPECT_TRUE(holds(grad(chain)(start), {1}));
  EXPECT_TRUE(holds(vjp(chain, start).first, {1}));
}

/// Counts the bytes that are allocated.
class Meter : public conformance::ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  void* allocate(std::size_t bytes) override {
    total += bytes;
    peak = std::max(peak, live += bytes);
    return ForwardingDevice::allocate(bytes);
  }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    live -= bytes;
    ForwardingDevice::deallocate(memory, bytes);
  }

  std::size_t live = 0, peak = 0, total = 0;
};

TEST(Tape, KeepsOnlyWhatItStillNeeds) {
  static Meter& meter = *new Meter(open_device({.backend = "reference"}));
  constexpr std::size_t size = 1000, bytes = 8 * size;
  const Tensor start = ones({size}, float64, meter);
  std::size_t at_the_end = 0, at_the_start = 0;
  const auto probe = custom_vjp(OF_X(x), [&](const Tensor&, const Tensor&, const Tensor& g) {
    at_the_start = meter.live;
    return g;
  });
  grad([&](const Tensor& x) {
    Tensor y = probe(x);
    // Of five values, only the operand of tanh is needed.
    for (int i = 0; i < 20; ++i) y = tanh(2 * y + 1) - sum(stop_gradient(exp(y)));
    at_the_end = meter.live;
    return sum(y);
  })(start);
  EXPECT_LE(at_the_end, 23 * bytes);
  EXPECT_LE(at_the_start, 4 * bytes);
  EXPECT_EQ(meter.live, bytes);

  meter.total = 0;
  grad([](const Tensor& x) {
    Tensor total = 0;
    for (std::size_t i = 0; i < size; ++i) total += x[i];
    return total;
  })(start);
  EXPECT_LE(meter.total, 5 * bytes);
}

TEST(TransformErrors, NameTheCause) {
  const Tensor v = asarray({1.0, 2.0}, Backend("reference"));
  EXPECT_ERROR(ValueError, grad(OF_X(x))(v), "must give a scalar, not float64[2]");
  EXPECT_ERROR(TypeError, grad(OF_X(sum(complex(x, x))))(v),
               "real floating value, not complex128[]");
  EXPECT_ERROR(TypeError, grad(cubes)(astype(v, int32)), "cannot differentiate by int32[2]");
  EXPECT_ERROR(TypeError, grad(cubes)(2), "Write 2.0");
  EXPECT_ERROR(TypeError, jacobian(OF_X(fft::fft(x)))(v), "not complex128[2]");
  EXPECT_ERROR(ValueError, vjp(OF_X(x), v).second(v[0]), "has not the shape of the result");
  EXPECT_ERROR(TraceError, grad(OF_X(sum(arange(x[1]))))(v), "arange: it has no derivative");
  EXPECT_ERROR(TraceError, vmap(OF_X(Tensor(x.item<double>())))(v), "item: under vmap");
  EXPECT_ERROR(TraceError, compile(grad(OF_X(x[0] * x[0].item<double>())))(v),
               "item: the float64[] is being traced");
  EXPECT_ERROR(ValueError, vmap(std::plus())(v, slice(v, {{1}})), "has not the size 2");
  EXPECT_ERROR(ValueError, vmap(OF_X(x))(v[0]), "has no axis 0");
  EXPECT_ERROR(ValueError, vmap(OF_X(x))(1.0), "no argument is mapped");
  EXPECT_ERROR(ValueError, vmap(OF_X(x), {{0, 0}})(v), "2 entries for 1 arguments");
  EXPECT_ERROR(ValueError, vmap(OF_X(x + v + stack({x, x, x})))(v), "float64[2] and float64[3]");

  const auto misshapen = [&](const Tensor&, const Tensor&, const Tensor& g) { return g; };
  EXPECT_ERROR(ValueError, grad(custom_vjp(cubes, misshapen))(v),
               "has not the shape of its argument");
  EXPECT_ERROR(TraceError,
               grad(OF_X(sum(custom_vjp([&](const Tensor& y) { return x * y; }, misshapen)(x))))(v),
               "captures");
}

TEST(TransformErrors, AValueCannotOutliveItsCallOrLeaveItsThread) {
  const Tensor v = asarray({1.0, 2.0}, Backend("reference"));
  Tensor kept;
  grad(OF_X(sum(kept = x)))(v);
  EXPECT_ERROR(TraceError, kept + 1,
               "add: the float64[2] belongs to a call of grad that has ended");
  EXPECT_ERROR(TraceError, kept.to_vector<double>(), "has ended");
  EXPECT_ERROR(TraceError, compile(cubes)(kept), "has ended");
  EXPECT_ERROR(TraceError, grad(OF_X(sum(x * kept)))(v), "has ended");
  EXPECT_ERROR(TraceError, vmap(OF_X(std::async(std::launch::async, [&] { return -x; }).get()))(v),
               "another thread");
  EXPECT_TRUE(holds(grad(cubes)(v), {3, 12}));
}

}  // namespace
}  // namespace bk::test
