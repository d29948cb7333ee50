// Matrix products and determinants.

#include "bk/linalg.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/sort.hpp"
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

/// From opset 29, operand 0 may have any number of axes. Those before the last count as rows.
Tensor general_product_of_any_rank(const Call& call) {
  if (call.opset() < 29 || call[0].ndim() == 2) return general_product(call);
  require_rank(call[0], 1);
  const auto turned = [&](const Tensor& x) {
    return call.flag("transA") && x.ndim() > 1 ? matrix_transpose(x) : x;
  };
  const Tensor a = turned(call[0]);
  const int last = a.ndim() - 1;
  const Shape shape = joined(sizes_of(a, 0, last), {call[1].shape(call.flag("transB") ? 0 : 1)});
  Call on_rows = call;
  on_rows.operands[0] = turned(as_matrix(a, last));
  if (call.has(2) && call[2].ndim() > 1)
    on_rows.operands[2] = as_matrix(broadcast_to(call[2], shape), last);
  return reshape(general_product(on_rows), shape);
}

/// Each row of operand 0 times each of the matrices that operand 2 picks for it. The rows are
/// sorted into equal blocks that share a matrix. The shapes are then fixed, and at most about half
/// of the work is padding.
Tensor grouped_product(const Call& call) {
  require_rank(call[0], 2, 2);
  require_rank(call[1], 3, 3);
  require_rank(call[2], 2, 2);
  const Tensor &x = call[0], weights = call.flag("transB") ? matrix_transpose(call[1]) : call[1];
  require(call[2].shape(0) == x.shape(0), "the indices {} do not suit {}", describe(call[2]),
          describe(x));
  const Shape shape{x.shape(0), call[2].shape(1), weights.shape(2)};
  const int64_t rows = call[2].size();
  if (rows == 0) return zeros(shape, x.dtype(), call.device);
  const int64_t groups = bounded(weights.shape(0), "the number of groups"),
                height = (rows + groups - 1) / groups,
                blocks = std::min(rows, rows / height + groups);
  const auto placed = [&](int64_t size, const Tensor& places, const Tensor& values) {
    return scatter(zeros({size}, int64, call.device), places, values);
  };
  const Tensor group = within_axis(flatten(call[2]), groups, call), row = positions(rows, call);
  const Tensor counts = scatter_add(zeros({groups}, int64, call.device), group, ones_like(group)),
               padding = -counts % height;
  const Tensor slot =
      placed(rows, argsort(group), row) + take(cumulative_sum(padding) - padding, group);
  const Tensor sorted = take(x, placed(blocks * height, slot, floor_divide(row, shape[1])));
  const Tensor products = matmul(reshape(sorted, {blocks, height, x.shape(1)}),
                                 take(weights, placed(blocks, floor_divide(slot, height), group)));
  const Tensor y = take(as_matrix(products, 2), slot);
  return reshape(call.has(3) ? y + take(call[3], group) : y, shape);
}

}  // namespace

Operators product_operators() {
  return {
      {"MatMul", [](const Call& call) { return matmul(call[0], call[1]); }},
      {"Gemm", general_product_of_any_rank, "alpha beta broadcast transA transB", widening},
      {"Einsum", summation, "equation", widening},
      {"GroupedMatMul", grouped_product, "transB", widening},
      {"Det", [](const Call& call) { return linalg::det(call[0]); }, "", widening},
  };
}

}  // namespace bk::detail::onnx
