// The detection chain on every backend. tests/python/test_detection.py has its statistics.

#include "bk/workloads/detection.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;

constexpr FmcwRadar made_radar{
    .carrier = 77e9, .slope = 30e12, .sample_rate = 10e6, .chirp_period = 120e-6};

struct Echo {
  double range, velocity, angle, amplitude;
};

Complex turned_by(double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); }

/// The echoes by their formula, in weak noise.
std::vector<Complex> made_samples(const Shape& shape, const std::vector<Echo>& echoes,
                                  int transmitters = 1) {
  constexpr double c = 299'792'458;
  std::mt19937 engine(1);
  std::normal_distribution noise(0.0, 0.02);
  std::vector<Complex> samples;
  for (int chirp = 0; chirp < shape[0]; ++chirp) {
    for (int channel = 0; channel < shape[1]; ++channel) {
      const std::int64_t transmitter = channel / (shape[1] / transmitters);
      const double time =
          (chirp + static_cast<double>(transmitter) / transmitters) * made_radar.chirp_period;
      for (int n = 0; n < shape[2]; ++n) {
        Complex& sample = samples.emplace_back(Complex{noise(engine), noise(engine)});
        for (const Echo& echo : echoes) {
          sample += echo.amplitude *
                    turned_by(2 * made_radar.slope * echo.range * n / (c * made_radar.sample_rate) +
                              2 * echo.velocity * made_radar.carrier * time / c +
                              channel * std::sin(echo.angle * std::numbers::pi / 180) / 2);
        }
      }
    }
  }
  return samples;
}

BK_TEST_EVERY_WAY(RadarDetection);

TEST_P(RadarDetection, TheMapIsTheWindowedTransform) {
  const Shape shape{5, 2, 6};
  const std::vector<Complex> samples = made_samples(shape, {{11, 2, 20, 1}});
  const auto hann = [](int i, int count) { return (1 - turned_by(i / (count - 1.0)).real()) / 2; };
  std::vector<Complex> spectrum(60), power(30);
  for (int cell = 0; cell < 60; ++cell) {
    const int channel = cell / 30, doppler = cell / 6 % 5, range = cell % 6;
    for (int m = 0; m < 5; ++m) {
      for (int n = 0; n < 6; ++n)
        spectrum[cell] += samples[(m * 2 + channel) * 6 + n] * hann(m, 5) * hann(n, 6) *
                          turned_by(-doppler * m / 5.0 - range * n / 6.0);
    }
    power[cell % 30] += std::norm(spectrum[cell]);
  }
  const Tensor frame = asarray(samples, shape, backend);
  EXPECT_TRUE(holds(run(OF_X(range_doppler(backend, x).spectrum), frame), spectrum, 1e-12));
  EXPECT_TRUE(holds(run(OF_X(range_doppler(backend, x).power), frame), power, 1e-11));
}

TEST_P(RadarDetection, CfarHasTheTextbookThresholds) {
  // For one channel and n independent cells, the rate is (1 + f / n)^-n for their mean, and the
  // product over i < k of (n - i) / (n - i + f) for the k-th smallest. Here n is 8 and k is 6.
  constexpr double factor = 7;
  double ordered_rate = 1;
  for (int i = 0; i < 6; ++i) ordered_rate *= (8 - i) / (8 - i + factor);
  const auto passes = [&](CfarKind kind, double rate, double level) {
    const CfarOptions options{
        .kind = kind, .false_alarm_rate = rate, .guard = {0, 0}, .training = {1, 1}};
    const Tensor power = make({level, 4, 1, 7, 2, 8, 5, 3, 6}, {3, 3});
    return run(OF_X(cfar(backend, x, 1, options, "boxcar")), power)[0][0].template item<bool>();
  };
  for (const double margin : {0.9999, 1.0001}) {
    EXPECT_EQ(passes(CfarKind::cell_averaging, std::pow(1 + factor / 8, -8), margin * factor * 4.5),
              margin > 1);
    EXPECT_EQ(passes(CfarKind::ordered_statistic, ordered_rate, margin * factor * 6), margin > 1);
  }
}

TEST_P(RadarDetection, EachSpectrumPeaksAtTheWaves) {
  const Tensor cell = asarray(made_samples({1, 8, 1}, {{0, 0, -30, 1}, {0, 0, 20, 1}}), backend);
  const Tensor angles = arange(-90, 91, 10, float64, backend);
  for (const Tensor& spectrum : {run(OF_X(beam_spectrum(backend, x, angles)), cell),
                                 run(OF_X(mvdr_spectrum(backend, x, angles)), cell),
                                 run(OF_X(music_spectrum(backend, x, angles, 2)), cell)})
    EXPECT_TRUE(holds(sort(take(angles, top_k(spectrum, 2).indices)), {-30, 20}));
}

void expect_made_targets(const Backend& backend) {
  const Shape shape{16, 8, 32};
  // The strongest first. The last two share a cell.
  const std::vector<Echo> echoes{{10.3, -5.2, 41, 1}, {33.1, 6.4, -25, 0.7}, {33.1, 6.4, 5, 0.4}};
  FmcwRadar radar = made_radar;
  radar.transmitters = 2;
  const Tensor frame = asarray(made_samples(shape, echoes, 2), shape, backend);
  for (const auto& [kind, method] : {std::pair(CfarKind::ordered_statistic, AngleMethod::beam),
                                     {CfarKind::cell_averaging, AngleMethod::mvdr},
                                     {CfarKind::ordered_statistic, AngleMethod::music}}) {
    const std::vector<Detection> found =
        detect(backend, frame, radar, {.cfar = {.kind = kind}, .angles = method});
    ASSERT_EQ(found.size(), echoes.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_NEAR(found[i].range, echoes[i].range, 1.56 / 20);  // A twentieth of a bin.
      EXPECT_NEAR(found[i].velocity, echoes[i].velocity, 1.01 / 20);
      EXPECT_NEAR(found[i].angle, echoes[i].angle, 0.2);
    }
  }
}

TEST(Detector, FindsMadeTargetsOnEachTunedBackend) {
  for (const std::string& name : tuned_backends()) {
    SCOPED_TRACE(name);
    expect_made_targets(Backend(name, float32));
  }
}

TEST(Cfar, OrderedStatisticCfarHoldsNoValueForEachTrainingCell) {
  const Backend backend("cpu", float32);
  const Tensor power = backend.bk_ones({512, 1024});
  const CompileReport report = compile(OF_X(cfar(backend, x, 8))).report(power);
  EXPECT_LT(report.workspace_bytes, 3 * power.size() * itemsize(float32)) << report;
}

}  // namespace
}  // namespace bk::test
