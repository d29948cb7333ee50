#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

Tensors two_cubes(Operands& make) { return {make.values(make.cube()), make.values(make.cube())}; }

/// A cube, indices into its middle axis, and updates for what they pick.
Tensors indexed_cube(Operands& make) {
  const Shape shape = make.cube();
  return {make.values(shape), make.indices({2, 4}, -shape[1], shape[1]),
          make.values({shape[0], 2, 4, shape[2]})};
}

/// A vector, many indices into it, and as many updates.
Tensors indexed_vector(Operands& make) {
  constexpr std::int64_t size = 37;
  return {make.values({size}), make.indices(make.any_shape(), -size, size),
          make.values(make.any_shape())};
}

Tensors cube_and_positions(Operands& make) {
  const Shape shape = make.cube();
  return {make.values(shape), make.indices({1, shape[1], 6}, -shape[2], shape[2])};
}

Tensors images(Operands& make) {
  const Shape shape = make.cube();
  return {make.values({shape[0], shape[1], shape[2], 2})};
}

Tensors three_vectors(Operands& make) {
  const Shape shape = make.cube();
  return {make.values({shape[0]}), make.values({shape[1]}), make.values({shape[2]})};
}

/// 0, 1, 2, 0, ... for each position along the middle axis.
std::vector<std::int64_t> counts_for(const Tensor& x) {
  std::vector<std::int64_t> counts;
  for (std::int64_t i = 0; i < x.shape(1); ++i) counts.push_back(i % 3);
  return counts;
}

Tensor padded(const Tensor& x, Boundary boundary) {
  return pad(x, {{0, 0}, {7, 1}, {2, 3}}, boundary);
}

}  // namespace

Cases arrangement_cases() {
  using enum Accuracy;
  return {
      // A view is passed through `contiguous`, so that the backend has to read it.
      {"contiguous", every_dtype, one_tensor, exact, BK_ACTION(contiguous(x[0]))},
      {"reshape", every_dtype, one_cube, exact, BK_ACTION(reshape(x[0], {x[0].shape(2), -1}))},
      {"flatten", every_dtype, one_tensor, exact, BK_ACTION(flatten(x[0]))},
      {"permute_dims", every_dtype, one_cube, exact,
       BK_ACTION(contiguous(permute_dims(x[0], {2, 0, 1})))},
      {"matrix_transpose", every_dtype, one_cube, exact,
       BK_ACTION(contiguous(matrix_transpose(x[0])))},
      {"moveaxis", every_dtype, one_cube, exact, BK_ACTION(contiguous(moveaxis(x[0], 0, -1)))},
      {"expand_dims", every_dtype, one_tensor, exact, BK_ACTION(expand_dims(x[0], -1))},
      {"squeeze", every_dtype, one_cube, exact,
       BK_ACTION(squeeze(slice_axis(x[0], 1, {.start = -1}), 1))},
      {"broadcast_to", every_dtype, one_cube, exact,
       BK_ACTION(contiguous(broadcast_to(x[0], {2, x[0].shape(0), x[0].shape(1), x[0].shape(2)})))},
      {"flip", every_dtype, one_tensor, exact, BK_ACTION(contiguous(flip(x[0])))},
      {"slice", every_dtype, one_cube, exact,
       BK_ACTION(contiguous(slice(x[0], {{}, {1, 100, 2}, {-2, {}, -3}})))},
      {"slice_axis", every_dtype, one_cube, exact,
       BK_ACTION(contiguous(slice_axis(x[0], -1, {.stop = -1})))},
      {"diagonal", every_dtype, one_cube, exact, BK_ACTION(contiguous(diagonal(x[0])))},

      {"concat", every_dtype, two_cubes, exact,
       BK_ACTION(concat({x[0], slice_axis(x[1], 1, {.start = 2}), x[1]}, 1))},
      {"stack", every_dtype, two_tensors, exact, BK_ACTION(stack(x, -1))},
      {"roll", every_dtype, one_cube, exact, BK_ACTION(roll(x[0], -11, 2))},
      {"tile", every_dtype, one_tensor, exact, BK_ACTION(tile(x[0], {2, 1, 1, 2}))},
      {"repeat", every_dtype, one_cube, exact, BK_ACTION(repeat(x[0], 2, -1))},
      {"repeat.counts", every_dtype, one_cube, exact, BK_ACTION(repeat(x[0], counts_for(x[0]), 1))},
      {"slice_update", every_dtype, two_cubes, exact,
       BK_ACTION(slice_update(x[0], {{}, {.step = -2}}, slice(x[1], {{}, {.step = 2}})))},
      {"tril", every_dtype, one_cube, exact, BK_ACTION(tril(x[0]))},
      {"tril.below", every_dtype, one_cube, exact, BK_ACTION(tril(x[0], -1))},
      {"triu", every_dtype, one_cube, exact, BK_ACTION(triu(x[0], 2))},
      {"meshgrid", every_dtype, three_vectors, exact, BK_ACTION(stack(meshgrid(x)))},
      {"meshgrid.ij", every_dtype, three_vectors, exact,
       BK_ACTION(stack(meshgrid(x, GridIndexing::ij)))},
      {"diff", numbers, one_cube, whole, BK_ACTION(diff(x[0]))},
      {"diff.ends", numbers, two_cubes, whole,
       BK_ACTION(
           diff(x[0], 1, {.n = 2, .prepend = x[1], .append = slice_axis(x[1], 1, {.stop = 1})}))},
      {"pad.zero", every_dtype, one_cube, exact, BK_ACTION(padded(x[0], Boundary::zero))},
      {"pad.edge", every_dtype, one_cube, exact, BK_ACTION(padded(x[0], Boundary::edge))},
      {"pad.reflect", every_dtype, one_cube, exact, BK_ACTION(padded(x[0], Boundary::reflect))},
      {"pad.symmetric", every_dtype, one_cube, exact, BK_ACTION(padded(x[0], Boundary::symmetric))},
      {"pad.wrap", every_dtype, one_cube, exact, BK_ACTION(padded(x[0], Boundary::wrap))},
      {"pad.value", every_dtype, one_cube, exact,
       BK_ACTION(pad(x[0], {{1, 0}, {0, 2}, {1, 1}}, 5))},

      {"take", every_dtype, indexed_cube, exact, BK_ACTION(take(x[0], x[1], 1))},
      {"take.vector", every_dtype, indexed_vector, exact, BK_ACTION(take(x[0], x[1]))},
      {"take_along_axis", every_dtype, cube_and_positions, exact,
       BK_ACTION(take_along_axis(x[0], x[1]))},
      {"scatter", every_dtype, indexed_cube, exact, BK_ACTION(scatter(x[0], x[1], x[2], 1))},
      {"scatter.vector", every_dtype, indexed_vector, exact, BK_ACTION(scatter(x[0], x[1], x[2]))},
      {"scatter_add", numbers, indexed_cube, whole, BK_ACTION(scatter_add(x[0], x[1], x[2], 1))},
      {"scatter_add.vector", numbers, indexed_vector, whole,
       BK_ACTION(scatter_add(zeros_like(x[0]), x[1], x[2]))},
      {"resize_linear", every_dtype, one_cube, whole, BK_ACTION(resize_linear(x[0], 13))},

      {"bk_reshape", every_dtype, one_tensor, exact, BK_ACTION(b.bk_reshape(x[0], {1, -1}))},
      {"bk_flatten", every_dtype, one_tensor, exact, BK_ACTION(b.bk_flatten(x[0]))},
      {"bk_flattenR", every_dtype, one_tensor, exact, BK_ACTION(b.bk_flattenR(x[0]))},
      {"bk_expand_dims", every_dtype, one_tensor, exact, BK_ACTION(b.bk_expand_dims(x[0]))},
      {"bk_transpose", every_dtype, one_cube, exact, BK_ACTION(b.bk_transpose(x[0], {1, -1, 0}))},
      {"bk_concat", every_dtype, two_cubes, exact, BK_ACTION(b.bk_concat(x))},
      {"bk_stack", every_dtype, two_tensors, exact, BK_ACTION(b.bk_stack(x))},
      {"bk_repeat", every_dtype, one_cube, exact, BK_ACTION(b.bk_repeat(x[0], 2))},
      {"bk_repeat.counts", every_dtype, one_cube, exact,
       BK_ACTION(b.bk_repeat(x[0], counts_for(x[0]), 1))},
      {"bk_roll", every_dtype, one_cube, exact, BK_ACTION(b.bk_roll(x[0], 1))},
      {"bk_tile", every_dtype, one_cube, exact, BK_ACTION(b.bk_tile(x[0], 2, 1))},
      {"bk_tile.list", every_dtype, one_cube, exact, BK_ACTION(b.bk_tile(x[0], {2}))},
      {"bk_reverse", every_dtype, one_cube, exact, BK_ACTION(b.bk_reverse(x[0]))},
      {"bk_gather", every_dtype, indexed_cube, exact, BK_ACTION(b.bk_gather(x[0], x[1], -2))},
      {"bk_resize_image", every_dtype, images, whole, BK_ACTION(b.bk_resize_image(x[0], {8, 4}))},
  };
}

}  // namespace bk::conformance
