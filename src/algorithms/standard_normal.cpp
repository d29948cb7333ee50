// The ziggurat of Marsaglia and Tsang (2000): half the bell is covered by a stack of rectangles of
// equal area, and a point of a random one is nearly always under the curve.

#include "src/algorithms/standard_normal.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace bk::detail {
namespace {

constexpr std::size_t layers = 256;
/// Where the tail begins, for that many layers.
constexpr double tail_start = 3.6541528853610088;

double bell(double x) { return std::exp(-x * x / 2); }

/// From the bottom layer, which is widened to stand for the tail too, to 0 above the top one.
std::array<double, layers + 1> layer_widths() {
  const double area = tail_start * bell(tail_start) +
                      std::sqrt(std::numbers::pi / 2) * std::erfc(tail_start / std::numbers::sqrt2);
  std::array<double, layers + 1> widths{area / bell(tail_start), tail_start};
  for (std::size_t i = 2; i < layers; ++i)
    widths[i] = std::sqrt(-2 * std::log(bell(widths[i - 1]) + area / widths[i - 1]));
  return widths;
}

double draw_tail(std::mt19937_64& random) {
  while (true) {
    const double beyond = -std::log1p(-draw_uniform(random)) / tail_start;
    if (draw_uniform(random) < bell(beyond)) return tail_start + beyond;
  }
}

}  // namespace

void draw_standard_normal(std::span<double> values, std::mt19937_64& random) {
  static const auto widths = layer_widths();
  for (double& x : values) {
    while (true) {
      // The low bits choose the layer, and the high ones the place and its sign.
      const std::uint64_t bits = random();
      const std::size_t layer = bits % layers;
      x = static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-52 * widths[layer];
      if (std::abs(x) < widths[layer + 1]) break;
      if (layer == 0) {
        x = std::copysign(draw_tail(random), x);
        break;
      }
      if (std::lerp(bell(widths[layer]), bell(widths[layer + 1]), draw_uniform(random)) < bell(x))
        break;
    }
  }
}

}  // namespace bk::detail
