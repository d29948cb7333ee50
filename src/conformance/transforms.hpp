#pragma once

#include <string>

#include "src/conformance/cases.hpp"

/// Checks of a case under `grad` and `vmap`. Each says what is wrong, or is empty.
namespace bk::conformance {

/// The gradient, or with `order` 2 the Hessian times a vector, against central differences on
/// `reference`. `dtype` is float64 or complex128.
BK_API std::string check_gradient(const Case& source, DType dtype, int order, Device& device,
                                  Device& reference, std::uint64_t seed);

/// Against a loop on `reference`, with all operands mapped and with each alone.
std::string check_vmap(const Case& source, DType dtype, Device& device, Device& reference,
                       std::uint64_t seed);

/// A gradient that other libraries have had wrong, with its value worked out by hand.
struct KnownGradient {
  std::string name;
  DType dtype;
  std::vector<std::complex<double>> point;
  Tensor (*loss)(const Backend& b, const Tensor& x);
  std::vector<std::complex<double>> gradient;
};

const std::vector<KnownGradient>& known_gradients();
std::string check_known(const KnownGradient& known, Device& device, Device& reference);

}  // namespace bk::conformance
