// matmul: a Call, or a multiplication and a sum where that can fuse.

#include "bk/ops/matmul.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "bk/plugin/extensions.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "ops/sum_of_products.hpp"
#include "src/core/call.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;

namespace {

constexpr Formula matmul_formula{"matmul", multiply_operands};

/// Under `compile`, a matrix-vector product this narrow gains more from fusion than from BLAS.
constexpr std::int64_t max_fused_width = 32;
/// So does a product of this many multiplications in a loop, which it would keep out of native
/// code.
constexpr std::int64_t max_fused_product = 2048;
/// And one whose large matrix has rows this short in memory. Its gradient can then share its pass
/// over that matrix, with a sum in registers for each column.
constexpr std::int64_t max_fused_row = 64;
constexpr std::int64_t min_large_matrix = std::int64_t{1} << 17;
/// Matrices this small are multiplied by elementwise ops, with vectors across their batch.
constexpr std::int64_t max_written_out_side = 4;
/// BLAS adds the terms of such a product one by one, which drifts. A Kernel's sum does not.
constexpr std::int64_t max_plain_sum_length = 4096;

// These read the data directly, since Tensor's checked accessors show in the time of a small call.
std::int64_t rows_of(const Tensor& matrices) { return data_of(matrices).shape.end()[-2]; }
std::int64_t columns_of(const Tensor& matrices) { return data_of(matrices).shape.back(); }

Shape batch_of(const Tensor& matrices) {
  const Shape& shape = data_of(matrices).shape;
  Shape batch;
  for (int axis = 0; axis < shape.size() - 2; ++axis) batch.push_back(shape[axis]);
  return batch;
}

/// The strides of `matrices` over a batch shape that they broadcast to.
Strides batch_strides(const Tensor& matrices, const Shape& batch) {
  const TensorData& data = data_of(matrices);
  Strides strides;
  for (int axis = data.shape.size() - 2 - batch.size(); axis < data.shape.size() - 2; ++axis)
    strides.push_back(axis < 0 || data.shape[axis] == 1 ? 0 : data.layout.strides[axis]);
  return strides;
}

/// The strides of rows and of columns. That of an axis of size 1 is free to be whatever suits.
std::pair<std::int64_t, std::int64_t> matrix_strides(const Tensor& matrices) {
  const Strides& strides = data_of(matrices).layout.strides;
  const std::int64_t column_stride = columns_of(matrices) == 1 ? 1 : strides.back();
  if (rows_of(matrices) != 1) return {strides.end()[-2], column_stride};
  return {column_stride == 1 ? columns_of(matrices) : 1, column_stride};
}

plugin::MatrixLayout layout_of(const Tensor& matrices, const Shape& batch) {
  const auto [row_stride, column_stride] = matrix_strides(matrices);
  return {batch_strides(matrices, batch), row_stride, column_stride};
}

/// `matrices` as `plugin::MatrixProduct` wants them.
Tensor for_device(const Tensor& matrices, DType dtype, Device& device) {
  const auto [row_stride, column_stride] = matrix_strides(matrices);
  const bool row_major = column_stride == 1 && row_stride >= columns_of(matrices);
  const bool column_major = row_stride == 1 && column_stride >= rows_of(matrices);
  const bool usable = data_of(matrices).device != nullptr && data_of(matrices).dtype == dtype &&
                      (row_major || column_major);
  if (usable) return matrices;
  // One copy serves a whole axis that is broadcast.
  std::vector<Slice> distinct(static_cast<std::size_t>(matrices.ndim() - 2));
  for (int axis = 0; axis < matrices.ndim() - 2; ++axis) {
    if (matrices.strides()[axis] == 0) distinct[axis].stop = 1;
  }
  return materialize(slice(matrices, distinct), dtype, &device);
}

/// The dtype in which a device takes a product.
DType product_dtype(DType dtype, const Device& device) {
  if (dtype == widened(dtype)) return dtype;
  const auto* products = dynamic_cast<const plugin::HalfProducts*>(&device);
  return products != nullptr && products->multiplies(dtype) ? dtype : widened(dtype);
}

/// Where one b serves a batch whose rows are evenly spaced, one tall product goes through it once.
void stack_batch_as_rows(plugin::MatrixProduct& work) {
  for (int axis = work.batch.size() - 1; axis >= 0; --axis) {
    const std::int64_t size = work.batch[axis], stride = work.a.batch_strides[axis];
    const std::int64_t row_stride = work.m == 1 ? stride : work.a.row_stride;
    if (size == 1) continue;
    if (work.b.batch_strides[axis] != 0 || work.a.column_stride != 1 || row_stride < work.k ||
        stride != work.m * row_stride)
      return;
    work.a.row_stride = row_stride;
    work.m *= std::exchange(work.batch[axis], 1);
  }
}

/// Whether each item of a batch has so few rows that going through the one b again costs more than
/// a copy of a in which they are evenly spaced. A transposed batch of sequences is such a case.
bool gains_by_stacking(const plugin::MatrixProduct& work) {
  constexpr std::int64_t many = 64;
  return work.m < many && work.n >= many && element_count(work.batch) > 1 &&
         std::ranges::all_of(work.b.batch_strides, [](std::int64_t step) { return step == 0; });
}

/// Absent if the device declines.
// NOLINTNEXTLINE(misc-no-recursion): once, on a dense copy.
Tensor by_device(const Tensor& a, const Tensor& b, const Shape& batch, const Shape& shape,
                 DType dtype, Device& device) {
  const std::array operands{for_device(a, dtype, device), for_device(b, dtype, device)};
  plugin::MatrixProduct work{dtype,
                             batch,
                             rows_of(a),
                             columns_of(a),
                             columns_of(b),
                             layout_of(operands[0], batch),
                             layout_of(operands[1], batch)};
  stack_batch_as_rows(work);
  if (gains_by_stacking(work) && !is_dense(operands[0], dtype))
    return by_device(dense(operands[0], dtype), operands[1], batch, shape, dtype, device);
  return submit_call("matmul", work, Fallback::kernels, operands, {shape, dtype});
}

Tensor by_kernel(const Tensor& a, const Tensor& b, const Shape& batch, const Shape& shape,
                 DType dtype, Device& device) {
  SumOfProducts terms(a, b);
  const Strides left = batch_strides(a, batch);
  const Strides right = batch_strides(b, batch);
  for (int axis = 0; axis < batch.size(); ++axis)
    terms.keep_axis(batch[axis], left[axis], right[axis]);
  terms.keep_axis(a.shape(-2), a.strides()[a.ndim() - 2], 0);
  terms.keep_axis(b.shape(-1), 0, b.strides().back());
  terms.sum_axis(a.shape(-1), a.strides().back(), b.strides()[b.ndim() - 2]);
  return terms.result(matmul_formula, shape, dtype, device);
}

/// The product as a sum of outer products.
Tensor written_out(const Tensor& a, const Tensor& b) {
  Tensor total;
  for (std::int64_t i = 0; i < a.shape(-1); ++i) {
    const Tensor term = slice_axis(a, -1, {i, i + 1}) * slice_axis(b, -2, {i, i + 1});
    total = i == 0 ? term : total + term;
  }
  return total;
}

bool is_large_with_short_rows(const Tensor& matrices) {
  const int along = matrices.strides().back() == 1 ? -1 : -2;
  return matrices.size() >= min_large_matrix && matrices.strides()[matrices.ndim() + along] == 1 &&
         matrices.shape(along) <= max_fused_row;
}

bool is_column_major(const Tensor& matrices) {
  return matrices.strides()[matrices.ndim() - 2] == 1 && matrices.strides().back() > 1;
}

/// A batch of matrices as one, with the rows of each below those of the last.
Tensor stacked_rows(const Tensor& matrices) {
  return reshape(matrices, {element_count(matrices.shape(), first_axes(matrices.ndim() - 1)),
                            matrices.shape(-1)});
}

/// a' g, and if `summed` the sum of that over the batch, as one product.
Tensor adjoint_times(const Tensor& a, const Tensor& g, bool summed, bool column_major) {
  if (summed) return adjoint_times(stacked_rows(a), stacked_rows(g), false, column_major);
  // Conjugating an operand copies it, whereas that of the result fuses into its reader.
  const auto conjugated = [](const Tensor& x) {
    return is_column_major(x) ? matrix_transpose(conj(matrix_transpose(x))) : conj(x);
  };
  const bool of_result = is_complex(a.dtype()) && g.size() < a.size();
  const Tensor left = of_result ? a : conjugated(a), right = of_result ? conjugated(g) : g;
  const Tensor product = column_major ? matrix_transpose(matmul(matrix_transpose(right), left))
                                      : matmul(matrix_transpose(left), right);
  return of_result ? conjugated(product) : product;
}

/// For y = a b, the gradients are g b' and a' g. Each has the layout of its operand, so that
/// undoing the views that led to it needs no copy.
VjpRule matmul_vjp_rule(Inputs x, const Tensor& /*y*/, int i) {
  return [other = x[1 - i], i, shared = x[i].ndim() == 2 && x[1 - i].ndim() > 2,
          column_major = is_column_major(x[i])](const Tensor& g) {
    if (i == 1) return adjoint_times(other, g, shared, column_major);
    return matrix_transpose(
        adjoint_times(matrix_transpose(other), matrix_transpose(g), shared, !column_major));
  };
}

Tensor batched(const Batch& x) {
  // A shared matrix times a batch of vectors is one product of matrices.
  if (!x.varies[0] && x[0].ndim() == 2 && x[1].ndim() == 3 && x[1].shape(2) == 1)
    return expand_dims(matmul(squeeze(x[1], 2), matrix_transpose(x[0])), 2);
  if (!x.varies[1] && x[1].ndim() == 2 && x[0].ndim() == 3 && x[0].shape(1) == 1)
    return expand_dims(matmul(squeeze(x[0], 1), x[1]), 1);
  const int rank = std::max(x[0].ndim() - x.varies[0], x[1].ndim() - x.varies[1]);
  return matmul(x.aligned(0, rank), x.aligned(1, rank));
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) fail<ValueError>("matmul: {}: {} @ {}", problem, describe(a), describe(b));
  };
  const int a_rank = data_of(a).shape.size(), b_rank = data_of(b).shape.size();
  require(a_rank > 0 && b_rank > 0, "an operand has no axes");
  const Tensor row = a_rank == 1 ? expand_dims(a, 0) : Tensor();
  const Tensor column = b_rank == 1 ? expand_dims(b, 1) : Tensor();
  const Tensor &left = a_rank == 1 ? row : a, &right = b_rank == 1 ? column : b;
  const std::int64_t m = rows_of(left), k = columns_of(left), n = columns_of(right);
  require(k == rows_of(right), "inner sizes differ");
  Shape batch = batch_of(left);
  require(broadcast_into(batch, batch_of(right)), "batch sizes do not broadcast");
  Shape shape = batch;
  if (a_rank > 1) shape.push_back(m);
  if (b_rank > 1) shape.push_back(n);

  const DType dtype = result_type(a, b);
  Device* given = common_device("matmul", data_of(a).device, data_of(b).device);
  Device& device = given != nullptr ? *given : default_device();
  if (k == 0 || element_count(shape) == 0) return zeros(shape, dtype, device);
  if (is_transformed(a, b)) {
    return reshape(
        transform("matmul", {left, right},
                  {[](Inputs x) { return matmul(x[0], x[1]); }, batched, matmul_vjp_rule}),
        shape);
  }

  const Graph* graph = active_graph();
  const bool in_body = graph != nullptr && graph->is_body();
  // In a loop, an outer product is often a matrix's gradient, and fuses into its running total.
  const bool tiny = std::max({m, n, k}) <= max_written_out_side && std::min(m, n) > 1;
  if (graph != nullptr && is_inexact(dtype) && dtype == widened(dtype) &&
      (tiny || (in_body && k == 1)))
    return reshape(written_out(left, right), shape);
  const bool narrow = std::min(m, n) == 1 && std::min(std::max(m, n), k) <= max_fused_width;
  const bool fuses =
      (narrow && (graph != nullptr || k > max_plain_sum_length)) ||
      (in_body && element_count(shape) <= max_fused_product / k) ||
      (graph != nullptr && std::min(m, n) == 1 && is_large_with_short_rows(n == 1 ? left : right));
  if (is_inexact(dtype) && std::max(m, n) > 1 && !fuses) {
    Tensor product = by_device(left, right, batch, shape, product_dtype(dtype, device), device);
    if (product.has_value())
      return dtype == widened(dtype) ? std::move(product) : astype(product, dtype);
  }
  return by_kernel(left, right, batch, shape, dtype, device);
}

}  // namespace bk
