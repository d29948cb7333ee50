// Loops, branches and forward mode through the C++ interface. Their rules are held against NumPy in
// tests/python, and against their definitions by the random programs.

#include <cmath>
#include <set>

#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(ControlFlow);

struct Oscillator {
  Tensor position, velocity;
  double step;
  BK_FIELDS(position, velocity, step)
};

/// Turns the state by `step` radians.
Oscillator turned(const Oscillator& s) {
  const double c = std::cos(s.step), d = std::sin(s.step);
  return {c * s.position + d * s.velocity, c * s.velocity - d * s.position, s.step};
}

TEST_P(ControlFlow, AStructIsAStateAnArgumentAndAResult) {
  const auto after_ten = [](const Oscillator& start) {
    return fori_loop(
        0, 10, [](const Tensor&, const Oscillator& s) { return turned(s); }, start);
  };
  const Oscillator start{make({1, 0}), make({0, 2}), 0.1};
  EXPECT_TRUE(holds(run(after_ten, start).position, {std::cos(1), 2 * std::sin(1)}, 1e-14));

  const auto loss = [&](const Oscillator& s) { return after_ten(s).position[0]; };
  const Oscillator gradient = run(grad(loss), start);
  EXPECT_TRUE(holds(gradient.velocity, {std::sin(1), 0}, 1e-14));
  EXPECT_TRUE(holds(run(vmap(after_ten), start).velocity, {-std::sin(1), 2 * std::cos(1)}, 1e-14));
  const auto of_position = [&](const Tensor& x) { return after_ten({x, 0 * x, 0.1}); };
  EXPECT_TRUE(holds(run(jacfwd(of_position), make({3})).velocity, {-std::sin(1)}, 1e-14));
}

TEST(ControlFlowStructs, ANewNumberInAFieldIsANewTrace) {
  const auto compiled = compile(turned);
  for (const double step : {0.1, 0.2})
    EXPECT_TRUE(holds(compiled(Oscillator{1.0, 0.0, step}).position, {std::cos(step)}, 1e-15));
}

TEST_P(ControlFlow, ScanTakesNumbersTuplesAndNoInputs) {
  const auto fibonacci = [](const Tensor& first) {
    const auto step = [](const std::tuple<Tensor, Tensor>& state) {
      const auto& [a, b] = state;
      return std::pair(std::tuple(b, a + b), std::pair(b, Tensor()));
    };
    return scan(step, std::tuple(0, first), {.length = 6}).second;
  };
  const auto [numbers, nothing] = run(fibonacci, make({1}, {}));
  EXPECT_TRUE(holds(numbers, {1, 1, 2, 3, 5, 8}));
  EXPECT_FALSE(nothing.has_value());
}

TEST_P(ControlFlow, TheGradientOutlivesWhatTheBodyCaptured) {
  const auto power = [](const Tensor& x) {
    const auto factor = std::make_unique<Tensor>(2 * x);
    return sum(fori_loop(
        0, 3, [&](const Tensor&, const Tensor& y) { return y * *factor; }, x));
  };
  // 8 x^4.
  EXPECT_TRUE(holds(run(grad(power), make({1, 2})), {32, 256}));
  EXPECT_TRUE(holds(run(OF_X(hvp(power, x, ones_like(x))), make({1, 2})), {96, 384}));
}

TEST_P(ControlFlow, ConjugateGradientsStopsWhenItHasConverged) {
  struct Search {
    Tensor x, residual, direction, steps;
    BK_FIELDS(x, residual, direction, steps)
  };
  const auto solve = [](const SparseMatrix& a, const Tensor& b) {
    const auto step = [&](const Search& s) {
      const Tensor image = matmul(a, s.direction), before = sum(square(s.residual));
      const Tensor length = before / sum(s.direction * image), left = s.residual - length * image;
      return Search{s.x + length * s.direction, left,
                    left + sum(square(left)) / before * s.direction, s.steps + 1};
    };
    return while_loop([](const Search& s) { return sum(square(s.residual)) > 1e-20; }, step,
                      Search{zeros_like(b), b, b, 0});
  };
  const SparseMatrix a(make_indices({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2}), make({4, 1, 1, 3}), {2, 2});
  const Search found = run(solve, a, make({1, 2}));
  EXPECT_TRUE(holds(found.x, {1.0 / 11, 7.0 / 11}, 1e-14));
  EXPECT_EQ(found.steps.item<int>(), 2);
}

TEST_P(ControlFlow, JvpTakesATupleOfArguments) {
  const auto both = [](const Tensor& x, const Tensor& y) {
    return jvp([](const Tensor& a, const Tensor& b) { return a * a * b; }, std::tuple(x, y),
               std::tuple(1.0, x));
  };
  const auto [value, tangent] = run(both, make({3}), make({5}));
  EXPECT_TRUE(holds(value, {45}));
  EXPECT_TRUE(holds(tangent, {2 * 3 * 5 + 9 * 3}));
}

TEST_P(ControlFlow, AStateThatChangesIsNamed) {
  const auto loop_of = [&](const auto& change) {
    const auto step = [&](const Tensor&, std::vector<Oscillator> all) {
      change(all);
      return all;
    };
    run([&](const std::vector<Oscillator>& all) { return fori_loop(0, 2, step, all); },
        std::vector(2, Oscillator{make({1, 2}), make({3, 4}), 1}));
  };
  EXPECT_ERROR(ValueError, loop_of([](auto& all) { all[1].velocity = sum(all[1].velocity); }),
               "fori_loop: state[1].velocity is float64[2] before a step, and float64[] after it");
  EXPECT_ERROR(TypeError, loop_of([](auto& all) { all[0].position = all[0].position > 0; }),
               "state[0].position is float64[2] before a step, and bool[2] after it. Its dtype");
  EXPECT_ERROR(ValueError, loop_of([](auto& all) { all[0].step = 2; }), "the form of the state");
  EXPECT_ERROR(ValueError, loop_of([](auto& all) { all.pop_back(); }), "the form of the state");
}

TEST(ControlFlowTracing, AValueThatLeaksFromABodyIsRefused) {
  Tensor leaked;
  const auto leaking = [&](const Tensor& x) {
    fori_loop(
        0, 2, [&](const Tensor&, const Tensor& y) { return leaked = y + 1; }, x);
    return leaked * 2;
  };
  EXPECT_ERROR(TraceError, compile(leaking)(Backend("reference").bk_ones({2})), "that has ended");
}

TEST(ControlFlowTracing, AFunctionCompiledInAnEagerLoopDrawsAfreshOnEachStep) {
  const Backend backend("reference");
  const auto noise = compile([&] { return backend.bk_random_uniform({}); });
  const auto step = [&](const Tensor& state) {
    return std::pair(state, stack({backend.bk_random_uniform({}), noise()}));
  };
  const std::vector<double> drawn = scan(step, 0, {.length = 3}).second.to_vector<double>();
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), 6);
}

}  // namespace
}  // namespace bk::test
