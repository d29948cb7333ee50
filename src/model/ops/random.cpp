// Ops that draw random numbers. Each node has a stream of its own.

#include "bk/ops/scan.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

/// Draws are made in float32 or float64.
DType drawn_in(DType dtype) { return dtype == float64 ? float64 : float32; }

/// The ops whose names end in Like take the shape of an operand, and by default its dtype.
std::pair<Shape, DType> form_of_draws(const Call& call) {
  const bool like = call.node.op.ends_with("Like");
  const DType dtype = call.dtype("dtype", like ? call[0].dtype() : float32);
  require(is_floating(dtype), "it cannot draw {}", name(dtype));
  return {like ? call[0].shape() : Shape(call.integers("shape")), dtype};
}

Tensor normal_draws(const Call& call) {
  const auto [shape, dtype] = form_of_draws(call);
  const Tensor z = call.stream->normal(shape, drawn_in(dtype), call.device);
  return astype(call.real("mean", 0) + call.real("scale", 1) * z, dtype);
}

Tensor uniform_draws(const Call& call) {
  const auto [shape, dtype] = form_of_draws(call);
  const Tensor u = call.stream->uniform(shape, drawn_in(dtype), call.device);
  const double low = call.real("low", 0), high = call.real("high", 1);
  return astype(low + (high - low) * u, dtype);
}

Tensor coin_flips(const Call& call) {
  const Tensor& chance = call[0];
  return astype(
      call.stream->uniform(chance.shape(), drawn_in(chance.dtype()), call.device) < chance,
      call.dtype("dtype", chance.dtype()));
}

/// Operand 0 has a row of log-probabilities, up to a constant, for each set of draws.
Tensor class_draws(const Call& call) {
  require_rank(call[0], 2, 2);
  const Tensor bounds = expand_dims(cumulative_sum(softmax(astype(call[0], float64))), 1);
  const int64_t count = bounded(call.integer("sample_size", 1), "sample_size", 0);
  const Tensor levels = call.stream->uniform({call[0].shape(0), count, 1}, float64, call.device) *
                        slice_axis(bounds, 2, {.start = -1});
  return astype(sum(bounds <= levels, 2), call.dtype("dtype", int32));
}

Tensors dropout(const Call& call) {
  const Tensor& x = call[0];
  const DType mask = call.opset() < 10 ? x.dtype() : bool_;
  const bool training =
      call.opset() < 7 ? !call.flag("is_test") : call.has(2) && call[2].item<bool>();
  const double ratio = !training     ? 0
                       : call.has(1) ? call[1].item<double>()
                                     : call.real("ratio", 0.5);
  if (ratio == 0) return {x, ones(x.shape(), mask, call.device)};
  require(ratio > 0 && ratio < 1, "the ratio is {}, and must be from 0 to below 1", ratio);
  const Tensor kept = call.stream->uniform(x.shape(), float32, call.device) >= ratio;
  return {astype(where(kept, widened(x) / (1 - ratio), 0), x.dtype()), astype(kept, mask)};
}

}  // namespace

Operators random_operators() {
  return {
      {"RandomNormal", normal_draws, "dtype mean scale seed shape", drawing},
      {"RandomUniform", uniform_draws, "dtype high low seed shape", drawing},
      {.name = "RandomNormalLike",
       .body = normal_draws,
       .attributes = "dtype mean scale seed",
       .traits = drawing,
       .form_only = operands<0>},
      {.name = "RandomUniformLike",
       .body = uniform_draws,
       .attributes = "dtype high low seed",
       .traits = drawing,
       .form_only = operands<0>},
      {"Bernoulli", coin_flips, "dtype seed", drawing},
      {"Multinomial", class_draws, "dtype sample_size seed", drawing},
      {"Dropout", dropout, "is_test ratio seed", drawing, operands<1, 2>},
  };
}

}  // namespace bk::detail::onnx
