// The echoes of a made scene, for trying the imaging without a recording.

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "bk/bk.hpp"
#include "bk/workloads/imaging.hpp"
#include "speed_of_light.hpp"

namespace bk::workloads {
namespace {

/// A place on the ground, as x + i y.
using Place = std::complex<double>;

struct Reflectors {
  void add(Place place, double amplitude) {
    x.push_back(place.real());
    y.push_back(place.imag());
    amplitudes.push_back(amplitude);
  }

  /// The outline of an aircraft of length 1 that points along x, multiplied by `size_and_heading`.
  void add_aircraft(Place centre, Place size_and_heading) {
    constexpr std::array<Place, 10> left_side{{{0.5, 0},
                                               {0.4, 0.05},
                                               {0.12, 0.05},
                                               {-0.12, 0.48},
                                               {-0.19, 0.48},
                                               {-0.08, 0.05},
                                               {-0.36, 0.04},
                                               {-0.46, 0.18},
                                               {-0.5, 0.18},
                                               {-0.47, 0}}};
    constexpr double gap = 0.7;
    for (std::size_t corner = 0; corner + 1 < left_side.size(); ++corner) {
      const Place edge = left_side[corner + 1] - left_side[corner];
      const auto count = static_cast<int>(std::ceil(std::abs(edge * size_and_heading) / gap));
      for (int i = 0; i < count; ++i) {
        const Place place = left_side[corner] + edge * ((i + 0.5) / count);
        for (const Place side : {place, std::conj(place)})
          add(centre + side * size_and_heading, 0.25);
      }
    }
  }

  std::vector<double> x, y, amplitudes;
};

}  // namespace

PhaseHistory made_phase_history(const Backend& backend) {
  Reflectors scene;
  scene.add_aircraft({-12, 10}, std::polar(48.0, 0.9));
  scene.add_aircraft({24, -8}, std::polar(24.0, 2.2));
  scene.add_aircraft({-4, -29}, std::polar(18.0, -0.2));
  for (const Place corner : {Place{40, 40}, {40, -40}, {-40, 40}, {-40, -40}}) scene.add(corner, 1);

  // X band, along four degrees of a circle that looks down at 45 degrees from 10 km.
  constexpr std::int64_t pulses = 400, count = 400;
  constexpr double range = 10'000, radius = range / std::numbers::sqrt2,
                   half_arc = std::numbers::pi / 90;
  const Tensor frequencies = linspace(9.3e9, 9.9e9, count, float64, backend);
  const Tensor azimuth =
      reshape(linspace(-half_arc, half_arc, pulses, float64, backend), {pulses, 1});
  const Tensor x = radius * cos(azimuth), y = radius * sin(azimuth), z = full_like(x, radius);

  // The axes are pulse, frequency and reflector.
  const Tensor dx = x - asarray(scene.x, backend), dy = y - asarray(scene.y, backend);
  const Tensor delays = 2 * (sqrt(dx * dx + dy * dy + z * z) - range) / speed_of_light;
  const auto echoes = compile([&](const Tensor& delay, const Tensor& amplitude) {
    const Tensor phase =
        -2 * std::numbers::pi * expand_dims(frequencies, 1) * expand_dims(delay, 1);
    return backend.bk_cast(sum(amplitude * complex(cos(phase), sin(phase)), 2));
  });
  return {echoes(delays, asarray(scene.amplitudes, backend)), frequencies, concat({x, y, z}, 1),
          full({pulses}, range, float64, backend)};
}

}  // namespace bk::workloads
