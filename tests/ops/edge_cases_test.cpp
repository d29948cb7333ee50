// Small inputs on which tensor libraries have gone wrong. The values come from NumPy and SciPy, or
// from arithmetic.

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace std::complex_literals;

#define OF_XW(...) [&](const Tensor& x, const Tensor& w) { return __VA_ARGS__; }

BK_TEST_EVERY_WAY(EdgeCases);

TEST_P(EdgeCases, MaximaKeepNan) {
  EXPECT_TRUE(holds(run(OF_X(cumulative_max(x)), make({2, nan, 1, 9})), {2, nan, nan, nan}));
  EXPECT_TRUE(
      holds(run(OF_X(max(x, 0)), make({4, nan, -1, 2, 7, nan}, {2, 3}, float32)), {4, nan, nan}));
}

TEST_P(EdgeCases, ArgmaxGivesTheFirstNan) {
  EXPECT_TRUE(holds(run(OF_X(stack({argmax(x), argmin(x)})), make({2, 9, nan, 11, nan})), {2, 2}));
  EXPECT_TRUE(holds(run(OF_X(argmax(x)), make(std::vector(70, nan))), {0}));
}

TEST_P(EdgeCases, EmptyInnerAxisGivesZeros) {
  full({2, 3}, nan, float64, backend);
  const Tensor product = run(OF_XW(matmul(x, w)), backend.bk_ones({2, 0}), backend.bk_ones({0, 3}));
  EXPECT_EQ(product.shape(), Shape(2, 3));
  EXPECT_TRUE(holds(product, {0, 0, 0, 0, 0, 0}));
}

TEST_P(EdgeCases, ReductionsOfNothing) {
  const Tensor nothing = backend.bk_ones({0});
  EXPECT_TRUE(holds(run(OF_X(stack({sum(x), mean(x), prod(x)})), nothing), {0, nan, 1}));
  EXPECT_ERROR(ValueError, run(OF_X(max(x)), nothing), "max: there are no elements");
}

TEST_P(EdgeCases, SumsDoNotDriftAlongTheSlowAxis) {
  EXPECT_TRUE(holds(run(OF_X(sum(x, 0)), full({1 << 22, 2}, 0.1, float32, backend)),
                    {419430.40625, 419430.40625}));
  EXPECT_TRUE(holds(run(OF_X(sum(x, 0)), full({1 << 18, 2}, 0.1, float64, backend)),
                    {26214.4, 26214.4}, 2e-11));
  EXPECT_TRUE(holds(run(OF_X(cumulative_sum(x)[-1]), full({1 << 18}, 0.1, float32, backend)),
                    {26214.400390625}));
}

TEST_P(EdgeCases, LongThinProductsDoNotDrift) {
  constexpr std::int64_t n = 1 << 20;
  const Tensor tenths = full({n, 2}, 0.1, float32, backend);
  const Tensor weights = ones({n}, float32, backend);
  EXPECT_TRUE(holds(run(OF_XW(matmul(w, x)), tenths, weights), {104857.6, 104857.6}, 0.1));
  const SparseMatrix row(stack({zeros({n}, int64, backend), arange(n, int64, backend)}, 1), weights,
                         {1, n});
  EXPECT_TRUE(holds(run(OF_X(matmul(row, x)), tenths), {104857.6, 104857.6}, 0.1));
}

TEST_P(EdgeCases, ASignalOfABatchIsNotTouchedByItsNeighbours) {
  // The transform of a constant c of length n is n c, and then zeros.
  for (const double neighbour : {nan, inf, 3e38, 1e20}) {
    for (const std::int64_t n : {5, 6}) {
      const Tensor rows =
          make({neighbour, 1e-20, 0, neighbour, 2}, {5, 1}, float32) * ones({n}, float32, backend);
      const auto check = [&](const Tensor& spectra) {
        EXPECT_TRUE(holds(slice_axis(spectra[1], 0, {0, 2}), {1e-20 * n, 0}, 1e-25)) << neighbour;
        EXPECT_TRUE(holds(slice_axis(spectra[2], 0, {0, 2}), {0, 0})) << neighbour;
        EXPECT_TRUE(holds(slice_axis(spectra[4], 0, {0, 2}), {2.0 * n, 0}, 1e-5)) << neighbour;
        EXPECT_EQ(isfinite(spectra[3][0]).item<bool>(), neighbour == 1e20) << neighbour;
      };
      check(run(OF_X(fft::fft(x)), rows));
      check(run(OF_X(fft::rfft(x)), rows));
      check(run(OF_X(fft::irfft(x, {.length = n, .norm = fft::Norm::forward})), rows));
    }
  }
}

TEST_P(EdgeCases, AValueIsRoundedAlikeWhereverItIsUsed) {
  const auto peak_of_exp = [](const Tensor& x) {
    const Tensor y = x * 1e10;
    return max(exp(y + -max(y)));
  };
  EXPECT_TRUE(holds(run(peak_of_exp, linspace(0.1, 7.77, 100000, float32, backend)), {1}));
  const auto symmetrised = [](const Tensor& x) {
    const Tensor y = exp(x) * 0.3;
    return y + matrix_transpose(y);
  };
  const Tensor sums = run(symmetrised, reshape(linspace(0, 1, 400, float32, backend), {20, 20}));
  EXPECT_TRUE(all(sums == matrix_transpose(sums)).item<bool>());
}

TEST_P(EdgeCases, WholePowersOfComplexNumbersAreExact) {
  EXPECT_TRUE(holds(run(OF_X(stack({pow(x, 1), pow(x, 3), pow(x, -2.0)})), make_complex({-2, 1i})),
                    {-2, 1i, -8, -1i, 0.25, -1}));
}

TEST_P(EdgeCases, InverseTanhBesideItsPole) {
  EXPECT_TRUE(holds(run(OF_X(real(atanh(x))), make_complex({1.0 + 1e-200i})), {std::log(2e200) / 2},
                    1e-13));
}

TEST_P(EdgeCases, IntegerBoundsMayLieBeyondTheSmallerTypes) {
  EXPECT_TRUE(holds(run(OF_X(clip(x, -1, 300)), make({0, 255}, {2}, uint8)), {0, 255}));
  constexpr std::uint64_t half = std::uint64_t{1} << 63;
  EXPECT_EQ(arange(half - 1, half + 2, uint64, backend).to_vector<std::uint64_t>(),
            (std::vector{half - 1, half, half + 1}));
}

TEST_P(EdgeCases, OneIndexInBracesKeepsItsAxis) {
  EXPECT_EQ(run(OF_X(backend.bk_gather(x, {1})), backend.bk_ones({2, 3})).shape(), Shape(1, 3));
}

TEST_P(EdgeCases, IntermediatesAreNoLargerThanTheJobNeeds) {
  // Resizing the height first, or copying each matrix of the batch, would take many GB.
  EXPECT_TRUE(holds(
      run(OF_X(mean(backend.bk_resize_image(x, {300000, 1}))), backend.bk_ones({1, 1, 300000, 1})),
      {1}, 1e-15));
  const Tensor batch = broadcast_to(flip(backend.bk_ones({40, 40})), {1 << 20, 40, 40});
  EXPECT_LT(compile(OF_XW(matmul(x, w))).report(batch, backend.bk_ones({40, 1})).workspace_bytes,
            20000);
}

TEST_P(EdgeCases, SparseProductsOfSeveralBlocksOfTerms) {
  constexpr std::int64_t n = 70;
  const Tensor places = arange(n * n, int64, backend);
  const SparseMatrix counting(stack({floor_divide(places, n), places % n}, 1),
                              floor_divide(places, n), {n, n});
  // Row i holds i, so row i of the square holds i times the sum of 0 to n - 1.
  const Tensor squared =
      run([](const SparseMatrix& a) { return matmul(a, a).to_dense(); }, counting);
  EXPECT_TRUE(all(flatten(squared) == floor_divide(places, n) * (n * (n - 1) / 2)).item<bool>());
}

TEST_P(EdgeCases, VarianceDoesNotCancel) {
  EXPECT_TRUE(holds(
      run(OF_X(stack({var(x), bk::std(x)})), make({30001, 30002, 30003, 30006}, {4}, float32)),
      {3.5, 1.8708287}, 1e-7));
  EXPECT_TRUE(holds(run(OF_X(var(x)), full({7}, 2.25, float32, backend)), {0}));
}

TEST_P(EdgeCases, FloatsSaturateToIntegers) {
  EXPECT_TRUE(holds(run(OF_X(astype(x, int32)), make({nan, inf, -inf, 3e9, -2.7}, {5}, float32)),
                    {0, 2147483647, -2147483648.0, 2147483647, -2}));
  EXPECT_TRUE(
      holds(run(OF_X(astype(x, uint8)), make({-7.9, 300.5, 200.9}, {3}, float32)), {0, 255, 200}));
}

TEST_P(EdgeCases, ComplexArithmeticAvoidsTheSquares) {
  EXPECT_TRUE(holds(run(OF_X(abs(x)), make_complex({3e25 + 4e25i}, complex64)), {5e25}, 1e19));
  EXPECT_TRUE(holds(run(OF_X(abs(x)), make_complex({3e-30 + 4e-30i}, complex64)), {5e-30}, 1e-36));
  EXPECT_TRUE(holds(run(OF_XW(x / w), make_complex({2e-25 + 4e-25i}, complex64),
                        make_complex({1e-25 + 1e-25i}, complex64)),
                    {3.0 + 1i}, 5e-7));
}

TEST_P(EdgeCases, ComplexFunctionsTakeTheSideOfTheCutFromTheSignOfZero) {
  const Tensor cut = make_complex({{-4, 0.0}, {-4, -0.0}});
  EXPECT_TRUE(holds(run(OF_X(sqrt(x)), cut), {2i, -2i}));
  EXPECT_TRUE(holds(run(OF_X(imag(log(x))), cut), {M_PI, -M_PI}, 1e-15));
}

TEST_P(EdgeCases, Float32ProductsKeepAllTheirBits) {
  const double value = 1.000244140625;
  EXPECT_TRUE(holds(
      run(OF_XW(matmul(x, w)), full({64, 64}, value, float32, backend), eye(64, float32, backend)),
      std::vector<Complex>(4096, value)));
}

TEST_P(EdgeCases, SixteenBitFloatsRoundOnceAndToEven) {
  const Tensor ties = make({1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-8 + 0x1p-40, 1e39});
  EXPECT_TRUE(holds(run(OF_X(astype(x, bfloat16)), ties), {1, 1 + 0x1p-6, 1 + 0x1p-7, inf}));
  EXPECT_TRUE(holds(
      run(OF_X(astype(x, float16)), make({65519, 65520, 0x1p-25, 0x3p-25, 1 + 0x1p-11 + 0x1p-40})),
      {65504, inf, 0, 0x1p-23, 1 + 0x1p-10}));
}

TEST_P(EdgeCases, CastToFloat64DoesNotPassThroughFloat32) {
  EXPECT_TRUE(holds(run(OF_X(backend.bk_cast(x)), make_indices({16777217})), {16777217}));
}

TEST_P(EdgeCases, RealFftOfOddLength) {
  const Tensor spectrum = run(OF_X(backend.bk_rfft(x)), make({2, -1, 4, 0, 3}));
  EXPECT_TRUE(holds(spectrum, {8, -0.618034 + 1.453085i, 1.618034 + 6.155367i}, 1e-6));
  EXPECT_TRUE(holds(run(OF_X(backend.bk_irfft(x, 5)), spectrum), {2, -1, 4, 0, 3}, 1e-14));
  EXPECT_TRUE(holds(run(OF_X(backend.bk_irfft(x)), spectrum),
                    {2.095492, 0.868949, 2.713525, 2.322034}, 1e-6));
}

TEST_P(EdgeCases, InverseRealFftLeavesTheSpectrum) {
  const Tensor line = fft::rfft(arange(64, float64, backend));
  const Tensor plane = fft::rfftn(reshape(arange(4096, float64, backend), {64, 64}));
  const std::vector<Complex> before = plane.to_vector<Complex>();
  for (int repeat = 0; repeat < 2; ++repeat) {
    run(OF_X(fft::irfft(x)), line);
    run(OF_X(fft::irfftn(x)), plane);
  }
  EXPECT_TRUE(holds(take(line, make_indices({0, 1, 32})), {2016, -32.0 + 651.374964i, -32}, 1e-6));
  EXPECT_TRUE(holds(plane, before));
}

TEST_P(EdgeCases, InverseRealFftAssumesSymmetryOnTheLastAxisAlone) {
  std::vector<Complex> bins(12);
  bins[3] = 16i;
  EXPECT_TRUE(holds(run(OF_X(fft::irfftn(x)), reshape(make_complex(bins), {4, 3})),
                    {0, 0, 0, 0, -1, -1, -1, -1, 0, 0, 0, 0, 1, 1, 1, 1}, 1e-15));
}

TEST_P(EdgeCases, RepeatedSparseCoordinatesAdd) {
  const SparseMatrix matrix = backend.bk_SparseTensor(
      make_indices({1, 2, 0, 1, 1, 2, 0, 1, 1, 0}, {5, 2}), make({5, 2, -1, 4, 3}), {2, 3});
  EXPECT_TRUE(
      holds(run([](const SparseMatrix& a) { return a.to_dense(); }, matrix), {0, 6, 0, 3, 0, 4}));
  EXPECT_TRUE(holds(run(OF_X(matmul(matrix, x)), make({1, 10, 100})), {60, 403}));
}

TEST_P(EdgeCases, SparseCoordinatesNeedNoOrder) {
  const SparseMatrix matrix(make_indices({2, 0, 0, 1, 2, 2, 1, 1}, {4, 2}), make({7, 1, 2, 3}),
                            {3, 3});
  EXPECT_TRUE(holds(run([](const SparseMatrix& a, const Tensor& x) { return matmul(a, x); }, matrix,
                        make({1, 10, 100})),
                    {10, 30, 207}));
}

/// SciPy's convolution of one signal or image: "same" by default, or with this padding.
Tensor convolve(const Tensor& x, const Tensor& w, Boundary boundary,
                std::vector<Padding> padding = {}) {
  for (int axis = static_cast<int>(padding.size()); axis < w.ndim(); ++axis)
    padding.push_back({w.shape(axis) / 2, (w.shape(axis) - 1) / 2});
  return correlate(expand_dims(expand_dims(x), -1), expand_dims(expand_dims(flip(w), -1), -1),
                   {padding, boundary});
}

TEST_P(EdgeCases, EvenKernelsAreCentredAsInSciPy) {
  EXPECT_TRUE(holds(
      run(OF_XW(convolve(x, w, Boundary::zero)), make({1, 2, 3, 4, 5}), make({1, 10, 100, 1000})),
      {12, 123, 1234, 2345, 3450}));
  EXPECT_TRUE(holds(run(OF_XW(convolve(x, w, Boundary::zero)), make({1, 2, 3, 4}, {2, 2}),
                        make({1, 10, 100, 1000}, {2, 2})),
                    {1, 12, 103, 1234}));
}

TEST_P(EdgeCases, KernelLongerThanTheSignalIsNotSwapped) {
  const Tensor signal = make({1, 2});
  const Tensor kernel = make({1, 10, 100, 1000, 10000});
  EXPECT_TRUE(holds(run(OF_XW(convolve(x, w, Boundary::zero, {{4, 4}})), signal, kernel),
                    {1, 12, 120, 1200, 12000, 20000}));
  EXPECT_TRUE(holds(run(OF_XW(convolve(x, w, Boundary::zero)), signal, kernel), {120, 1200}));
  EXPECT_ERROR(ValueError, run(OF_XW(convolve(x, w, Boundary::zero, {{0, 0}})), signal, kernel),
               "kernel of size 5 is larger than the input, of size 2");
}

TEST_P(EdgeCases, KernelLargerThanTheImage) {
  const Tensor image = make({1, 2, 3, 4}, {2, 2});
  const Tensor five = reshape(arange(1, 26, float64, backend), {5, 5});
  EXPECT_TRUE(holds(run(OF_XW(convolve(x, w, Boundary::zero)), image, five), {89, 99, 139, 149}));
  EXPECT_TRUE(
      holds(run(OF_XW(convolve(x, w, Boundary::symmetric)), image, five), {855, 790, 725, 660}));
  EXPECT_TRUE(holds(run(OF_XW(convolve(x, w, Boundary::wrap)), image, five), {715, 780, 845, 910}));
  const Tensor nine = reshape(arange(1, 82, 1, float64, backend), {9, 9, 1, 1});
  EXPECT_TRUE(holds(run(OF_XW(backend.conv2d(x, w)), reshape(image, {1, 2, 2, 1}), nine),
                    {8091, 8460, 8829, 9198}));
}

TEST_P(EdgeCases, PaddingWiderThanTheKernel) {
  EXPECT_TRUE(holds(run(OF_XW(correlate(x, w, {.padding = {{3, 3}}})), make({1, 2, 3}, {1, 3, 1}),
                        make({1, 10}, {2, 1, 1})),
                    {0, 0, 10, 21, 32, 3, 0, 0}));
}

TEST_P(EdgeCases, ANumberIndexesATensorOnAnyDevice) {
  const Tensor v = make({1, 2, 3}), one = expand_dims(Tensor(1));
  EXPECT_TRUE(holds(run(OF_X(scatter(x, 1, 7)), v), {1, 7, 3}));
  EXPECT_TRUE(holds(run(OF_X(take(x, one) + take_along_axis(x, one)), v), {4}));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(take_along_axis(x, one)))), v), {0, 1, 0}));
}

TEST_P(EdgeCases, SimilarFunctionsDoNotShareAKernel) {
  for (const DType dtype : {float64, int32}) {
    EXPECT_TRUE(holds(run(OF_X(5 * x - 1), make({1, 2, 3}, {3}, dtype)), {4, 9, 14}));
    EXPECT_TRUE(holds(run(OF_X(5 * x + 1), make({1, 2, 3}, {3}, dtype)), {6, 11, 16}));
  }
}

BK_TEST_EVERY_WAY(HugeTensor);

TEST_P(HugeTensor, OffsetsDoNotWrapAt32Bits) {
  constexpr std::int64_t length = (std::int64_t{1} << 31) + 5;
  std::vector<std::int8_t> elements(length, 1);
  elements.back() = 7;
  EXPECT_TRUE(
      holds(run(OF_X(stack({sum(x), argmax(x)})), wrap(std::span(elements), {length}, backend)),
            {2147483659.0, 2147483652.0}));
}

}  // namespace
}  // namespace bk::test
