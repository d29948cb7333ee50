// The derivatives of ONNX's activations far from 0. The values come from their formulas.

#include <numbers>

#include "tests/ops/derivative_checks.hpp"

namespace bk::test {
namespace {

/// A protobuf field that holds fewer than 128 bytes.
std::string short_field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

/// A model of opset 20 with one node.
Unary activation_model(const std::string& op, Device& device, const std::string& approximate = "") {
  std::string node = short_field(1, "x") + short_field(2, "y") + short_field(4, op);
  // The last three bytes give the attribute's type as a string.
  if (!approximate.empty())
    node += short_field(
        5, short_field(1, "approximate") + short_field(4, approximate) + "\xa0\x01\x03");
  const std::string graph = short_field(1, node) + short_field(11, short_field(1, "x")) +
                            short_field(12, short_field(1, "y"));
  const TemporaryFolder folder;
  const Model model(
      folder.write("model.onnx", "\x08\x09" + short_field(7, graph) + short_field(8, "\x10\x14")),
      device);
  return [model](const Tensor& x) { return model({x})[0]; };
}

BK_TEST_EVERY_WAY(ActivationTails);

TEST_P(ActivationTails, OfSigmoidAndSoftplus) {
  const double tail = std::exp(-40.0);
  const Tensor x = make({-40, 0, 40}, {3}, float32);
  const Unary slope = derivative_of(activation_model("Softplus", backend));
  EXPECT_TRUE(holds_to_ulps(run(slope, x), {tail, 0.5, 1}, 4));
  for (const Unary& sigmoid : {slope, activation_model("Sigmoid", backend)}) {
    EXPECT_TRUE(holds_to_ulps(run(derivative_of(sigmoid), x), {tail, 0.25, tail}, 4));
    EXPECT_TRUE(holds_to_ulps(run(derivative_of(derivative_of(sigmoid)), x), {tail, 0, -tail}, 4));
  }
}

TEST_P(ActivationTails, OfEluAndMish) {
  const double tail = std::exp(-40.0);
  const Tensor x = make({-40, 1000}, {2}, float32);
  EXPECT_TRUE(holds_to_ulps(run(derivative_of(activation_model("Elu", backend)), x), {tail, 1}, 4));
  EXPECT_TRUE(
      holds_to_ulps(run(derivative_of(activation_model("Mish", backend)), x), {-39 * tail, 1}, 8));
}

TEST_P(ActivationTails, OfSoftsign) {
  const Unary softsign = activation_model("Softsign", backend);
  const Tensor x = make({-1e9, -1, 0, 3, 9999}, {5}, float32);
  EXPECT_TRUE(holds_to_ulps(run(softsign, x), {-1, -0.5, 0, 0.75, 0.9999}, 1));
  EXPECT_TRUE(holds_to_ulps(run(derivative_of(softsign), x), {1e-18, 0.25, 1, 0.0625, 1e-8}, 4));
}

// In these tails, rounding the argument of erfc or exp alone costs about 100 ULP.
TEST_P(ActivationTails, OfGelu) {
  const double below = std::erfc(10 / std::numbers::sqrt2) / 2;
  const double density = std::exp(-50.0) / std::sqrt(2 * std::numbers::pi);
  const Tensor x = make({-10, 0, 1e200, -1e200});
  const Unary exact = activation_model("Gelu", backend);
  EXPECT_TRUE(holds_to_ulps(run(exact, x), {-10 * below, 0, 1e200, 0}, 256));
  EXPECT_TRUE(holds_to_ulps(run(derivative_of(exact), x), {below - 10 * density, 0.5, 1, 0}, 256));

  const double scale = std::sqrt(8 / std::numbers::pi), gate = std::exp(scale * -54.715);
  const Unary approximate = activation_model("Gelu", backend, "tanh");
  EXPECT_TRUE(holds_to_ulps(run(approximate, x), {-10 * gate, 0, 1e200, 0}, 256));
  EXPECT_TRUE(holds_to_ulps(run(derivative_of(approximate), x),
                            {gate * (1 - 10 * scale * 14.4145), 0.5, 1, 0}, 256));
}

TEST_P(ActivationTails, OfLogSoftmax) {
  const Unary log_softmax = activation_model("LogSoftmax", backend);
  for (const double lead : {0.0, 10.0, 17.0, 40.0}) {
    const double other = 1 / (1 + std::exp(lead));
    EXPECT_TRUE(
        holds_to_ulps(run(grad(OF_X(log_softmax(x)[0])), make({lead, 0, -inf}, {3}, float32)),
                      {other, -other, 0}, 4))
        << lead;
  }
}

}  // namespace
}  // namespace bk::test
