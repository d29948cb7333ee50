// The elementwise methods and the reductions.

#include "bk/backend.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "ops/elementwise.hpp"

namespace bk {
namespace {

Tensor on_each_part(const Tensor& x, Tensor (*function)(const Tensor&)) {
  return is_complex(x.dtype()) ? complex(function(real(x)), function(imag(x))) : function(x);
}

/// Integers are converted first, since the lowest of each type has no absolute value in that type.
Tensor root_of_abs(const Tensor& x) {
  return detail::sqrt_with_finite_gradient(
      abs(is_integer(x.dtype()) ? astype(x, detail::inexact_dtype(x.dtype())) : x));
}
Tensor signed_root(const Tensor& x) { return copysign(root_of_abs(x), x); }
Tensor rectified(const Tensor& x) { return where(x < 0, false, x); }

}  // namespace

Tensor Backend::bk_abs(const Tensor& x) const { return abs(own("bk_abs", x)); }
Tensor Backend::bk_exp(const Tensor& x) const { return exp(own("bk_exp", x)); }
Tensor Backend::bk_log(const Tensor& x) const { return log(own("bk_log", x)); }
Tensor Backend::bk_sin(const Tensor& x) const { return sin(own("bk_sin", x)); }
Tensor Backend::bk_cos(const Tensor& x) const { return cos(own("bk_cos", x)); }
Tensor Backend::bk_tanh(const Tensor& x) const { return tanh(own("bk_tanh", x)); }
Tensor Backend::bk_square(const Tensor& x) const { return square(own("bk_square", x)); }
Tensor Backend::bk_real(const Tensor& x) const { return real(own("bk_real", x)); }
Tensor Backend::bk_imag(const Tensor& x) const { return imag(own("bk_imag", x)); }
Tensor Backend::bk_square_comp(const Tensor& x) const { return square(own("bk_square_comp", x)); }
Tensor Backend::bk_sqrt(const Tensor& x) const { return root_of_abs(own("bk_sqrt", x)); }
Tensor Backend::bk_conjugate(const Tensor& x) const { return conj(own("bk_conjugate", x)); }
Tensor Backend::bk_distcomp(const Tensor& x) const { return abs_squared(own("bk_distcomp", x)); }
Tensor Backend::bk_norm(const Tensor& x) const { return abs(own("bk_norm", x)); }
Tensor Backend::bk_L1(const Tensor& x) const { return on_each_part(own("bk_L1", x), signed_root); }
Tensor Backend::bk_relu(const Tensor& x) const {
  return on_each_part(own("bk_relu", x), rectified);
}

Tensor Backend::bk_arctan2(const Tensor& a, const Tensor& b) const {
  return atan2(own("bk_arctan2", a), own("bk_arctan2", b));
}

Tensor Backend::bk_maximum(const Tensor& a, const Tensor& b) const {
  return maximum(own("bk_maximum", a), own("bk_maximum", b));
}

Tensor Backend::bk_complex(const Tensor& re, const Tensor& im) const {
  return complex(own("bk_complex", re), own("bk_complex", im));
}

Tensor Backend::bk_threshold(const Tensor& x, const Tensor& threshold, bool greater) const {
  own("bk_threshold", x);
  own("bk_threshold", threshold);
  return where(greater ? x > threshold : x < threshold, x, false);
}

Tensor Backend::bk_clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high) const {
  return clip(own("bk_clip_by_value", x), low, high);
}

Tensor Backend::bk_reduce_sum(const Tensor& x, const Axes& axis) const {
  return sum(own("bk_reduce_sum", x), axis);
}

Tensor Backend::bk_reduce_mean(const Tensor& x, const Axes& axis) const {
  return mean(own("bk_reduce_mean", x), axis);
}

Tensor Backend::bk_reduce_min(const Tensor& x, const Axes& axis) const {
  return min(own("bk_reduce_min", x), axis);
}

Tensor Backend::bk_reduce_max(const Tensor& x, const Axes& axis) const {
  return max(own("bk_reduce_max", x), axis);
}

Tensor Backend::bk_reduce_std(const Tensor& x, const Axes& axis) const {
  const Tensor deviation = bk::std(own("bk_reduce_std", x), axis);
  return is_complex(x.dtype()) ? astype(deviation, x.dtype()) : deviation;
}

Tensor Backend::bk_min(const Tensor& x) const { return min(own("bk_min", x)); }
Tensor Backend::bk_max(const Tensor& x) const { return max(own("bk_max", x)); }
Tensor Backend::bk_argmin(const Tensor& x) const { return argmin(own("bk_argmin", x)); }
Tensor Backend::bk_argmax(const Tensor& x) const { return argmax(own("bk_argmax", x)); }

}  // namespace bk
