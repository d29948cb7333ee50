// Signal processing on every backend, against values worked out by hand. tests/python compares it
// with SciPy over many options.

#include <cmath>
#include <numbers>

#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(Signal);

TEST_P(Signal, WindowsAreSymmetricOrPeriodic) {
  const auto window = [&](const signal::Window& called, int length, signal::Symmetry symmetry) {
    return run(OF_X(x * get_window(called, length, symmetry, float64, x.device())), make({1}));
  };
  using enum signal::Symmetry;
  EXPECT_TRUE(holds(window("hann", 4, periodic), {0, 0.5, 1, 0.5}, 1e-15));
  EXPECT_TRUE(holds(window("hann", 4, symmetric), {0, 0.75, 0.75, 0}, 1e-15));
  // Its spectrum at half the sample rate, 1 - 2 * 11 / 18, is 20 dB below 1 + 2 * 11 / 18.
  EXPECT_TRUE(holds(window({"chebwin", {20}}, 3, symmetric), {11. / 18, 1, 11. / 18}, 1e-14));
}

TEST_P(Signal, AChirpSweepsItsFrequency) {
  const auto phase = [](double t) { return std::cos(2 * std::numbers::pi * (t + t * t)); };
  EXPECT_TRUE(holds(run(OF_X(signal::chirp(x, 1, 2, 5)), make({0, 0.1, 0.7})),
                    {1, phase(0.1), phase(0.7)}, 1e-14));
}

TEST_P(Signal, BothMethodsConvolveAndCorrelate) {
  const Tensor kernel = make_complex({{0, 1}, 2});
  for (const signal::Method method : {signal::Method::direct, signal::Method::fft}) {
    EXPECT_TRUE(holds(run(OF_X(signal::convolve(x, kernel, {.method = method})), make({1, 2, 3})),
                      {{0, 1}, {2, 2}, {4, 3}, 6}, 1e-14));
    EXPECT_TRUE(holds(
        run(OF_X(signal::correlate(x, kernel, {signal::Mode::valid, method})), make({1, 2, 3})),
        {{4, -1}, {6, -2}}, 1e-14));
  }
}

TEST_P(Signal, AHalfBandFilterHasTheTapsOfASinc) {
  const auto taps =
      OF_X(signal::firwin(5, x, {.window = "boxcar", .scale = false, .dtype = float64}));
  const double side = std::numbers::inv_pi;
  EXPECT_TRUE(holds(run(taps, make({0.5})), {0, side, 0.5, side, 0}, 1e-15));
}

TEST_P(Signal, AFilterGoesOnFromItsState) {
  const auto [y, zf] =
      run(OF_X(signal::lfilter(make({2}), make({2, -1}), x, -1, make({0, 8}, {2, 1}))),
          make({1, 0, 0, 0, 0, 1}, {2, 3}));
  EXPECT_TRUE(holds(y, {1, 0.5, 0.25, 8, 4, 3}));
  EXPECT_TRUE(holds(zf, {0.125, 1.5}));
}

TEST_P(Signal, SectionsAreInSeriesAndCanBeBatched) {
  // A running sum, and then a delay of two samples, or a second sum.
  const Tensor sos =
      make({1, 0, 0, 1, -1, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, -1, 0, 1, 0, 0, 1, -1, 0}, {2, 2, 6},
           float32);
  const Tensor samples = make({1, 2, 3, 4}, {4}, float32);
  const Tensor y = run(vmap(OF_X(signal::sosfilt(x, samples))), sos);
  EXPECT_EQ(y.dtype(), float32);
  EXPECT_TRUE(holds(y, {0, 0, 1, 3, 1, 4, 10, 20}));
}

TEST_P(Signal, AFilterHasGradientsByItsCoefficientsAndItsInput) {
  // The sum of the first three samples of the impulse response is b (1 - a + a^2) for (1, a).
  const Tensor b = make({3}), a = make({1, 0.5}), impulse = make({1, 0, 0});
  const auto by_a = grad(OF_X(sum(signal::lfilter(b, x, impulse))));
  EXPECT_TRUE(holds(run(grad(OF_X(sum(signal::lfilter(x, a, impulse)))), b), {0.75}, 1e-15));
  EXPECT_TRUE(holds(run(by_a, a), {-2.25, 0}, 1e-15));
  EXPECT_TRUE(holds(run(grad(OF_X(by_a(x)[1])), a), {-3, 6}, 1e-14));
  EXPECT_TRUE(
      holds(run(grad(OF_X(sum(signal::lfilter(b, a, x)))), impulse), {2.25, 1.5, 3}, 1e-15));
}

TEST_P(Signal, ResamplingByATriangleInterpolatesLinearly) {
  for (const int up : {2, 40}) {
    const Tensor triangle =
        get_window("bartlett", 2 * up + 1, signal::Symmetry::symmetric, float64, backend.device()) /
        up;
    const auto resampled = OF_X(
        signal::resample_poly(x, up, 1, {.window = triangle, .padtype = signal::PadType::line}));
    std::vector<Complex> line;
    for (int i = 0; i < 3 * up; ++i) line.emplace_back(1 + 2.0 * i / up);
    EXPECT_TRUE(holds(run(resampled, make({1, 3, 5})), line, 1e-14));
    EXPECT_TRUE(
        holds(run(grad(OF_X(resampled(x)[up / 2])), make({1, 3, 5})), {0.5, 0.5, 0}, 1e-14));
  }
}

TEST_P(Signal, TheAnalyticSignalOfACosineTurnsOneWay) {
  EXPECT_TRUE(
      holds(run(OF_X(signal::hilbert(x)), make({1, 0, -1, 0})), {1, {0, 1}, -1, {0, -1}}, 1e-15));
}

TEST_P(Signal, SpectraGiveATonesAmplitudeAndPower) {
  const Tensor tone = make({2, 0, -2, 0, 2, 0, -2, 0});
  const auto [frequencies, times, spectra] =
      run(OF_X(signal::stft(
              x, {.fs = 4, .window = "boxcar", .nperseg = 4, .boundary = signal::Extension::none})),
          tone);
  EXPECT_TRUE(holds(frequencies, {0, 1, 2}));
  EXPECT_TRUE(holds(times, {0.5, 1, 1.5}));
  EXPECT_TRUE(holds(spectra, {0, 0, 0, 1, -1, 1, 0, 0, 0}, 1e-15));

  const auto power = OF_X(signal::welch(x, {.fs = 8, .window = "boxcar", .nperseg = 8}).power);
  EXPECT_TRUE(
      holds(run(vmap(power), stack({tone, 2 * tone})), {0, 0, 2, 0, 0, 0, 0, 8, 0, 0}, 1e-14));
  // By Parseval's theorem, the total is the mean square.
  EXPECT_TRUE(
      holds(run(grad(OF_X(sum(power(x)))), tone), {0.5, 0, -0.5, 0, 0.5, 0, -0.5, 0}, 1e-14));
}

}  // namespace
}  // namespace bk::test
