// The kinds of Kernel that native code has a way of its own to run. Each must not fall to tiles.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using Function = std::function<Tensors(const Tensor&)>;

class NativeCode : public testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(tuned_backends(), "cpu") == 0 ||
        !info(cpu()).capability.ends_with("native code"))
      GTEST_SKIP() << "LLVM is not built";
  }

  static Device& cpu() {
    return open_device({.backend = "cpu", .threads = 3, .native_code = true});
  }
  static Tensor normal(const Shape& shape, DType dtype = float64) {
    return RandomStream(9).normal(shape, dtype, Backend("reference"));
  }

  /// Against the ops one at a time on the reference backend.
  static CompileReport check(const Function& function, const Tensor& x, double tolerance = 1e-12) {
    const auto compiled = compile(function);
    const Tensors found = compiled(x.to(cpu())), expected = function(x);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_TRUE(compare(found[i].to(x.device()), expected[i],
                          {.relative = tolerance, .absolute = tolerance})
                      .equal)
          << "result " << i << " of " << describe(x);
    }
    CompileReport report = compiled.report(x.to(cpu()));
    EXPECT_EQ(report.fallbacks, std::vector<std::string>{});
    return report;
  }
};

TEST_F(NativeCode, SumsTheRowsAndTheColumnsOfAllPairsInOnePass) {
  const auto forces =
      grad([](const Tensor& x) { return sum(exp(-sum(square(expand_dims(x, 1) - x), -1))); });
  for (const std::int64_t count : {70, 301}) check(OF_X(Tensors{forces(x)}), normal({count, 3}));
}

TEST_F(NativeCode, KeepsLongSumsInMemoryAccurate) {
  // Added one by one, 40,000 tenths are off by 2.5e-9.
  const auto sums = compile([](const Tensor& rows, const Tensor& columns) {
    const Tensor terms = expand_dims(rows, 1) * columns;
    return Tensors{sum(terms, 0), sum(terms, 1)};
  });
  const Tensor rows = full({40000}, 0.1, float64, cpu()), columns = ones({200}, float64, cpu());
  EXPECT_EQ(sums.report(rows, columns).fallbacks, std::vector<std::string>{});
  EXPECT_TRUE(holds(sums(rows, columns)[0], std::vector<Complex>(200, 4000), 2e-11));
}

TEST_F(NativeCode, ReducesTheColumnsOfSmallAndLargeTables) {
  const auto statistics = [](const Tensor& x) {
    const Tensor counts = astype(x * 9, int16);
    return Tensors{x - mean(x, 0), softmax(x, 0), min(counts, 0), sum(counts, 0), any(x > 3, 0)};
  };
  for (const Shape& shape : {Shape{200, 203}, {1031, 515}}) check(statistics, normal(shape));
  check(OF_X(Tensors{max(x, 0), min(x, 0)}),
        slice_update(normal({1031, 515}, float32), {{77, 78}, {514, 515}}, nan), 0);
}

TEST_F(NativeCode, ReducesATransposeInStrips) {
  check(OF_X(Tensors{sum(x * matrix_transpose(x)), max(x - matrix_transpose(x))}),
        round(normal({1029, 1029})), 0);
}

TEST_F(NativeCode, TransposesLargeOperandsBandByBand) {
  const auto mixed = [](const Tensor& x) {
    const Tensor across = matrix_transpose(x);
    const auto inner = [](const Tensor& y, int i) { return slice(y, {{i, i - 3}, {2, -1}}); };
    return Tensors{x + across, inner(across, 0) * inner(across, 2) + inner(x, 1),
                   flip(across, 1) + flip(x, 0), sum(x * across), sum(x * across, 1)};
  };
  for (const DType dtype : {int8, float16, float32, float64, complex64, complex128})
    check(mixed, astype(round(normal({203, 203})), dtype), 0);
  check(mixed, round(normal({512, 512})), 0);
}

TEST_F(NativeCode, TransposesBatchesAndLongNarrowOperands) {
  const auto permuted = [](const Tensor& x) {
    // Only the flip keeps a view from being the answer.
    const auto added = [](const Tensor& y) { return y + flip(y, 0); };
    return Tensors{added(matrix_transpose(x)), added(moveaxis(x, 0, 2)), added(moveaxis(x, 2, 0)),
                   reshape(x, {x.shape(0), x.shape(2), x.shape(1)}) * matrix_transpose(x[0])};
  };
  for (const Shape& shape : {Shape{3, 301, 131}, {67, 35, 37}, {2, 9001, 17}, {2, 19, 9001}})
    check(permuted, normal(shape), 0);
}

TEST_F(NativeCode, FindsTheFirstExtremeOfEachRow) {
  const auto extremes = [](const Tensor& x) {
    const Tensor whole = astype(x, int64);
    return Tensors{argmin(x, 1),
                   argmax(x, 1),
                   argmin(x + inf, 1),
                   argmax(x - inf, 1),
                   argmin(whole, 1),
                   argmax(whole, 1),
                   argmax(x > 9, 1),
                   argmax(flip(x, 1), 1),
                   argmin(sum(square(expand_dims(x, 1) - slice_axis(x, 0, {0, 33})), -1), 1)};
  };
  for (const std::int64_t length : {3, 8, 37}) {
    const Tensor ties = round(normal({301, length}));
    check(extremes, ties, 0);
    check(extremes, astype(where(ties == 1, nan, ties), float32), 0);
  }
}

TEST_F(NativeCode, GathersFromManyTablesInStripsWithMixedPrecisions) {
  const auto backprojected = [](const Tensor& tables) {
    const auto along = [&](std::int64_t count) { return arange(count, float64, tables.device()); };
    const Tensor place =
        7.3 * along(53) + 11.9 * expand_dims(along(37), 1) + reshape(along(40), {40, 1, 1});
    const Tensor values = take_along_axis(tables, astype(place, int64), 2);
    return Tensors{sum(sin(values) * cos(values + astype(place * 0.001, float32)), 0)};
  };
  check(backprojected, normal({40, 1, 1000}, float32), 2e-5);
}

TEST_F(NativeCode, GathersNeighbouringElementsTogether) {
  for (const DType dtype : {float32, float64, complex64, complex128}) {
    for (const std::int64_t count : {1, 3, 37, 600}) {
      const auto interpolated = [&](const Tensor& tables) {
        // The last run ends with the buffer.
        const Tensor places = (95 + arange(count, int64, tables.device()) * 37 +
                               96 * expand_dims(arange(9, int64, tables.device()), 1)) %
                              96;
        Tensor total = 0;
        for (int shift = 0; shift < 5; ++shift)
          total = total + (shift + 1) * take_along_axis(slice_axis(tables, 1, {shift, shift + 96}),
                                                        places, 1);
        return Tensors{sum(total, 0), softmax(real(total))};
      };
      const Tensor tables = complex(normal({9, 100}), flip(normal({9, 100})));
      check(interpolated, astype(is_complex(dtype) ? tables : real(tables), dtype),
            real_dtype(dtype) == float32 ? 2e-5 : 1e-12);
    }
  }
}

TEST_F(NativeCode, TakesTheSineOfAFractionOfATurnWithNoSlowPath) {
  const auto turned = [](const Tensor& x) {
    const Tensor angle = 2 * std::numbers::pi * (x - floor(x));
    return Tensors{sin(angle), cos(angle), sin(x)};
  };
  check(turned, concat({1e6 * normal({50}),
                        asarray({inf, -inf, nan, -1e-300, 1e300}, Backend("reference"))}));
}

TEST_F(NativeCode, CountsAndTestsAcrossThreads) {
  check(
      [](const Tensor& x) {
        const Tensor bins = astype(clip(x + 3, 0, 6), int32);
        return Tensors{sum(x > 0),
                       any(x > 4),
                       all(x > -9),
                       max(bins),
                       min(astype(bins, uint64)),
                       scatter_add(zeros({7}, int16, x.device()), bins, astype(bins, int16))};
      },
      normal({200003}), 0);
}

TEST_F(NativeCode, FindsTheFirstExtremeAndMultipliesAcrossThreads) {
  const auto extremes = [](const Tensor& x) {
    return Tensors{argmax(x),
                   argmin(x * 2),
                   argmax(x, 0),
                   argmin(astype(x, int8), 0),
                   argmax(x > 2),
                   argmin(x > -9),
                   argmax(x - inf),
                   prod(where(x < 0, -1.0, 1.0)),
                   prod(2 * astype(x, int64) + 1, 0)};
  };
  const Tensor ties = round(normal({70001, 5}));
  check(extremes, ties, 0);
  check(extremes, slice_update(astype(ties, float32), {{30000, {}, 20000}, {2, 4}}, nan), 0);
}

TEST_F(NativeCode, RoundsTo16BitFloatsAsTheReferenceDoes) {
  if (info(cpu()).capability.starts_with("SSE2")) GTEST_SKIP() << "it cannot convert float16";
  std::vector<double> values{0.0, -0.0, inf, -inf, nan, 65519.9, 65520, 0x1p-25, 3.4e38, 1e300};
  for (int exponent = -135; exponent < 18; ++exponent) {
    // Ties of each format, and neighbours that only float64 tells from them.
    for (const double tie : {1 + 0x1p-11, 1 + 0x3p-11, -1 - 0x1p-8, 1 + 0x3p-8}) {
      for (const double nudge : {-0x1p-40, 0.0, 0x1p-40})
        values.push_back(std::ldexp(tie + nudge, exponent));
    }
  }
  const Tensor wide = asarray(values, Backend("reference"));
  for (const DType dtype : {float16, bfloat16}) {
    const auto rounded = OF_X(Tensors{astype(x, dtype), astype(astype(x, dtype) * 3, float32)});
    for (const Tensor& x : {wide, astype(wide, float32), astype(wide, dtype)}) check(rounded, x, 0);
    check(OF_X(Tensors{sum(x), max(x), sum(x, 1)}), astype(round(normal({300, 500})), dtype), 0);
  }
}

TEST_F(NativeCode, InterleavesTheShortAxisOfAResult) {
  for (const std::int64_t count : {2, 3, 5, 9}) {
    for (const DType dtype : {float32, float64, int8, bool_}) {
      check(OF_X(Tensors{astype(expand_dims(x, 1) * arange(count, float64, x.device()), dtype)}),
            normal({1003}), 0);
    }
  }
}

TEST_F(NativeCode, ChecksOnlyTheIndicesThatCanBeOutOfRange) {
  const auto lookup = [](const Tensor& x, int last) {
    const Tensor cell = astype(clip(x * 40, 0, last), int64);
    return Tensors{take(x, cell + 1), take(x, (cell - 70) % 64), take(x, cell - 100)};
  };
  const Tensor values = slice_update(normal({100}), {{5, 6}}, nan);
  const std::string listing = check(OF_X(lookup(x, 98)), values, 0).listing;
  EXPECT_NE(listing.find("check_index"), std::string::npos);
  EXPECT_EQ(listing.find("check_index"), listing.rfind("check_index"));
  EXPECT_ERROR(IndexError, compile(OF_X(lookup(x, 99)))(abs(values * 9).to(cpu())),
               "index 100 is out of range");
}

TEST_F(NativeCode, WorksInPlaceOnlyWhereEachElementReplacesItsOwnOperand) {
  const Tensor matrix = normal({96, 96});
  const auto workspace = [&](const std::function<Tensor(const Tensor&)>& finish) {
    return check(OF_X(Tensors{finish(matmul(x, x))}), matrix).workspace_bytes;
  };
  EXPECT_EQ(workspace(OF_X(tanh(x) + x)), 0);
  EXPECT_EQ(workspace(OF_X(slice_update(x, {{1, -1}}, sin(slice_axis(x, 0, {1, -1}))))), 0);
  EXPECT_GT(workspace(OF_X(x + matrix_transpose(x))), 0);
  EXPECT_GT(workspace(OF_X(x + roll(x, 1, 0))), 0);
  EXPECT_GT(workspace(OF_X(x - x[3])), 0);
  check(
      [](const Tensor& x) {
        const Tensor product = matmul(x, x);
        return Tensors{product, matmul(product + 1, x) * product};
      },
      matrix, 1e-10);
}

bool has_epilogue(const CompileReport& report) {
  return report.listing.find(", then kernel") != std::string::npos;
}

TEST_F(NativeCode, RunsElementwiseWorkAndRowReductionsAtTheEndOfAProduct) {
  // The widths take the kernel for narrow results and OpenBLAS, or packed weights if b is constant.
  for (const auto& [rows, width] : {std::pair{2503, 7}, {1201, 21}, {431, 70}}) {
    const Tensor weights = normal({9, width}), transposed = matrix_transpose(normal({width, 9}));
    const std::vector<std::function<Tensor(const Tensor&)>> endings{
        OF_X(tanh(x + weights[0].to(x.device()))), OF_X(softmax(x)), OF_X(argmax(x, 1)),
        OF_X(pad(exp(x), {{1, 2}, {0, 1}})), OF_X(astype(x > 0, int8))};
    const std::vector<std::function<Tensor(const Tensor&)>> products{
        OF_X(matmul(x, weights.to(x.device()))), OF_X(matmul(x, transposed.to(x.device()))),
        OF_X(matmul(x, matrix_transpose(slice_axis(x, 0, {0, width}))))};
    for (std::size_t i = 0; i < endings.size(); ++i) {
      const CompileReport report =
          check(OF_X(Tensors{endings[i](products[i % 3](x))}), normal({rows, 9}));
      EXPECT_TRUE(has_epilogue(report)) << i << ' ' << width;
      EXPECT_EQ(report.workspace_bytes, 0) << i << ' ' << width;
    }
  }
  EXPECT_TRUE(has_epilogue(
      check(OF_X(Tensors{softmax(matmul(x, matrix_transpose(x)))}), normal({12, 45, 6}))));
}

TEST_F(NativeCode, RunsElementwiseWorkAtTheEndOfTheTransformsOfRows) {
  const std::vector<Function> chains{OF_X(Tensors{fft::fft(x) * x[0]}), OF_X(Tensors{fft::ifft(x)}),
                                     OF_X(Tensors{abs(fft::rfft(x))}),
                                     OF_X(Tensors{fft::irfft(x) + 1})};
  for (const Function& chain : chains) {
    for (const Shape& shape : {Shape{603, 129}, {1999, 35}})
      EXPECT_TRUE(has_epilogue(check(chain, normal(shape), 1e-11))) << to_string(shape);
  }
}

TEST_F(NativeCode, KeepsAProductWholeForWorkThatReadsAcrossItsRows) {
  for (const auto& ending : std::vector<std::function<Tensor(const Tensor&)>>{
           OF_X(diff(x, 0)), OF_X(x - x[7]), OF_X(flip(x, 0) * 2), OF_X(sum(x, 0))}) {
    const auto program = OF_X(Tensors{ending(matmul(x, slice_axis(x, 0, {0, 24})))});
    EXPECT_FALSE(has_epilogue(check(program, normal({900, 24}), 1e-10)));
  }
}

TEST_F(NativeCode, RunsBiasActivationAndResidualAtTheEndOfACorrelation) {
  for (const std::int64_t groups : {1, 2, 32}) {
    const Tensor filters = normal({3, 3, 32 / groups, 32}), bias = normal({32});
    const auto layer = [&](const Tensor& x) {
      const Tensor y =
          correlate(x, filters.to(x.device()), {.padding = {{1, 1}, {1, 1}}, .groups = groups});
      return Tensors{maximum(y + bias.to(x.device()), 0) + x};
    };
    EXPECT_TRUE(has_epilogue(check(layer, normal({1, 27, 23, 32}), 1e-11))) << groups;
  }
}

TEST_F(NativeCode, PadsTheInputOfACorrelationAsItGoes) {
  struct Layer {
    Shape input, kernel;
    CorrelateOptions options;
  };
  std::vector<Layer> layers{{{2, 2500, 16}, {4, 16, 16}, {.padding = {{3, 1}}, .strides = {2}}},
                            {{1, 45, 50, 16},
                             {3, 2, 1, 16},
                             {.padding = {{0, 2}, {49, 3}}, .dilation = {2, 1}, .groups = 16}},
                            {{2, 3, 7, 6, 16},
                             {2, 3, 3, 16, 16},
                             {.padding = {{2, 1}, {1, 1}, {0, 1}}, .strides = {1, 2, 1}}}};
  for (Layer& each : layers) {
    const Tensor filters = normal(each.kernel);
    for (const Boundary boundary :
         {Boundary::zero, Boundary::edge, Boundary::reflect, Boundary::symmetric, Boundary::wrap}) {
      each.options.boundary = boundary;
      const auto layer = OF_X(Tensors{correlate(x, filters.to(x.device()), each.options)});
      EXPECT_EQ(check(layer, normal(each.input)).launches, 1);
    }
  }
}

TEST_F(NativeCode, CorrelatesWithConstant3By3FiltersAtAnySize) {
  // Small odd numbers stay exact in Winograd's halves and differences.
  const auto whole = [](const Shape& shape) { return 2 * round(normal(shape, float32)) + 1; };
  for (const Shape& shape : {Shape{1, 9, 8, 32}, {3, 6, 7, 41}, {1, 37, 34, 32}, {2, 25, 21, 32}}) {
    const Tensor filters = whole({3, 3, shape[3], 35});
    const auto plain = OF_X(correlate(x, filters.to(x.device())));
    check(OF_X(Tensors{plain(x)}), whole(shape), 0);
    check(OF_X(Tensors{maximum(plain(x), 0)}), whole(shape), 0);
    check(OF_X(Tensors{correlate(x, filters.to(x.device()), {.padding = {{1, 1}, {0, 2}}})}),
          whole(shape), 0);
  }
}

TEST_F(NativeCode, KeepsAHugeInputFromResultsThatGiveItNoWeight) {
  const Backend reference("reference");
  const Tensor image =
      slice_update(ones({1, 10, 10, 32}, float32, reference), {{}, {4, 5}, {4, 5}}, 1e9);
  for (const double elsewhere : {0.0, 1e-30}) {
    const Tensor identity = slice_update(full({3, 3, 32, 32}, elsewhere, float32, reference),
                                         {{1, 2}, {1, 2}}, eye(32, float32, reference));
    const Tensor found = compile(OF_X(correlate(x, identity.to(cpu()))))(image.to(cpu()));
    EXPECT_EQ(min(found).item<float>(), 1);
  }
}

TEST_F(NativeCode, KeepsInfinitiesThroughConstant3By3Filters) {
  const Tensor filters = ones({3, 3, 32, 32}, float32, Backend("reference"));
  Tensor image = round(normal({1, 14, 14, 32}, float32));
  for (const auto& [at, value] : {std::pair{2, inf}, {7, -inf}, {11, nan}})
    image = slice_update(image, {{}, {at, at + 1}, {at, at + 1}, {5, 6}}, value);
  check(OF_X(Tensors{correlate(x, filters.to(x.device()))}), image, 0);
}

TEST_F(NativeCode, MultipliesByConstantsWithAnyNumberOfRows) {
  for (const std::int64_t width : {36, 37, 101}) {
    const Tensor weights = normal({150, width});
    for (std::int64_t rows = 1; rows < 20; ++rows)
      check(OF_X(Tensors{matmul(x, weights.to(x.device()))}), normal({rows, 1, 150}));
  }
}

TEST_F(NativeCode, MultipliesATransposedBatchByOneMatrix) {
  const Tensor weights = normal({21, 70});
  check(OF_X(Tensors{matmul(moveaxis(x, 0, 1), weights.to(x.device())),
                     matmul(broadcast_to(x[0], {3, 9, 21}), weights.to(x.device())),
                     matmul(x[0], broadcast_to(weights.to(x.device()), {2, 21, 70}))}),
        normal({5, 9, 21}));
}

TEST_F(NativeCode, SimplifiesForAnExponentOrABoundThatIsAConstantTensor) {
  const auto constant = [](const Tensor& x, double value, const Shape& shape = {}) {
    return full(shape, value, float64, x.device());
  };
  const CompileReport report =
      check(OF_X(Tensors{pow(x, constant(x, 3)), pow(x, constant(x, 2, {1})),
                         clip(x, constant(x, -1), constant(x, nan)),
                         clip(x, {}, constant(x, 1, {1, 1}))}),
            normal({50}, float32));
  EXPECT_EQ(report.listing.find("pow("), std::string::npos);
}

TEST_F(NativeCode, SharesTheTermsOfALongNarrowProduct) {
  check(OF_X(Tensors{matmul(matrix_transpose(x), x + 1)}), normal({9001, 5}), 1e-10);
}

}  // namespace
}  // namespace bk::test
