// Unrolled loops of many steps.

#include <cmath>
#include <deque>
#include <numbers>

#include "src/conformance/forwarding_device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

class KernelCounter : public conformance::ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  Prepared prepare_kernel(const plugin::Kernel& kernel) override {
    compiled += kernel.fixed_sizes.empty() ? 0 : 1;
    return ForwardingDevice::prepare_kernel(kernel);
  }

  int compiled = 0;
};

BK_TEST_EVERY_WAY(LongPrograms);

TEST_P(LongPrograms, PrepareEachOfTheirKernelsOnce) {
  // The library keeps the eager kernels of a device for good.
  static auto& counters = *new std::deque<KernelCounter>;
  KernelCounter& counter = counters.emplace_back(backend);
  constexpr int steps = 300;
  const double wavenumber = 2 * std::numbers::pi / 128;
  const Tensor wave = cos(arange(128, float64, counter) * wavenumber);
  const auto diffuse = [](Tensor x) {
    for (int step = 0; step < steps; ++step) x = x + 0.1 * (roll(x, 1) + roll(x, -1) - 2 * x);
    return x;
  };
  const double decay = std::pow(1 + 0.2 * (std::cos(wavenumber) - 1), steps);
  EXPECT_TRUE(holds(run(diffuse, wave), (wave * decay).to_vector<Complex>(), 1e-13));
  EXPECT_LT(counter.compiled, 10);
}

TEST_P(LongPrograms, DifferentiateAStackOfManyParts) {
  constexpr int count = 200;
  const auto loss = [](const Tensor& x) {
    Tensors parts;
    for (int i = 0; i < count; ++i) parts.push_back(x[count - 1 - i] * i);
    return sum(square(stack(parts)));
  };
  std::vector<Complex> expected;
  for (int i = count - 1; i >= 0; --i) expected.emplace_back(2.0 * i * i);
  EXPECT_TRUE(holds(run(grad(loss), ones({count}, float64, backend)), expected));
}

}  // namespace
}  // namespace bk::test
