#include <algorithm>

#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

Tensors factors(Operands& make) { return {make.factors(make.cube())}; }

/// [N, height, width, 2], of at least 4 by 9.
Tensors images_to_pool(Operands& make) {
  const Shape shape = make.cube();
  return {make.values({shape[0], std::min<std::int64_t>(shape[1], 12) + 3, shape[2] / 3 + 9, 2})};
}

PoolOptions uneven_pooling(bool count_padding = false) {
  return {.padding = {{1, 1}, {2, 0}},
          .strides = {2, 3},
          .dilation = {1, 2},
          .ceil_mode = true,
          .count_padding = count_padding};
}

/// About half of the elements along `axis`, and at least one.
TopKResult top_half(const Tensor& x, int axis, bool largest) {
  return top_k(x, (x.shape(axis) + 1) / 2, axis, {.largest = largest});
}

}  // namespace

Cases reduction_cases() {
  using enum Accuracy;
  constexpr DTypes summed = only(int16) | precisions | only(complex128);
  return {
      {"sum", every_dtype, one_tensor, whole, BK_ACTION(sum(x[0]))},
      {"sum.first", every_dtype, one_cube, whole, BK_ACTION(sum(x[0], 0))},
      {"sum.middle", every_dtype, one_cube, whole, BK_ACTION(sum(x[0], 1, {.keepdims = true}))},
      {"sum.last", every_dtype, one_cube, whole, BK_ACTION(sum(x[0], -1))},
      {"max", reals, one_tensor, exact, BK_ACTION(max(x[0]))},
      {"max.first", reals, one_cube, exact, BK_ACTION(max(x[0], 0))},
      {"max.middle", reals, one_cube, exact, BK_ACTION(max(x[0], 1, {.keepdims = true}))},
      {"max.last", reals, one_cube, exact, BK_ACTION(max(x[0], -1))},
      {"argmin", reals, one_tensor, exact, BK_ACTION(argmin(x[0])), TransformChecks::vmap_only},
      {"argmin.first", reals, one_cube, exact, BK_ACTION(argmin(x[0], 0)),
       TransformChecks::vmap_only},
      {"argmin.middle", reals, one_cube, exact, BK_ACTION(argmin(x[0], 1, {.keepdims = true})),
       TransformChecks::vmap_only},
      {"argmin.last", reals, one_cube, exact, BK_ACTION(argmin(x[0], -1)),
       TransformChecks::vmap_only},
      {"sum.ends", every_dtype, one_cube, whole, BK_ACTION(sum(x[0], {0, 2}))},
      {"sum.leading", every_dtype, one_cube, whole, BK_ACTION(sum(x[0], {0, 1}))},
      {"sum.dtype", bits, one_cube, exact, BK_ACTION(sum(x[0], 1, {.dtype = x[0].dtype()}))},
      {"min", reals, one_cube, exact, BK_ACTION(min(x[0], {0, 2}))},
      {"argmax", reals, one_cube, exact, BK_ACTION(argmax(x[0], 1)), TransformChecks::vmap_only},
      {"argmax.last", reals, one_cube, exact, BK_ACTION(argmax(x[0], -1)),
       TransformChecks::vmap_only},
      {"prod", every_dtype, factors, exact, BK_ACTION(prod(x[0], {0, 2}))},
      {"prod.middle", every_dtype, factors, exact, BK_ACTION(prod(x[0], 1))},
      {"mean", every_dtype, one_tensor, whole, BK_ACTION(mean(x[0]))},
      {"var", every_dtype, one_cube, whole, BK_ACTION(var(x[0], -1, {.ddof = 1}))},
      {"std", every_dtype, one_cube, whole, BK_ACTION(bk::std(x[0], {0, 1}, {.keepdims = true}))},
      {"nansum", summed, one_cube, whole, BK_ACTION(nansum(x[0], 1))},
      {"nanmean", summed, one_cube, whole, BK_ACTION(nanmean(x[0], 0))},
      {"nanvar", summed, one_cube, whole, BK_ACTION(nanvar(x[0], -1, {.ddof = 1}))},
      {"nanstd", summed, one_cube, whole, BK_ACTION(nanstd(x[0]))},
      {"nanmin", only(int16) | precisions, one_cube, exact, BK_ACTION(nanmin(x[0], 0))},
      {"nanmax", only(int16) | precisions, one_cube, exact, BK_ACTION(nanmax(x[0], {0, 2}))},
      {"any", every_dtype, one_cube, exact, BK_ACTION(any(x[0], 0)), TransformChecks::vmap_only},
      {"all", every_dtype, one_cube, exact, BK_ACTION(all(x[0], 0)), TransformChecks::vmap_only},
      {"logsumexp", reals, one_cube, whole, BK_ACTION(logsumexp(x[0], -1))},
      {"softmax", reals, one_cube, each, BK_ACTION(softmax(x[0]))},
      {"softmax.middle", reals, one_cube, each, BK_ACTION(softmax(x[0], 1))},
      {"log_softmax", reals, one_cube, whole, BK_ACTION(log_softmax(x[0]))},
      {"log_softmax.ends", reals, one_cube, whole, BK_ACTION(log_softmax(x[0], {0, 2}))},

      {"cumulative_sum", every_dtype, one_cube, whole, BK_ACTION(cumulative_sum(x[0]))},
      {"cumulative_sum.first", every_dtype, one_cube, whole, BK_ACTION(cumulative_sum(x[0], 0))},
      {"cumulative_prod", every_dtype, factors, exact, BK_ACTION(cumulative_prod(x[0], 1))},
      {"cumulative_min", reals, one_cube, exact, BK_ACTION(cumulative_min(x[0], 1))},
      {"cumulative_max", reals, one_cube, exact, BK_ACTION(cumulative_max(x[0]))},
      {"sort", reals, one_cube, exact, BK_ACTION(sort(x[0]))},
      {"sort.descending", reals, one_cube, exact, BK_ACTION(sort(x[0], 1, {.descending = true}))},
      {"argsort", reals, one_cube, exact, BK_ACTION(argsort(x[0])), TransformChecks::vmap_only},
      {"argsort.descending", reals, one_cube, exact,
       BK_ACTION(argsort(x[0], -1, {.descending = true})), TransformChecks::vmap_only},
      {"top_k", reals, one_cube, exact, BK_ACTION(top_half(x[0], -1, true).values)},
      {"top_k.indices", reals, one_cube, exact, BK_ACTION(top_half(x[0], -1, true).indices),
       TransformChecks::vmap_only},
      {"top_k.least", reals, one_cube, exact, BK_ACTION(top_half(x[0], 1, false).values)},

      {"max_pool", reals, images_to_pool, exact, BK_ACTION(max_pool(x[0], {2, 2}))},
      {"max_pool.uneven", reals, images_to_pool, exact,
       BK_ACTION(max_pool(x[0], {3, 2}, uneven_pooling()))},
      {"max_pool.wide", reals, images_to_pool, exact,
       BK_ACTION(max_pool(x[0], {1, 9}, {.strides = {1, 2}}))},
      {"average_pool", every_dtype, images_to_pool, whole, BK_ACTION(average_pool(x[0], {2, 2}))},
      {"average_pool.uneven", every_dtype, images_to_pool, whole,
       BK_ACTION(average_pool(x[0], {3, 2}, uneven_pooling()))},
      {"average_pool.count_padding", every_dtype, images_to_pool, whole,
       BK_ACTION(average_pool(x[0], {3, 2}, uneven_pooling(true)))},
      {"average_pool.wide", every_dtype, images_to_pool, whole,
       BK_ACTION(average_pool(x[0], {1, 9}, {.strides = {1, 2}}))},

      {"bk_reduce_sum", every_dtype, one_cube, whole, BK_ACTION(b.bk_reduce_sum(x[0], -2))},
      {"bk_reduce_mean", every_dtype, one_cube, whole, BK_ACTION(b.bk_reduce_mean(x[0], {0, -1}))},
      {"bk_reduce_min", reals, one_cube, exact, BK_ACTION(b.bk_reduce_min(x[0], 1))},
      {"bk_reduce_max", reals, one_tensor, exact, BK_ACTION(b.bk_reduce_max(x[0]))},
      {"bk_reduce_std", every_dtype, one_cube, whole, BK_ACTION(b.bk_reduce_std(x[0], -1))},
      {"bk_min", reals, one_tensor, exact, BK_ACTION(b.bk_min(x[0]))},
      {"bk_max", reals, one_tensor, exact, BK_ACTION(b.bk_max(x[0]))},
      {"bk_argmin", reals, one_tensor, exact, BK_ACTION(b.bk_argmin(x[0])),
       TransformChecks::vmap_only},
      {"bk_argmax", reals, one_tensor, exact, BK_ACTION(b.bk_argmax(x[0])),
       TransformChecks::vmap_only},
  };
}

}  // namespace bk::conformance
