#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

/// A batch of matrices, and a matrix with this many columns.
template <int columns>
Tensors matrices(Operands& make) {
  return {make.values(make.cube()), make.values({make.cube()[2], columns})};
}

Tensors broadcast_batches(Operands& make) {
  const Shape shape = make.cube();
  return {make.values({2, 1, 3, shape[1]}), make.values(shape)};
}

Tensors matrices_and_vectors(Operands& make) {
  return {make.values(make.cube()), make.values({make.cube()[2]}), make.values({make.cube()[1]})};
}

/// The last two axes of the first are the first and the last of the second, in the other order.
Tensors crossed_axes(Operands& make) {
  const Shape shape = make.cube();
  return {make.values(shape), make.values({shape[2], 2, shape[1]})};
}

Tensors empty_inner_axis(Operands& make) {
  return {make.values({make.cube()[1], 0}), make.values({0, 3})};
}

/// The pattern is a constant of a compiled function, so it comes from the sizes. Places repeat,
/// they are in no order, and some rows have none.
SparseMatrix sparse_of(const Backend& b, const Tensor& values, std::int64_t rows,
                       std::int64_t columns) {
  std::vector<std::int64_t> places;
  for (std::int64_t i = 0; i < values.size(); ++i)
    places.insert(places.end(), {i * i % rows, i * 7 % 1009 % columns});
  return b.bk_SparseTensor(asarray(places, {values.size(), 2}, b), values, {rows, columns});
}

/// The values of a sparse matrix, and a batch of dense ones.
Tensors sparse_and_dense(Operands& make) {
  return {make.values({make.cube()[0] * make.cube()[1] * 3}), make.values(make.cube())};
}

/// The same, with a fixed dtype for the sparse values.
template <DType sparse>
Tensors fixed_sparse(Operands& make) {
  return {make.values({40}, sparse), make.values(make.cube())};
}

Tensor sparse_times(const Backend& b, const Tensors& x) {
  return b.bk_sparse_dense_matmul(sparse_of(b, x[0], 23, x[1].shape(1)), x[1]);
}

Tensor sparse_times_vector(const Backend& b, const Tensors& x) {
  return b.bk_sparse_dense_matmul(sparse_of(b, x[0], 23, x[0].size()), x[0]);
}

/// Signals or images with `in` channels, and a kernel of these sizes.
template <int in, int... kernel>
Tensors convolution(Operands& make) {
  const Shape shape = make.cube();
  Shape input{shape[0], shape[2] / 3 + 9, in};
  if (sizeof...(kernel) > 3) input.insert(1, std::min<std::int64_t>(shape[1], 12) + 3);
  if (sizeof...(kernel) > 4) input.insert(1, 3);
  return {make.values(input), make.values({kernel...})};
}

/// Complex signals, and a kernel in the trial's dtype.
Tensors complex_signals(Operands& make) {
  return {make.values({make.cube()[0], 21, 2}, complex64), make.values({3, 2, 3})};
}

/// Signals in the trial's dtype, and a complex kernel.
Tensors complex_kernel(Operands& make) {
  return {make.values({make.cube()[0], 21, 2}), make.values({3, 2, 3}, complex64)};
}

}  // namespace

Cases product_cases() {
  using enum Accuracy;
  return {
      {"matmul", every_dtype, matrices<19>, whole, BK_ACTION(matmul(x[0], x[1]))},
      {"matmul.narrow", every_dtype, matrices<2>, whole, BK_ACTION(matmul(x[0], x[1]))},
      {"matmul.batches", every_dtype, broadcast_batches, whole, BK_ACTION(matmul(x[0], x[1]))},
      {"matmul.matrix_vector", every_dtype, matrices_and_vectors, whole,
       BK_ACTION(matmul(x[0], x[1]))},
      {"matmul.vector_matrix", every_dtype, matrices_and_vectors, whole,
       BK_ACTION(matmul(x[2], x[0]))},
      {"matmul.vectors", every_dtype, matrices_and_vectors, whole, BK_ACTION(matmul(x[1], x[1]))},
      {"matmul.empty_inner", every_dtype, empty_inner_axis, whole, BK_ACTION(matmul(x[0], x[1]))},
      {"bk_matmul", every_dtype, matrices<4>, whole, BK_ACTION(b.bk_matmul(x[0], x[1]))},
      {"einsum", every_dtype, matrices<4>, whole, BK_ACTION(einsum("...ij,jk->k...i", x))},
      {"einsum.three", every_dtype, matrices_and_vectors, whole, BK_ACTION(einsum("bij,j,i", x))},
      {"einsum.trace", every_dtype, matrices<4>, whole,
       BK_ACTION(einsum("bii->b", {slice(x[0], {{}, {.stop = 2}, {.stop = 2}})}))},
      {"tensordot", every_dtype, matrices<4>, whole, BK_ACTION(tensordot(x[0], x[1], 1))},
      {"tensordot.listed", every_dtype, crossed_axes, whole,
       BK_ACTION(tensordot(x[0], x[1], {1, -1}, {2, 0}))},
      {"tensordot.outer", every_dtype, matrices_and_vectors, whole,
       BK_ACTION(tensordot(x[1], x[2], 0))},

      {"bk_SparseTensor", numbers, sparse_and_dense, whole,
       BK_ACTION(sparse_of(b, x[0], 5, 4).to_dense())},
      {"matrix_transpose.sparse", numbers, sparse_and_dense, whole,
       BK_ACTION(matrix_transpose(sparse_of(b, x[0], 6, 11)).to_dense())},
      {"add.sparse", numbers, sparse_and_dense, whole,
       BK_ACTION(
           add(sparse_of(b, x[0], 6, 11), matrix_transpose(sparse_of(b, x[0], 11, 6))).to_dense())},
      {"matmul.sparse", numbers, sparse_and_dense, whole,
       BK_ACTION(matmul(sparse_of(b, x[0], 6, 11), sparse_of(b, x[0], 11, 5)).to_dense())},
      {"bk_sparse_dense_matmul", numbers, sparse_and_dense, whole, BK_ACTION(sparse_times(b, x))},
      {"bk_sparse_dense_matmul.vector", numbers, sparse_and_dense, whole,
       BK_ACTION(sparse_times_vector(b, x))},
      {"bk_sparse_dense_matmul.dense_first", numbers, sparse_and_dense, whole,
       BK_ACTION(b.bk_sparse_dense_matmul(x[1], sparse_of(b, x[0], x[1].shape(2), 7)))},
      {"bk_sparse_dense_matmul.real_values", numbers, fixed_sparse<float32>, whole,
       BK_ACTION(sparse_times(b, x))},
      {"bk_sparse_dense_matmul.complex_values", numbers, fixed_sparse<complex64>, whole,
       BK_ACTION(sparse_times(b, x))},

      {"correlate", every_dtype, convolution<2, 4, 2, 15>, whole,
       BK_ACTION(correlate(x[0], x[1], {.padding = {{5, 2}}}))},
      {"correlate.strided", every_dtype, convolution<3, 2, 3, 3, 2>, whole,
       BK_ACTION(correlate(x[0], x[1], {{{1, 0}, {2, 3}}, Boundary::reflect, {2, 3}, {2, 2}}))},
      {"correlate.groups", every_dtype, convolution<6, 3, 2, 2, 6>, whole,
       BK_ACTION(correlate(
           x[0], x[1], {.padding = {{1, 1}, {0, 1}}, .boundary = Boundary::wrap, .groups = 3}))},
      {"correlate.depthwise", every_dtype, convolution<3, 3, 1, 3>, whole,
       BK_ACTION(
           correlate(x[0], x[1], {.padding = {{1, 1}}, .boundary = Boundary::edge, .groups = 3}))},
      {"correlate.many_channels", every_dtype, convolution<8, 2, 4, 70>, whole,
       BK_ACTION(correlate(x[0], x[1], {.strides = {2}, .dilation = {3}, .groups = 2}))},
      {"correlate.volume", every_dtype, convolution<2, 2, 3, 2, 2, 3>, whole,
       BK_ACTION(correlate(x[0], x[1], {.strides = {1, 2, 1}}))},
      {"correlate.complex_signals", every_dtype, complex_signals, whole,
       BK_ACTION(correlate(x[0], x[1]))},
      {"correlate.complex_kernel", every_dtype, complex_kernel, whole,
       BK_ACTION(correlate(x[0], x[1]))},
      {"conv2d", every_dtype, convolution<2, 4, 3, 2, 3>, whole, BK_ACTION(b.conv2d(x[0], x[1]))},
      {"conv2d.strided", every_dtype, convolution<1, 3, 2, 1, 33>, whole,
       BK_ACTION(b.conv2d(x[0], x[1], {1, 2, 3, 1}))},
      {"conv2d.valid", every_dtype, convolution<2, 2, 3, 2, 1>, whole,
       BK_ACTION(b.conv2d(x[0], x[1], {1, 1, 2, 1}, "VALID"))},
      {"conv1d", every_dtype, convolution<3, 4, 3, 2>, whole, BK_ACTION(b.conv1d(x[0], x[1]))},
      {"conv1d.valid", every_dtype, convolution<3, 5, 3, 2>, whole,
       BK_ACTION(b.conv1d(x[0], x[1], {1, 2, 1}, "VALID"))},
      {"bk_conv1d", every_dtype, convolution<3, 4, 3, 2>, whole,
       BK_ACTION(b.bk_conv1d(x[0], x[1]))},
  };
}

}  // namespace bk::conformance
