#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

Tensors three_tensors(Operands& make) {
  return {make.values(make.any_shape()), make.values(make.any_shape()),
          make.values(make.any_shape())};
}

/// The second has another rank and dtype.
template <DType other>
Tensors mixed_with(Operands& make) {
  return {make.values(make.cube()), make.values({make.cube()[1], 1}, other)};
}

/// The sum, made in the memory of a first operand that nothing else refers to.
Tensor add_in_place(const Tensors& x) {
  Tensor total = maximum(x[0], x[0]);
  return total += x[1];
}

/// `x` in each dtype that it converts to, and from there in one that holds them all.
Tensor through_every_dtype(const Tensor& x) {
  Tensors converted;
  for (const DType dtype : all_dtypes) {
    if (!is_complex(x.dtype()) || is_complex(dtype) || dtype == bool_)
      converted.push_back(astype(astype(x, dtype), complex128));
  }
  return stack(converted);
}

}  // namespace

Cases elementwise_cases() {
  using enum Accuracy;
  return {
      {"add", every_dtype, two_tensors, each, BK_ACTION(add(x[0], x[1]))},
      {"multiply", every_dtype, two_tensors, each, BK_ACTION(multiply(x[0], x[1]))},
      {"divide", every_dtype, two_tensors, each, BK_ACTION(divide(x[0], x[1]))},
      {"subtract", numbers, two_tensors, each, BK_ACTION(subtract(x[0], x[1]))},
      {"floor_divide", reals, two_tensors, each, BK_ACTION(floor_divide(x[0], x[1]))},
      {"remainder", reals, two_tensors, each, BK_ACTION(remainder(x[0], x[1]))},
      {"pow", reals, two_tensors, each, BK_ACTION(pow(x[0], x[1]))},
      {"hypot", reals, two_tensors, each, BK_ACTION(hypot(x[0], x[1]))},
      {"atan2", reals, two_tensors, each, BK_ACTION(atan2(x[0], x[1]))},
      {"logaddexp", reals, two_tensors, whole, BK_ACTION(logaddexp(x[0], x[1]))},
      {"nextafter", reals, two_tensors, exact, BK_ACTION(nextafter(x[0], x[1]))},
      {"copysign", reals, two_tensors, exact, BK_ACTION(copysign(x[0], x[1]))},
      {"maximum", reals, two_tensors, exact, BK_ACTION(maximum(x[0], x[1]))},
      {"minimum", reals, two_tensors, exact, BK_ACTION(minimum(x[0], x[1]))},
      {"less", reals, two_tensors, exact, BK_ACTION(less(x[0], x[1])), TransformChecks::vmap_only},
      {"less_equal", reals, two_tensors, exact, BK_ACTION(less_equal(x[0], x[1])),
       TransformChecks::vmap_only},
      {"greater", reals, two_tensors, exact, BK_ACTION(greater(x[0], x[1])),
       TransformChecks::vmap_only},
      {"greater_equal", reals, two_tensors, exact, BK_ACTION(greater_equal(x[0], x[1])),
       TransformChecks::vmap_only},
      {"complex", reals, two_tensors, exact, BK_ACTION(complex(x[0], x[1]))},
      {"equal", every_dtype, two_tensors, exact, BK_ACTION(equal(x[0], x[1])),
       TransformChecks::vmap_only},
      {"not_equal", every_dtype, two_tensors, exact, BK_ACTION(not_equal(x[0], x[1])),
       TransformChecks::vmap_only},
      {"logical_and", every_dtype, two_tensors, exact, BK_ACTION(logical_and(x[0], x[1])),
       TransformChecks::vmap_only},
      {"logical_or", every_dtype, two_tensors, exact, BK_ACTION(logical_or(x[0], x[1])),
       TransformChecks::vmap_only},
      {"logical_xor", every_dtype, two_tensors, exact, BK_ACTION(logical_xor(x[0], x[1])),
       TransformChecks::vmap_only},
      {"bitwise_and", bits, two_tensors, exact, BK_ACTION(bitwise_and(x[0], x[1]))},
      {"bitwise_or", bits, two_tensors, exact, BK_ACTION(bitwise_or(x[0], x[1]))},
      {"bitwise_xor", bits, two_tensors, exact, BK_ACTION(bitwise_xor(x[0], x[1]))},
      {"bitwise_left_shift", bits, two_tensors, exact, BK_ACTION(bitwise_left_shift(x[0], x[1]))},
      {"bitwise_right_shift", bits, two_tensors, exact, BK_ACTION(bitwise_right_shift(x[0], x[1]))},

      {"negative", numbers, one_tensor, exact, BK_ACTION(negative(x[0]))},
      {"sign", numbers, one_tensor, each, BK_ACTION(sign(x[0]))},
      {"round", every_dtype, one_tensor, exact, BK_ACTION(round(x[0]))},
      {"real", every_dtype, one_tensor, exact, BK_ACTION(real(x[0]))},
      {"imag", every_dtype, one_tensor, exact, BK_ACTION(imag(x[0]))},
      {"conj", every_dtype, one_tensor, exact, BK_ACTION(conj(x[0]))},
      {"isnan", every_dtype, one_tensor, exact, BK_ACTION(isnan(x[0])), TransformChecks::vmap_only},
      {"isinf", every_dtype, one_tensor, exact, BK_ACTION(isinf(x[0])), TransformChecks::vmap_only},
      {"isfinite", every_dtype, one_tensor, exact, BK_ACTION(isfinite(x[0])),
       TransformChecks::vmap_only},
      {"logical_not", every_dtype, one_tensor, exact, BK_ACTION(logical_not(x[0])),
       TransformChecks::vmap_only},
      {"stop_gradient", every_dtype, one_tensor, exact, BK_ACTION(stop_gradient(x[0])),
       TransformChecks::blocked},
      {"floor", reals, one_tensor, exact, BK_ACTION(floor(x[0]))},
      {"ceil", reals, one_tensor, exact, BK_ACTION(ceil(x[0]))},
      {"trunc", reals, one_tensor, exact, BK_ACTION(trunc(x[0]))},
      {"signbit", reals, one_tensor, exact, BK_ACTION(signbit(x[0])), TransformChecks::vmap_only},
      {"bitwise_invert", bits, one_tensor, exact, BK_ACTION(bitwise_invert(x[0]))},
      {"abs", every_dtype, one_tensor, each, BK_ACTION(abs(x[0]))},
      {"abs_squared", every_dtype, one_tensor, each, BK_ACTION(abs_squared(x[0]))},
      {"angle", every_dtype, one_tensor, each, BK_ACTION(angle(x[0]))},
      {"square", every_dtype, one_tensor, each, BK_ACTION(square(x[0]))},
      {"reciprocal", every_dtype, one_tensor, each, BK_ACTION(reciprocal(x[0]))},
      {"sqrt", every_dtype, one_tensor, each, BK_ACTION(sqrt(x[0]))},
      {"exp", every_dtype, one_tensor, each, BK_ACTION(exp(x[0]))},
      {"expm1", every_dtype, one_tensor, each, BK_ACTION(expm1(x[0]))},
      {"log", every_dtype, one_tensor, each, BK_ACTION(log(x[0]))},
      {"log1p", every_dtype, one_tensor, each, BK_ACTION(log1p(x[0]))},
      {"log2", every_dtype, one_tensor, each, BK_ACTION(log2(x[0]))},
      {"log10", every_dtype, one_tensor, each, BK_ACTION(log10(x[0]))},
      {"sin", every_dtype, one_tensor, each, BK_ACTION(sin(x[0]))},
      {"cos", every_dtype, one_tensor, each, BK_ACTION(cos(x[0]))},
      {"tan", every_dtype, one_tensor, each, BK_ACTION(tan(x[0]))},
      {"asin", every_dtype, one_tensor, each, BK_ACTION(asin(x[0]))},
      {"acos", every_dtype, one_tensor, each, BK_ACTION(acos(x[0]))},
      {"atan", every_dtype, one_tensor, each, BK_ACTION(atan(x[0]))},
      {"sinh", every_dtype, one_tensor, each, BK_ACTION(sinh(x[0]))},
      {"cosh", every_dtype, one_tensor, each, BK_ACTION(cosh(x[0]))},
      {"tanh", every_dtype, one_tensor, each, BK_ACTION(tanh(x[0]))},
      {"asinh", every_dtype, one_tensor, each, BK_ACTION(asinh(x[0]))},
      {"acosh", every_dtype, one_tensor, each, BK_ACTION(acosh(x[0]))},
      {"atanh", every_dtype, one_tensor, each, BK_ACTION(atanh(x[0]))},
      {"sigmoid", reals, one_tensor, each, BK_ACTION(sigmoid(x[0]))},
      {"erf", reals, one_tensor, each, BK_ACTION(erf(x[0]))},
      {"log_sigmoid", reals, one_tensor, each, BK_ACTION(log_sigmoid(x[0]))},
      {"log_ndtr", reals, one_tensor, whole, BK_ACTION(log_ndtr(x[0]))},
      {"erfc", reals, one_tensor, each, BK_ACTION(erfc(x[0]))},
      {"lgamma", reals, one_tensor, each, BK_ACTION(lgamma(x[0]))},

      {"add.mixed", every_dtype, mixed_with<int16>, each, BK_ACTION(x[0] + x[1])},
      {"add.in_place", reals, two_tensors, each, BK_ACTION(add_in_place(x))},
      {"multiply.scalar", every_dtype, one_tensor, each, BK_ACTION(x[0] * 3 * 0.25)},
      {"multiply.mixed", every_dtype, mixed_with<float32>, each, BK_ACTION(x[0] * x[1])},
      {"less.mixed", reals, mixed_with<int64>, exact, BK_ACTION(x[0] < x[1]),
       TransformChecks::vmap_only},
      {"pow.complex", complexes, two_tensors, whole, BK_ACTION(pow(x[0], x[1]))},
      {"astype", every_dtype, one_tensor, exact, BK_ACTION(through_every_dtype(x[0])),
       TransformChecks::vmap_only},
      {"clip", reals, three_tensors, exact, BK_ACTION(clip(x[0], x[1], x[2]))},
      {"where", every_dtype, three_tensors, exact, BK_ACTION(where(real(x[0]) > 0, x[1], x[2]))},

      {"bk_abs", every_dtype, one_tensor, each, BK_ACTION(b.bk_abs(x[0]))},
      {"bk_exp", every_dtype, one_tensor, each, BK_ACTION(b.bk_exp(x[0]))},
      {"bk_log", every_dtype, one_tensor, each, BK_ACTION(b.bk_log(x[0]))},
      {"bk_sin", every_dtype, one_tensor, each, BK_ACTION(b.bk_sin(x[0]))},
      {"bk_cos", every_dtype, one_tensor, each, BK_ACTION(b.bk_cos(x[0]))},
      {"bk_tanh", every_dtype, one_tensor, each, BK_ACTION(b.bk_tanh(x[0]))},
      {"bk_square", every_dtype, one_tensor, each, BK_ACTION(b.bk_square(x[0]))},
      {"bk_square_comp", every_dtype, one_tensor, each, BK_ACTION(b.bk_square_comp(x[0]))},
      {"bk_sqrt", every_dtype, one_tensor, each, BK_ACTION(b.bk_sqrt(x[0]))},
      {"bk_L1", every_dtype, one_tensor, each, BK_ACTION(b.bk_L1(x[0]))},
      {"bk_distcomp", every_dtype, one_tensor, each, BK_ACTION(b.bk_distcomp(x[0]))},
      {"bk_norm", every_dtype, one_tensor, each, BK_ACTION(b.bk_norm(x[0]))},
      {"bk_relu", every_dtype, one_tensor, exact, BK_ACTION(b.bk_relu(x[0]))},
      {"bk_real", every_dtype, one_tensor, exact, BK_ACTION(b.bk_real(x[0]))},
      {"bk_imag", every_dtype, one_tensor, exact, BK_ACTION(b.bk_imag(x[0]))},
      {"bk_conjugate", every_dtype, one_tensor, exact, BK_ACTION(b.bk_conjugate(x[0]))},
      {"bk_arctan2", reals, two_tensors, each, BK_ACTION(b.bk_arctan2(x[0], x[1]))},
      {"bk_maximum", reals, two_tensors, exact, BK_ACTION(b.bk_maximum(x[0], x[1]))},
      {"bk_complex", reals, two_tensors, exact, BK_ACTION(b.bk_complex(x[0], x[1]))},
      {"bk_threshold", reals, two_tensors, exact, BK_ACTION(b.bk_threshold(x[0], x[1]))},
      {"bk_threshold.less", reals, one_tensor, exact, BK_ACTION(b.bk_threshold(x[0], 1, false))},
      {"bk_clip_by_value", reals, one_tensor, exact, BK_ACTION(b.bk_clip_by_value(x[0], 0, 2))},
  };
}

}  // namespace bk::conformance
