// Matrix products, and the attention that is made of them.

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensor general_product(const Call& call) {
  const auto matrix = [&](int operand, std::string_view transposes) {
    require_rank(call[operand], 2, 2);
    return call.flag(transposes) ? matrix_transpose(call[operand]) : call[operand];
  };
  const auto scaled = [&](const Tensor& x, std::string_view factor) {
    return call.real(factor, 1) == 1 ? x : call.real(factor) * x;
  };
  const Tensor product = scaled(matmul(matrix(0, "transA"), matrix(1, "transB")), "alpha");
  return astype(
      call.has(2) && call.real("beta", 1) != 0 ? product + scaled(call[2], "beta") : product,
      call[0].dtype());
}

Tensor summation(const Call& call) {
  Tensors factors;
  for (int i = 0; i < call.count(); ++i) factors.push_back(call[i]);
  return astype(einsum(call.text("equation"), factors), call[0].dtype());
}

/// [batch, heads, length, size], from that or from [batch, length, heads * size].
Tensor by_head(const Call& call, int operand, std::string_view heads) {
  const Tensor& x = call[operand];
  require_rank(x, 3, 4);
  if (x.ndim() == 4) return x;
  const int64_t count = bounded(call.integer(heads), heads);
  return moveaxis(reshape(x, {x.shape(0), x.shape(1), count, x.shape(2) / count}), 2, 1);
}

/// The inverse, for the form of operand 0.
Tensor heads_as_given(const Call& call, const Tensor& y) {
  return call[0].ndim() == 4
             ? y
             : reshape(moveaxis(y, 1, 2), {y.shape(0), y.shape(2), y.shape(1) * y.shape(3)});
}

Tensors attention(const Call& call) {
  const Tensor queries = by_head(call, 0, "q_num_heads");
  Tensor keys = by_head(call, 1, "kv_num_heads"), values = by_head(call, 2, "kv_num_heads");
  if (call.has(4)) keys = concat({call[4], keys}, 2);
  if (call.has(5)) values = concat({call[5], values}, 2);
  const int64_t sharing = queries.shape(1) / bounded(keys.shape(1), "the number of heads");
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(queries.shape(3)))),
               cap = call.real("softcap", 0);

  const Tensor scores = matmul(queries, matrix_transpose(repeat(keys, sharing, 1))) * scale;
  const Tensor capped = cap == 0 ? scores : cap * tanh(scores / cap);
  Tensor masked = capped;
  if (call.has(3))
    masked = call[3].dtype() == bool_ ? where(call[3], masked, -infinity)
                                      : masked + astype(call[3], masked.dtype());
  if (call.flag("is_causal")) {
    const Tensor latest =
        expand_dims(positions(queries.shape(2), call), 1) + (call.has(4) ? call[4].shape(2) : 0);
    masked = where(positions(keys.shape(2), call) <= latest, masked, -infinity);
  }
  // A query that may see no key gives zeros.
  const Tensor blind = max(masked, -1, {.keepdims = true}) == -infinity;
  const Tensor weights = where(blind, 0, softmax(where(blind, 0, masked)));
  const Tensors stages{scores, capped, masked, weights};
  return {heads_as_given(call, matmul(weights, repeat(values, sharing, 1))), keys, values,
          stages[axis_within(call.integer("qk_matmul_output_mode", 0), 4)]};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = by_head(call, 0, "num_heads");
  const int64_t given = bounded(call.integer("rotary_embedding_dim", 0), "rotary_embedding_dim", 0),
                size = given == 0 ? x.shape(3) : given;
  const auto table = [&](int operand) {
    return expand_dims(slice_axis(call.has(3) ? take(call[operand], call[3]) : call[operand], -1,
                                  {.stop = size / 2}),
                       1);
  };
  const bool interleaved = call.flag("interleaved");
  const Tensor first = slice_axis(x, 3, interleaved ? Slice{0, size, 2} : Slice{0, size / 2});
  const Tensor second = slice_axis(x, 3, interleaved ? Slice{1, size, 2} : Slice{size / 2, size});
  const Tensor cosine = table(1), sine = table(2);
  const Tensor turned =
      stack({cosine * first - sine * second, sine * first + cosine * second}, interleaved ? 4 : 3);
  return heads_as_given(call, concat({reshape(turned, joined(sizes_of(x, 0, 3), {size})),
                                      slice_axis(x, 3, {.start = size})},
                                     3));
}

}  // namespace

Operators product_operators() {
  return {
      {"MatMul", [](const Call& call) { return matmul(call[0], call[1]); }},
      {"Gemm", general_product, "alpha beta broadcast transA transB", widening},
      {"Einsum", summation, "equation", widening},
      {"Attention", attention,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
       widening},
      {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim", widening},
  };
}

}  // namespace bk::detail::onnx
