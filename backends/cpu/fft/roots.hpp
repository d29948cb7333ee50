#pragma once

#include <complex>
#include <cstdint>
#include <numbers>

namespace bk::cpu {

/// exp(2 pi i power / order), for a power that is not negative.
inline std::complex<double> root_of_unity(std::int64_t power, std::int64_t order) {
  // The nearest quarter turn is exact, and leaves a small angle with a small error.
  const std::int64_t quarters = (4 * power + order / 2) / order;
  std::complex<double> root =
      std::polar(1.0, std::numbers::pi / 2 * static_cast<double>(4 * power - quarters * order) /
                          static_cast<double>(order));
  for (std::int64_t i = 0; i < quarters % 4; ++i) root = {-root.imag(), root.real()};
  return root;
}

}  // namespace bk::cpu
