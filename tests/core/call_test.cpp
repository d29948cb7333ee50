// A kind of work that the library does not know, with five operands and two results, added as a new
// op would add it.

#include "src/core/call.hpp"

#include "ops/multi_result_rules.hpp"
#include "src/conformance/forwarding_device.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

/// Of five float64 arrays: `scale` times their sum, and the product of the first two.
struct SumAndProduct {
  static constexpr std::string_view name = "sum and product";

  std::int64_t count;
  double scale;

  friend bool operator==(const SumAndProduct&, const SumAndProduct&) = default;
};

class SumAndProductWork final : public plugin::Work {
 public:
  explicit SumAndProductWork(const SumAndProduct& work) : work_(work) {}

  void launch(const plugin::Arguments& arguments) const override {
    for (std::int64_t i = 0; i < work_.count; ++i) {
      const auto at = [&](int n) -> double& {
        return static_cast<double*>(arguments.buffers[n])[i];
      };
      at(5) = work_.scale * (at(0) + at(1) + at(2) + at(3) + at(4));
      at(6) = at(0) * at(1);
    }
  }

 private:
  SumAndProduct work_;
};

class ExtendedDevice final : public conformance::ForwardingDevice {
 public:
  ExtendedDevice() : ForwardingDevice(open_device({.backend = "reference"})) {}

  Prepared prepare_work(const plugin::AnyWork& work) override {
    const auto* own = work.as<SumAndProduct>();
    if (own == nullptr) return ForwardingDevice::prepare_work(work);
    ++preparations;
    return std::make_unique<SumAndProductWork>(*own);
  }

  int preparations = 0;
};

Tensors sum_and_product(const Tensors& operands, double scale) {
  const auto run = [&](detail::Inputs x) {
    Tensors dense, results(2);
    for (const Tensor& operand : x) dense.push_back(contiguous(operand));
    const SumAndProduct work{x[0].size(), scale};
    const std::vector<detail::ResultType> types(2, {x[0].shape(), float64});
    detail::submit(
        {"sum_and_product", detail::CallDescription(work), detail::Fallback::host, dense, types},
        results);
    return results;
  };
  const auto batched = [&](const detail::Batch& x) {
    Tensors members;
    for (int i = 0; i < std::ssize(x.operands); ++i)
      members.push_back(broadcast_to(x[i], {x.size, x[i].shape(-1)}));
    return sum_and_product(members, scale);
  };
  const auto derivative = [&](detail::Inputs x, detail::Inputs, const std::vector<bool>&) {
    return [a = x[0], b = x[1], scale](Tensors g) {
      Tensors gradients(5, g[0].has_value() ? scale * g[0] : zeros_like(a));
      if (g[1].has_value()) {
        gradients[0] = gradients[0] + g[1] * b;
        gradients[1] = gradients[1] + g[1] * a;
      }
      return gradients;
    };
  };
  return detail::apply_rules("sum_and_product", operands, {run, batched, derivative});
}

class Calls : public testing::Test {
 protected:
  /// The sum is `scale` * (3 x + 30), and the product 2 x^2.
  Tensors both(const Tensor& x, double scale = 1) const {
    return sum_and_product({x, 2 * x, tens, tens, tens}, scale);
  }

  static ExtendedDevice& extended_device() {
    static auto& extended = *new ExtendedDevice;
    extended.preparations = 0;
    return extended;
  }

  ExtendedDevice& device = extended_device();
  const Tensor values = asarray({1.0, 2.0, 3.0}, device), tens = full({3}, 10, float64, device);
};

TEST_F(Calls, GiveEachOfTheirResults) {
  for (const Tensors& results : {both(values), compile(OF_X(both(x)))(values)}) {
    EXPECT_TRUE(holds(results[0], {33, 36, 39}));
    EXPECT_TRUE(holds(results[1], {2, 8, 18}));
  }
}

TEST_F(Calls, KeepRoomForAResultThatNothingReads) {
  const auto second = compile(OF_X(both(x)[1] + 1));
  EXPECT_TRUE(holds(second(values), {3, 9, 19}));
}

TEST_F(Calls, AreSharedOnlyIfTheirDescriptionsAreEqual) {
  const auto function = compile(OF_X(both(x)[0] + both(x)[1] + both(x, 100)[0]));
  const CompileReport report = function.report(values);
  EXPECT_EQ(report.launches - report.kernels, 2);
  EXPECT_TRUE(holds(function(values), {3335, 3644, 3957}));
}

TEST_F(Calls, ArePreparedOnlyIfTheySurviveFusion) {
  const auto function = compile([&](const Tensor& x) {
    both(x, 5);
    return both(both(x)[0])[0];
  });
  EXPECT_TRUE(holds(function(values), {129, 138, 147}));
  EXPECT_EQ(device.preparations, 1);
}

TEST_F(Calls, AreDifferentiatedThroughAnyOfTheirResults) {
  const auto loss = OF_X(sum(both(x, 2)[0]) + sum(square(both(x)[1])));  // 6 x + 4 x^4 + a constant
  EXPECT_TRUE(holds(grad(loss)(values), {22, 134, 438}));
  EXPECT_TRUE(holds(compile(grad(loss))(values), {22, 134, 438}));
  EXPECT_TRUE(holds(grad(OF_X(sum(grad(loss)(x))))(values), {48, 192, 432}));
}

TEST_F(Calls, AreBatched) {
  const Tensor rows = stack({values, -values});
  const Tensors results = vmap(OF_X(both(x)))(rows);
  EXPECT_TRUE(holds(results[0], {33, 36, 39, 27, 24, 21}));
  EXPECT_TRUE(holds(results[1], {2, 8, 18, 2, 8, 18}));
  EXPECT_TRUE(holds(vmap(grad(OF_X(sum(both(x)[1]))))(rows), {4, 8, 12, -4, -8, -12}));
}

TEST_F(Calls, ThatNoDeviceKnowsAreAnError) {
  Device& reference = open_device({.backend = "reference"});
  const SumAndProduct work{3, 1};
  EXPECT_TRUE(supports(device, plugin::AnyWork(work)));
  EXPECT_FALSE(supports(reference, plugin::AnyWork(work)));
  EXPECT_ERROR(BackendError, sum_and_product(Tensors(5, values.to(reference)), 1),
               "sum_and_product: reference:0 declines this sum and product");
}

}  // namespace
}  // namespace bk::test
