#pragma once

#include <cmath>

#include "tests/support.hpp"

namespace bk::test {

using Unary = std::function<Tensor(const Tensor&)>;

/// The derivative of an elementwise function, which if complex is analytic.
inline Unary derivative_of(const Unary& function) {
  return [function](const Tensor& at) {
    return conj(grad([&](const Tensor& x) { return sum(real(function(x))); })(at));
  };
}

/// Each element is within `ulps` of the expected one, relative to its own size however small.
inline testing::AssertionResult holds_to_ulps(const Tensor& x, const std::vector<Complex>& expected,
                                              double ulps) {
  const std::vector<Complex> values = x.to_vector<Complex>();
  if (values.size() != expected.size())
    return testing::AssertionFailure()
           << describe(x) << " has not " << expected.size() << " elements";
  const bool single = real_dtype(x.dtype()) == float32;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double ulp = std::max(std::abs(expected[i]) * (single ? 0x1p-23 : 0x1p-52),
                                single ? 0x1p-149 : 0x1p-1074);
    if (std::isfinite(ulp) && std::abs(values[i] - expected[i]) <= ulps * ulp) continue;
    return testing::AssertionFailure() << "element " << i << " of " << describe(x) << " is "
                                       << testing::PrintToString(values[i]) << ", and should be "
                                       << testing::PrintToString(expected[i]);
  }
  return testing::AssertionSuccess();
}

}  // namespace bk::test
