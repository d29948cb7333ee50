#include "src/linalg/matrices.hpp"

#include <algorithm>

#include "bk/ops/index.hpp"

namespace bk::detail {
namespace {

bool is_any_transformed(Inputs operands) {
  return std::ranges::any_of(operands,
                             [](const Tensor& x) { return x.has_value() && is_transformed(x); });
}

/// Solves for a batch of right sides as for the columns of one.
Tensors solve_as_columns(std::string_view op, Tensors operands, const MatrixRules& rules) {
  const Tensor b = operands.back();
  Shape batch = with_batch_of(b, {});
  broadcast_into(batch, with_batch_of(operands[0], {}));
  const std::int64_t count = matrix_count(b), columns = b.shape(-1);
  operands.back() = reshape(moveaxis(b, -2, 0), {b.shape(-2), count * columns});
  Tensors results = apply_to_matrices(op, std::move(operands), rules);
  batch.insert(0, results[0].shape(-2));
  batch.push_back(columns);
  results[0] = moveaxis(reshape(results[0], batch), 0, -2);
  return results;
}

}  // namespace

void require_matrix(std::string_view op, const Tensor& a) {
  if (a.ndim() < 2) fail<ValueError>("{}: a matrix is needed, and not {}", op, describe(a));
}

void require_square(std::string_view op, const Tensor& a) {
  if (a.ndim() < 2 || a.shape(-1) != a.shape(-2))
    fail<ValueError>("{}: a square matrix is needed, and not {}", op, describe(a));
}

Tensor in_precision_of(const Tensor& like, const Tensor& result) {
  return like.dtype() == widened(like.dtype()) ? result : astype(result, like.dtype());
}

Tensor diagonal_matrices(const Tensor& vectors) {
  return where(eye(vectors.shape(-1), bool_, vectors.device()), expand_dims(vectors, -2), false);
}

Shape with_batch_of(const Tensor& a, const Shape& sizes) {
  Shape shape;
  for (int axis = 0; axis < a.ndim() - 2; ++axis) shape.push_back(a.shape(axis));
  for (const std::int64_t size : sizes) shape.push_back(size);
  return shape;
}

Tensors submit_on_matrices(std::string_view op, const CallDescription& work, Inputs operands,
                           const std::vector<ResultType>& results) {
  Device* device = nullptr;
  for (const Tensor& x : operands) device = common_device(op, device, data_of(x).device);
  Tensors row_major, outputs(results.size());
  for (const Tensor& x : operands) row_major.push_back(dense(x, x.dtype(), device));
  submit({op, work, Fallback::host, row_major, results}, outputs);
  return outputs;
}

Tensors apply_to_matrices(std::string_view op, Tensors operands, const MatrixRules& rules) {
  const auto is_one_matrix = [](const Tensor& x) { return !x.has_value() || matrix_count(x) == 1; };
  if (rules.solves && matrix_count(operands.back()) > 1 &&
      std::all_of(operands.begin(), operands.end() - 1, is_one_matrix))
    return solve_as_columns(op, std::move(operands), rules);
  if (!is_any_transformed(operands)) return rules.run(operands);

  const auto batched = [op, rules](const Batch& x) {
    const int count = static_cast<int>(x.operands.size());
    int rank = 0;
    for (int i = 0; i < count; ++i)
      rank = std::max(rank, x[i].has_value() ? x[i].ndim() - x.varies[i] : 0);
    Tensors aligned;
    for (int i = 0; i < count; ++i) aligned.push_back(x.aligned(i, rank));
    return apply_to_matrices(op, std::move(aligned), rules);
  };
  const auto derivative = [vjp = rules.vjp](Inputs x, Inputs y,
                                            const Marks& wanted) -> JointVjpRule {
    return [vjp, x = joined(x), y = joined(y), wanted](const Tensors& g) {
      return vjp(x, y, g, wanted);
    };
  };
  // A solver's further results, such as whether it failed, depend on its matrix alone.
  const auto dependent = [](const Marks& marks) { return Marks{true, marks[0]}; };
  return apply_rules(op, operands,
                     {.run = rules.run,
                      .batched = batched,
                      .derivative = derivative,
                      .dependent = rules.solves ? std::function(dependent) : nullptr});
}

Tensor with_right_side(std::string_view op, const Tensor& a, const Tensor& b,
                       const std::function<Tensor(const Tensor& a, const Tensor& b)>& solver) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) fail<ValueError>("{}: {}: {} and {}", op, problem, describe(a), describe(b));
  };
  require(b.ndim() > 0, "the right side has no axes");
  const Tensor columns = b.ndim() == 1 ? expand_dims(b, 1) : b;
  require(columns.shape(-2) == a.shape(-2), "the matrix and the right side differ in their rows");
  Shape batch = with_batch_of(a, {});
  require(broadcast_into(batch, with_batch_of(columns, {})), "batch sizes do not broadcast");
  const DType dtype = linalg_dtype(result_type(a, b));
  const Tensor x = solver(astype(a, widened(dtype)), astype(columns, widened(dtype)));
  return astype(b.ndim() == 1 ? squeeze(x, -1) : x, dtype);
}

bool is_eager(const Tensor& x) {
  const Tensor* layer = &x;
  while (level_of(*layer) != 0 && wrapper_of(*layer).is_taped()) layer = &wrapper_of(*layer).inner;
  return active_graph() == nullptr && Stager::active() == nullptr && !data_of(*layer).is_symbolic();
}

void raise_if(std::string_view op, const Tensor& failed, const Tensor& a,
              std::string_view problem) {
  if (!is_eager(failed)) return;
  std::vector<std::byte> flags(static_cast<std::size_t>(failed.size()));
  failed.copy_bytes_to(flags);
  const auto first = std::ranges::find(flags, std::byte{1});
  if (first == flags.end()) return;
  if (a.ndim() <= 2) fail<LinAlgError>("{}: the matrix, {}, {}", op, describe(a), problem);
  Shape place;
  std::int64_t rest = first - flags.begin();
  for (int back = 1; back <= a.ndim() - 2; rest /= failed.shape(-back++))
    place.insert(0, rest % failed.shape(-back));
  fail<LinAlgError>("{}: the matrix at {} of {} {}", op, to_string(place), describe(a), problem);
}

}  // namespace bk::detail
