// Searching, selecting and order statistics, and some small ops beside them.

#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

Tensors vector_and_tensor(Operands& make) {
  return {make.values({make.cube()[1]}), make.values(make.any_shape())};
}

/// The heights of points, and where to interpolate them.
Tensors heights_and_places(Operands& make) {
  const Tensor heights = make.values({make.cube()[1]});
  return {where(isfinite(heights), heights, 1),
          make.values(make.any_shape(), real_dtype(make.dtype()))};
}

Tensor interpolated(const Backend& b, const Tensors& x) {
  const Tensor knots = square(linspace(0, 1.5, x[0].size(), x[1].dtype(), b));
  return interp(x[1], knots, x[0], {.left = -2});
}

Tensor positive_rows(const Tensor& x) { return real(slice_axis(x, -1, {0, 1})) > 1; }

Tensor unique_places(const Tensor& x) {
  const auto [values, indices, inverse_indices, counts] = unique(x);
  return concat({indices, flatten(inverse_indices), counts});
}

Tensor assigned_twice(Tensor x) {
  slice_assign(x, {{}, {0, 1}}, slice_axis(x, 1, {-1}));
  slice_assign(x, {{}, {}, {.step = 2}}, true);
  return x;
}

}  // namespace

Cases search_cases() {
  using enum Accuracy;
  using enum TransformChecks;
  return {
      {"searchsorted", reals, vector_and_tensor, exact, BK_ACTION(searchsorted(sort(x[0]), x[1])),
       vmap_only},
      {"searchsorted.right", only(int16) | precisions, vector_and_tensor, exact,
       BK_ACTION(searchsorted(x[0], x[1], {.right = true, .sorter = argsort(x[0])})), vmap_only},
      {"interp", precisions | complexes, heights_and_places, whole, BK_ACTION(interpolated(b, x))},
      {"nonzero", every_dtype, one_cube, exact, BK_ACTION(stack(nonzero(x[0]))), eager_only},
      {"masked_select", every_dtype, one_cube, exact,
       BK_ACTION(masked_select(x[0], squeeze(positive_rows(x[0]), -1))), eager_only},
      {"masked_update", every_dtype, one_cube, exact,
       BK_ACTION(masked_update(x[0], real(x[0]) > 1, false)), eager_only},
      {"unique", every_dtype, one_tensor, exact, BK_ACTION(unique(x[0]).values), eager_only},
      {"unique.places", reals, one_tensor, exact, BK_ACTION(unique_places(x[0])), eager_only},
      {"median", only(int16) | floats, one_cube, whole, BK_ACTION(median(x[0], {1, 2}))},
      {"quantile", only(int16) | precisions, one_cube, whole,
       BK_ACTION(quantile(x[0], asarray({0.0, 0.3, 0.9}, b), -1))},
      {"partition", reals, one_cube, exact, BK_ACTION(slice_axis(partition(x[0], -1), -1, {-1}))},
      {"argpartition", reals, one_cube, exact,
       BK_ACTION(take_along_axis(x[0], slice_axis(argpartition(x[0], 0), -1, {0, 1})))},
      {"isclose", every_dtype, two_tensors, exact,
       BK_ACTION(isclose(x[0], x[1], {0.25, 0.5, true})), vmap_only},
      {"allclose", every_dtype, one_tensor, exact, BK_ACTION(allclose(x[0], x[0])), vmap_only},
      {"sliding_window", every_dtype, one_cube, exact,
       BK_ACTION(sliding_window(x[0], (x[0].shape(1) + 1) / 2, 1, {.step = 2}))},
      {"diag", every_dtype, vector_and_tensor, exact, BK_ACTION(diag(x[0], -2))},
      {"slice_assign", every_dtype, one_cube, exact, BK_ACTION(assigned_twice(x[0]))},
      {"outer", every_dtype, vector_and_tensor, each, BK_ACTION(outer(x[0], flip(x[0])))},
      {"vecdot", numbers, one_cube, whole, BK_ACTION(vecdot(x[0], flip(x[0]), 1))},
  };
}

}  // namespace bk::conformance
