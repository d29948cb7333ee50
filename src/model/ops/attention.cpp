// Attention, its linear forms, and the embedding of positions.

#include "bk/control.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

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

/// `x` with each head, on axis 1, repeated to make `count` of them.
Tensor shared_heads(const Tensor& x, int64_t count) {
  require(x.shape(1) > 0 && count % x.shape(1) == 0, "{} heads cannot be shared among {}",
          x.shape(1), count);
  return repeat(x, count / x.shape(1), 1);
}

/// `scores` is [batch, heads, queries, keys]. The operands from 3 on are the mask, the past keys
/// and values, and how many keys of each batch member are not padding.
Tensor masked_scores(const Call& call, Tensor scores) {
  const int64_t queries = scores.shape(2), keys = scores.shape(3);
  if (call.has(3)) {
    const bool boolean = call[3].dtype() == bool_;
    Tensor mask = boolean ? call[3] : astype(call[3], scores.dtype());
    // From opset 24, a mask may stop short, and hides the keys beyond its end.
    if (call.opset() >= 24 && mask.ndim() > 0 && mask.shape(-1) < keys) {
      std::vector<Padding> widths(mask.ndim());
      widths.back().after = keys - mask.shape(-1);
      mask = boolean ? pad(mask, widths) : pad(mask, widths, -infinity);
    }
    scores = boolean ? where(mask, scores, -infinity) : scores + mask;
  }
  const auto hide = [&](const Tensor& hidden) { scores = where(hidden, -infinity, scores); };
  const Tensor key = positions(keys, call);
  if (call.has(6)) hide(key >= along(call[6], 0, 4));
  // The queries follow the past keys, or end where the keys that are not padding do.
  const Tensor first = call.has(4)   ? Tensor(call[4].shape(2))
                       : call.has(6) ? along(call[6], 0, 4) - queries
                                     : Tensor(0);
  const Tensor ahead = key - (expand_dims(positions(queries, call), 1) + first);
  if (call.flag("is_causal")) hide(ahead > 0);
  if (const int64_t left = call.integer("left_window_size", -1); left >= 0) hide(ahead < -left);
  if (const int64_t right = call.integer("right_window_size", -1); right >= 0) hide(ahead > right);
  return scores;
}

Tensors attention(const Call& call) {
  const Tensor queries = widened(by_head(call, 0, "q_num_heads"));
  Tensor keys = by_head(call, 1, "kv_num_heads"), values = by_head(call, 2, "kv_num_heads");
  if (call.has(4)) keys = concat({call[4], keys}, 2);
  if (call.has(5)) values = concat({call[5], values}, 2);
  const auto shared = [&](const Tensor& x) { return shared_heads(widened(x), queries.shape(1)); };
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(queries.shape(3)))),
               cap = call.real("softcap", 0);

  const Tensor scores = matmul(queries, matrix_transpose(shared(keys))) * scale;
  const Tensor capped = cap == 0 ? scores : cap * tanh(scores / cap);
  const Tensor masked = masked_scores(call, capped);
  // A query that may see no key gives zeros.
  const Tensor blind = max(masked, -1, {.keepdims = true}) == -infinity;
  const DType precision = promote_types(masked.dtype(), call.dtype("softmax_precision", float32));
  const Tensor weights =
      astype(where(blind, 0, softmax(astype(where(blind, 0, masked), precision))), masked.dtype());
  const Tensors stages{scores, capped, masked, weights};
  const DType dtype = call[0].dtype();
  return {astype(heads_as_given(call, matmul(weights, shared(values))), dtype), keys, values,
          astype(stages[axis_within(call.integer("qk_matmul_output_mode", 0), 4)], dtype)};
}

/// Each head keeps a matrix [key size, value size], which each token decays and then adds to. The
/// operands are the queries, keys and values, the first state, the decays' logarithms and the
/// rates.
Tensors linear_attention(const Call& call) {
  for (int operand = 0; operand < 3; ++operand) require_rank(call[operand], 3, 3);
  const std::string_view rule =
      call.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool decays = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  require(call.has(4) == decays && call.has(5) == corrects,
          "the rule \"{}\" takes {} decay and {} beta", rule, decays ? "a" : "no",
          corrects ? "a" : "no");
  const int64_t query_heads = bounded(call.integer("q_num_heads"), "q_num_heads"),
                key_heads = bounded(call.integer("kv_num_heads"), "kv_num_heads"),
                given = bounded(call.integer("v_num_heads", 0), "v_num_heads", 0),
                heads = given == 0 ? key_heads : given, output_heads = std::max(query_heads, heads),
                batch = call[0].shape(0), length = call[0].shape(1);
  // [length, batch, heads, size], with each head repeated to make `count`.
  const auto by_token = [&](int operand, int64_t own, int64_t count) {
    const Tensor split = reshape(astype(call[operand], float32),
                                 {batch, length, own, call[operand].shape(-1) / own});
    return moveaxis(shared_heads(moveaxis(split, 2, 1), count), 2, 0);
  };
  Tensors tokens{by_token(0, query_heads, output_heads), by_token(1, key_heads, heads),
                 by_token(2, heads, heads)};
  if (decays) tokens.push_back(exp(by_token(4, heads, heads)));
  if (corrects) tokens.push_back(by_token(5, call[5].shape(-1) == 1 ? 1 : heads, heads));
  const int64_t key_size = tokens[1].shape(3), value_size = tokens[2].shape(3);
  const double scale = call.real("scale", 0) != 0 ? call.real("scale")
                                                  : 1 / std::sqrt(static_cast<double>(key_size));

  const auto step = [&](Tensor state, const Tensors& token) {
    const Tensor key = expand_dims(token[1], -1);
    if (decays) state = state * expand_dims(token[3], -1);
    const Tensor value = corrects ? token.back() * (token[2] - sum(state * key, 2)) : token[2];
    state = state + key * expand_dims(value, 2);
    const Tensor queries = reshape(token[0], {batch, heads, output_heads / heads, key_size});
    Tensors rows{reshape(matmul(queries, state) * scale, {batch, output_heads * value_size})};
    if (call.wants(2)) rows.push_back(state);
    return std::pair(state, rows);
  };
  const Tensor first = call.has(3)
                           ? astype(call[3], float32)
                           : zeros({batch, heads, key_size, value_size}, float32, call.device);
  const auto [last, stacks] = scan(step, first, tokens);
  const DType kept = call[call.has(3) ? 3 : 0].dtype();
  return {astype(moveaxis(stacks[0], 0, 1), call[0].dtype()), astype(last, kept),
          call.wants(2) ? astype(moveaxis(stacks[1], 0, 1), kept) : Tensor()};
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

Operators attention_operators() {
  return {
      {"Attention", attention,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
       "right_window_size scale softcap softmax_precision"},
      {"LinearAttention", linear_attention,
       "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
      {"RotaryEmbedding", rotary_embedding, "interleaved num_heads rotary_embedding_dim", widening},
  };
}

}  // namespace bk::detail::onnx
