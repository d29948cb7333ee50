// Activations and softmax.

#include <numbers>

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensor softplus(const Tensor& x) { return logaddexp(x, 0); }

Tensor hard_sigmoid(const Tensor& x, double slope, double offset) {
  return clip(slope * x + offset, 0, 1);
}

Tensor exponential_unit(const Tensor& x, double height, double width = 1) {
  return where(x > 0, x, height * expm1(where(x > 0, 0, x) / width));
}

Tensor parametric_relu(const Call& call) {
  const Tensor& x = call[0];
  const bool by_channel = call.opset() < 7 && x.ndim() > 1 && call[1].ndim() == 1;
  return where(x < 0, x * (by_channel ? along(call[1], 1, x.ndim()) : call[1]), x);
}

Tensor selu(const Call& call) {
  // Before opset 6, the defaults have only five digits.
  const bool early = call.opset() < 6;
  return call.real("gamma", early ? 1.0507 : 1.0507009873554805) *
         exponential_unit(call[0], call.real("alpha", early ? 1.6732 : 1.6732632423543772));
}

/// x / (1 + |x|). Beyond 1 it is sign(x) (1 - 1 / (1 + |x|)), whose derivative does not cancel.
Tensor softsign(const Tensor& x) {
  const Tensor far = abs(x) > 1, side = sign(x);
  const Tensor quotient = where(far, -side, x) / (1 + abs(x));
  return where(far, side + quotient, quotient);
}

/// For negative x, 1 + erf x and 1 + tanh x would cancel. They are erfc(-x) and 2 sigmoid(2 x).
Tensor gelu(const Call& call) {
  const Tensor& x = call[0];
  if (call.choice("approximate", {"none", "tanh"}) == "none")
    return 0.5 * x * erfc(x / -std::numbers::sqrt2);
  // Beyond 30 the sigmoid is 0 or 1, and an overflowing cube would make its derivative NaN.
  const Tensor t = clip(x, -30, 30);
  return x * sigmoid(std::sqrt(8 / std::numbers::pi) * (t + 0.044715 * t * t * t));
}

Tensor shrink(const Call& call) {
  const Tensor& x = call[0];
  const double limit = call.real("lambd", 0.5), bias = call.real("bias", 0);
  return astype(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), x.dtype());
}

/// Before opset 13, all the axes from `axis` on count as one.
template <Tensor (*function)(const Tensor&, int)>
Tensor over_axis(const Call& call) {
  const Tensor& x = call[0];
  const int axis = call.axis(call.opset() < 13 ? 1 : -1);
  if (x.size() == 0) return x;
  return call.opset() < 13 ? reshape(function(as_matrix(x, axis), 1), x.shape())
                           : function(x, axis);
}

Tensor soft_maximum(const Tensor& x, int axis) { return softmax(x, axis); }
Tensor log_soft_maximum(const Tensor& x, int axis) { return log_softmax(x, axis); }

Tensor hard_maximum(const Tensor& x, int axis) {
  return astype(argmax(x, axis, {.keepdims = true}) ==
                    along(arange(x.shape(axis), int64, x.device()), axis, x.ndim()),
                x.dtype());
}

Tensor swish(const Call& call) { return call[0] * sigmoid(call.real("alpha", 1) * call[0]); }

/// Operand 0 is the gate, and operand 1 what it lets through.
template <Tensor (*gate)(const Call&)>
Tensor gated(const Call& call) {
  require(call[0].shape() == call[1].shape(), "the gate {} and the values {} differ in shape",
          describe(call[0]), describe(call[1]));
  return gate(call) * call[1];
}

Operator activation(std::string_view name, Body body, std::string_view attributes = {}) {
  return {name, body, attributes, pointwise | widening};
}

}  // namespace

Operators activation_operators() {
  return {
      {"Relu", [](const Call& call) { return where(call[0] <= 0, 0, call[0]); }, "", pointwise},
      {"PRelu", parametric_relu, "", pointwise},
      activation(
          "LeakyRelu",
          [](const Call& call) {
            return where(call[0] < 0, call.real("alpha", 0.01) * call[0], call[0]);
          },
          "alpha"),
      activation(
          "ThresholdedRelu",
          [](const Call& call) { return where(call[0] > call.real("alpha", 1), call[0], 0); },
          "alpha"),
      activation(
          "Elu", [](const Call& call) { return exponential_unit(call[0], call.real("alpha", 1)); },
          "alpha"),
      activation(
          "Celu",
          [](const Call& call) {
            return exponential_unit(call[0], call.real("alpha", 1), call.real("alpha", 1));
          },
          "alpha"),
      activation("Selu", selu, "alpha gamma"),
      activation("Gelu", gelu, "approximate"),
      activation("Swish", swish, "alpha"),
      {"GeGLU", gated<gelu>, "approximate", widening},
      {"SwiGLU", gated<swish>, "alpha", widening},
      activation("Shrink", shrink, "bias lambd"),
      activation("Sigmoid", [](const Call& call) { return sigmoid(call[0]); }),
      activation(
          "HardSigmoid",
          [](const Call& call) {
            return hard_sigmoid(call[0], call.real("alpha", 0.2), call.real("beta", 0.5));
          },
          "alpha beta"),
      activation("HardSwish",
                 [](const Call& call) { return call[0] * hard_sigmoid(call[0], 1.0 / 6, 0.5); }),
      activation("Mish", [](const Call& call) { return call[0] * tanh(softplus(call[0])); }),
      activation("Softplus", [](const Call& call) { return softplus(call[0]); }),
      activation("Softsign", [](const Call& call) { return softsign(call[0]); }),
      {"Softmax", over_axis<soft_maximum>, "axis", widening},
      {"LogSoftmax", over_axis<log_soft_maximum>, "axis", widening},
      {"Hardmax", over_axis<hard_maximum>, "axis"},
  };
}

}  // namespace bk::detail::onnx
