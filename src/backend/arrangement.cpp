// The methods for shape and indexing.

#include "bk/backend.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"
#include "src/core/layout.hpp"

namespace bk {

Tensor Backend::bk_reshape(const Tensor& x, const Shape& shape) const {
  return reshape(own("bk_reshape", x), shape);
}

Tensor Backend::bk_flatten(const Tensor& x) const { return flatten(own("bk_flatten", x)); }

Tensor Backend::bk_flattenR(const Tensor& x) const {
  return is_complex(own("bk_flattenR", x).dtype()) ? concat({flatten(real(x)), flatten(imag(x))})
                                                   : flatten(x);
}

Tensor Backend::bk_expand_dims(const Tensor& x, int axis) const {
  return expand_dims(own("bk_expand_dims", x), axis);
}

Tensor Backend::bk_transpose(const Tensor& x, const Axes& axes) const {
  return permute_dims(own("bk_transpose", x), axes);
}

Tensor Backend::bk_concat(const std::vector<Tensor>& list, int axis) const {
  return concat(own("bk_concat", list), axis);
}

Tensor Backend::bk_stack(const std::vector<Tensor>& list, int axis) const {
  return stack(own("bk_stack", list), axis);
}

Tensor Backend::bk_repeat(const Tensor& x, std::int64_t n, int axis) const {
  return repeat(own("bk_repeat", x), n, axis);
}

Tensor Backend::bk_repeat(const Tensor& x, const std::vector<std::int64_t>& n, int axis) const {
  return repeat(own("bk_repeat", x), n, axis);
}

Tensor Backend::bk_roll(const Tensor& x, std::int64_t n, int axis) const {
  return roll(own("bk_roll", x), n, axis);
}

Tensor Backend::bk_tile(const Tensor& x, std::int64_t n, int axis) const {
  Shape repetitions = Shape::filled(x.ndim(), 1);
  repetitions[detail::normalize_axis("bk_tile", axis, x.ndim())] = n;
  return bk_tile(x, repetitions);
}

Tensor Backend::bk_tile(const Tensor& x, const Shape& n) const {
  return tile(own("bk_tile", x), n);
}

Tensor Backend::bk_reverse(const Tensor& x, const Axes& axis) const {
  return flip(own("bk_reverse", x), axis);
}

Tensor Backend::bk_gather(const Tensor& x, const Tensor& indices, int axis) const {
  return take(own("bk_gather", x), own("bk_gather", indices), axis);
}

Tensor Backend::bk_gather(const Tensor& x, std::initializer_list<std::int64_t> indices,
                          int axis) const {
  return take(own("bk_gather", x), indices, axis);
}

Tensor Backend::bk_resize_image(const Tensor& x, const Shape& shape) const {
  if (own("bk_resize_image", x).ndim() != 4 || shape.size() != 2) {
    detail::fail<ValueError>(
        "bk_resize_image: an [N, H, W, C] tensor and a height and width are needed, not {} and {}",
        describe(x), to_string(shape));
  }
  Tensor image = detail::is_inexact(x.dtype()) ? x : bk_cast(x);
  // An axis that shrinks goes first, so that nothing between is larger than the image and the
  // result.
  const int first = shape[0] <= x.shape(1) ? 1 : 2;
  for (const int axis : {first, 3 - first}) image = resize_linear(image, shape[axis - 1], axis);
  return image;
}

}  // namespace bk
