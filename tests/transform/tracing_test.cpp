#include <future>
#include <sstream>

#include "tests/support.hpp"

namespace bk::test {
namespace {

TEST(Tracing, HappensOnceForEachShapeDtypeLayoutAndInteger) {
  int traces = 0;
  const auto scaled = compile([&](const Tensor& x, const Tensor& factor, int axis) {
    ++traces;
    return sum(x * factor, axis);
  });
  const Tensor x = asarray({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
  EXPECT_TRUE(holds(scaled(x, 2.0, 0), {8, 12}));
  EXPECT_TRUE(holds(scaled(x + 1, 0.5, 0), {3, 4}));
  EXPECT_EQ(scaled(x, 0.5, 0).dtype(), float32);
  EXPECT_EQ(traces, 1);
  EXPECT_TRUE(holds(scaled(x, 1.0, 1), {3, 7}));
  EXPECT_TRUE(holds(scaled(matrix_transpose(x), 1.0, 0), {3, 7}));
  EXPECT_TRUE(holds(scaled(astype(x, float64), 1.0, 0), {4, 6}));
  EXPECT_EQ(traces, 4);
  EXPECT_TRUE(holds(scaled(x[0], 1.0, 0), {3}));
  EXPECT_TRUE(holds(scaled(x[1], 1.0, 0), {7}));
  EXPECT_EQ(traces, 5);
}

TEST(Tracing, TheCacheForgetsTheLeastRecentlyUsed) {
  int traces = 0;
  const auto counted = compile([&](const Tensor& x) {
    ++traces;
    return -x;
  });
  for (int size = 2; size < 100; ++size) {
    counted(ones({size}));
    counted(ones({1}));
  }
  EXPECT_EQ(traces, 99);
  counted(ones({2}));
  EXPECT_EQ(traces, 100);
}

TEST(Tracing, TheReportCountsTheTracesThatACounterCauses) {
  const auto shifted = compile([](const Tensor& x, const Tensor& step) { return x + step; });
  const Tensor x = asarray({1.0, 2.0});
  for (int step = 0; step < 70; ++step) shifted(x, Tensor(step));
  EXPECT_EQ(shifted.report(x, Tensor(70)).traces, 1);
  // More than the cache holds.
  for (int step = 0; step < 70; ++step) shifted(x, step);
  const CompileReport report = shifted.report(x, 69);
  EXPECT_EQ(report.traces, 71);
  std::ostringstream text;
  text << report;
  EXPECT_TRUE(text.str().starts_with("traces: 71, one for each new integer")) << report;
}

TEST(Tracing, TakesAndGivesNestedStructures) {
  const Tensor constant = asarray({9.0});
  const auto function =
      compile([&](const std::pair<Tensor, Tensors>& in, const Tensor& absent, const Tensor& t) {
        return std::tuple(Tensors{in.second[0] + in.first, flip(in.second[1]), constant, absent},
                          in.second.size(), t * 2);
      });
  for (const double t : {1.5, 2.5}) {
    const auto [tensors, count, scalar] = function(
        std::pair(t, Tensors{asarray({1.0}), slice(asarray({0.0, t, 3.0}), {{.start = 1}})}),
        Tensor(), t);
    EXPECT_TRUE(holds(concat({tensors[0], tensors[1], tensors[2]}), {1 + t, 3, t, 9}));
    EXPECT_FALSE(tensors[3].has_value());
    EXPECT_EQ(count, 2);
    EXPECT_TRUE(holds(scalar, {2 * t}));
    EXPECT_EQ((ones({1}, float32) * scalar).dtype(), float32);
  }
}

TEST(Tracing, SparseValuesVaryAndANewPatternIsTracedAgain) {
  const auto transposed = compile(
      [](const SparseMatrix& a) { return matrix_transpose(a.with_values(a.values() * 2)); });
  const SparseMatrix a(asarray({0, 1, 1, 0}, {2, 2}), asarray({1.0, 2.0}), {2, 2});
  EXPECT_TRUE(holds(transposed(a).to_dense(), {0, 4, 2, 0}));
  EXPECT_TRUE(holds(transposed(a.with_values(asarray({3.0, 4.0}))).to_dense(), {0, 8, 6, 0}));
  EXPECT_TRUE(
      holds(transposed(SparseMatrix(asarray({0, 0, 1, 1}, {2, 2}), a.values(), {2, 2})).to_dense(),
            {2, 0, 0, 4}));
}

TEST(Tracing, ResultsSurviveLaterCalls) {
  const auto function = compile([](const Tensor& x) { return cumulative_sum(x + 1) * 2; });
  const Tensor first = function(asarray({1.0, 2.0}));
  function(asarray({5.0, 5.0}));
  EXPECT_TRUE(holds(first, {4, 10}));
}

TEST(Tracing, CapturedValuesAreFixedWhenTraced) {
  Tensor offset = asarray({1.0});
  const auto function = compile([&](const Tensor& x) { return x + offset; });
  function(asarray({0.0}));
  offset += 10;
  EXPECT_TRUE(holds(function(asarray({0.0})), {1}));
}

TEST(Tracing, ACompiledFunctionJoinsTheTraceThatCallsIt) {
  const auto inner = compile([](const Tensor& x, const Tensor& t) { return x * t; });
  const auto outer = compile([&](const Tensor& x) { return inner(x + 1, 3.0) - 1; });
  EXPECT_TRUE(holds(outer(asarray({1.0, 2.0})), {5, 8}));
  EXPECT_EQ(outer.report(asarray({1.0, 2.0})).launches, 1);
}

TEST(Tracing, TheRandomStreamAdvancesOnEachCallAsItDoesEagerly) {
  const Backend backend;
  const auto draw = [&] { return backend.bk_random_uniform({5}); };
  const auto compiled = compile(draw);
  backend.bk_random_seed(11);
  const Tensor eager = stack({draw(), draw()});
  backend.bk_random_seed(11);
  EXPECT_TRUE(holds(stack({compiled(), compiled()}), eager.to_vector<Complex>()));
  EXPECT_FALSE(any(eager[0] == eager[1]).item<bool>());
}

TEST(Tracing, ReadingATracedValueNamesTheCall) {
  const Tensor x = asarray({1.0});
  EXPECT_ERROR(TraceError, compile([](const Tensor& y) { return y * y.item<double>(); })(x),
               "item: the float64[1] is being traced");
  EXPECT_ERROR(TraceError, compile([](const Tensor& y) { return arange(y); })(2.0), "arange: ");
  EXPECT_ERROR(TraceError, compile([](const Tensor& y) { return to_string(y).size(); })(x),
               "printing: ");
  EXPECT_TRUE(holds(x + 1, {2}));
}

TEST(Tracing, ATracedValueIsUselessOutsideItsTrace) {
  Tensor leaked;
  const auto function = compile([&](const Tensor& x) {
    EXPECT_ERROR(TraceError, std::async(std::launch::async, [&] { return -x; }).get(),
                 "on another thread");
    return leaked = x + 1;
  });
  function(asarray({1.0}));
  EXPECT_ERROR(TraceError, leaked * 2, "after its trace has ended");
  EXPECT_ERROR(TraceError, function(leaked), "after its trace has ended");
  EXPECT_ERROR(TraceError, compile([&] { return leaked; })(), "after its trace has ended");
}

}  // namespace
}  // namespace bk::test
