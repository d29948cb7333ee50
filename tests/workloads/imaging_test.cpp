// Backprojection on every backend, against its defining sum.

#include "bk/workloads/imaging.hpp"

#include <cmath>
#include <numbers>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;

constexpr double speed_of_light = 299'792'458;
constexpr std::int64_t pulses = 11, frequency_count = 7;
/// The image is wider than the 15 m after which the echoes repeat.
constexpr ImageGrid grid{5, 6.1};

PhaseHistory noise_history(const Backend& backend) {
  const RandomStream random(4);
  const auto normal = [&](const Shape& shape) { return random.normal(shape, float64, backend); };
  return {complex(normal({pulses, frequency_count}), normal({pulses, frequency_count})),
          linspace(9.6e9, 9.66e9, frequency_count, float64, backend),
          7000 + 100 * normal({pulses, 3}), 12'100 + normal({pulses})};
}

std::vector<Complex> defining_sum(const PhaseHistory& history, const std::vector<double>& phases) {
  const auto samples = history.samples.to_vector<Complex>();
  const auto frequencies = history.frequencies.to_vector<double>(),
             at = history.positions.to_vector<double>(),
             ranges = history.reference_ranges.to_vector<double>();
  std::vector<Complex> image;
  for (int row = -2; row <= 2; ++row) {
    for (int column = -2; column <= 2; ++column) {
      Complex total;
      for (std::int64_t p = 0; p < pulses; ++p) {
        const double range = std::hypot(at[3 * p] - column * grid.spacing,
                                        at[3 * p + 1] - row * grid.spacing, at[3 * p + 2]) -
                             ranges[p];
        for (std::int64_t k = 0; k < frequency_count; ++k)
          total += samples[p * frequency_count + k] *
                   std::polar(1.0, phases[p] + 4 * std::numbers::pi * frequencies[k] * range /
                                                   speed_of_light);
      }
      image.push_back(total / static_cast<double>(pulses * frequency_count));
    }
  }
  return image;
}

double entropy_of(const std::vector<Complex>& image) {
  double power = 0, weighted = 0;
  for (const Complex pixel : image) {
    power += std::norm(pixel);
    weighted += std::norm(pixel) * std::log(std::norm(pixel));
  }
  return std::log(power) - weighted / power;
}

BK_TEST_EVERY_WAY(Imaging);

TEST_P(Imaging, GivesTheDefiningSumInBothPrecisions) {
  const PhaseHistory history = noise_history(backend);
  const Tensor phases = linspace(0, 9, pulses, float64, backend);
  for (const DType precision : {float32, float64}) {
    const Backend chosen(backend.device(), precision);
    const Tensor image = run(OF_X(backproject(chosen, history, grid, x)), phases);
    EXPECT_EQ(image.dtype(), chosen.all_cbk_type());
    // The pixels' sd is 0.16.
    EXPECT_TRUE(holds(image, defining_sum(history, phases.to_vector<double>()), 5e-4));
  }
}

TEST_P(Imaging, TheEntropysGradientIsThatOfTheDefiningSum) {
  const PhaseHistory history = noise_history(backend);
  std::vector<Complex> expected;
  for (std::int64_t p = 0; p < pulses; ++p) {
    std::vector<double> up(pulses), down(pulses);
    up[p] = 1e-3;
    down[p] = -1e-3;
    expected.emplace_back(
        (entropy_of(defining_sum(history, up)) - entropy_of(defining_sum(history, down))) / 2e-3);
  }
  const auto slope = grad(OF_X(image_entropy(backend, backproject(backend, history, grid, x))));
  const Tensor batch = run(vmap(slope), backend.bk_zeros({2, pulses}));
  EXPECT_TRUE(holds(batch[1], expected, 1e-3));
}

TEST_P(Imaging, FormsAnImageInBatches) {
  PhaseHistory history = noise_history(backend);
  const std::vector<Complex> expected = defining_sum(history, std::vector<double>(pulses));
  for (Tensor* member : {&history.samples, &history.positions, &history.reference_ranges})
    *member = repeat(*member, 13);
  std::vector<double> shares;
  const RadarImage found = form_image(
      backend, history,
      {.grid = grid, .progress = [&](double share, double) { shares.push_back(share); }});
  EXPECT_TRUE(holds(found.image, expected, 5e-4));
  EXPECT_NEAR(found.entropy, entropy_of(expected), 2e-3);
  EXPECT_EQ(shares, (std::vector{128.0 / 143, 1.0}));
}

TEST(ImagingMemory, NoArrayOfPulsesByPixelsIsStoredEvenForTheGradient) {
  const Backend backend(
      Settings{.backend = tuned_backends().empty() ? "reference" : tuned_backends()[0],
               .precision = float32});
  PhaseHistory history = noise_history(backend);
  for (Tensor* member : {&history.samples, &history.positions, &history.reference_ranges})
    *member = repeat(*member, 40);
  const auto entropy = OF_X(image_entropy(backend, backproject(backend, history, {1024, 0.1}, x)));
  const CompileReport report =
      compile(value_and_grad(entropy)).report(backend.bk_zeros({40 * pulses}));
  EXPECT_LT(report.workspace_bytes, 48 << 20) << report;
}

}  // namespace
}  // namespace bk::test
