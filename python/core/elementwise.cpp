// The ops on each element.

#include "calls.hpp"

namespace bk::python {
namespace {

template <class Function>
struct Described {
  const char* name;
  Function* function;
  const char* meaning;
};

const std::initializer_list<Described<Tensor(In)>> unary_ops{
    {"abs", abs, "The absolute value"},
    {"abs_squared", abs_squared, "The square of the absolute value"},
    {"acos", acos, "The inverse cosine"},
    {"acosh", acosh, "The inverse hyperbolic cosine"},
    {"angle", angle, "The phase in radians"},
    {"asin", asin, "The inverse sine"},
    {"asinh", asinh, "The inverse hyperbolic sine"},
    {"atan", atan, "The inverse tangent"},
    {"atanh", atanh, "The inverse hyperbolic tangent"},
    {"bitwise_invert", bitwise_invert, "The inverted bits"},
    {"ceil", ceil, "The ceiling"},
    {"conj", conj, "The complex conjugate"},
    {"cos", cos, "The cosine"},
    {"cosh", cosh, "The hyperbolic cosine"},
    {"erf", erf, "The error function"},
    {"erfc", erfc, "The complementary error function"},
    {"exp", exp, "The exponential"},
    {"expm1", expm1, "exp(x) - 1"},
    {"floor", floor, "The floor"},
    {"imag", imag, "The imaginary part"},
    {"isfinite", isfinite, "The finiteness"},
    {"isinf", isinf, "The test for infinity"},
    {"isnan", isnan, "The test for NaN"},
    {"lgamma", lgamma, "log(abs(gamma(x)))"},
    {"log", log, "The natural logarithm"},
    {"log10", log10, "The logarithm to base 10"},
    {"log1p", log1p, "log(1 + x)"},
    {"log2", log2, "The logarithm to base 2"},
    {"logical_not", logical_not, "The logical opposite"},
    {"negative", negative, "The negative"},
    {"positive", [](In x) { return x; }, "The unchanged value"},
    {"real", real, "The real part"},
    {"reciprocal", reciprocal, "The reciprocal"},
    {"round", round, "The nearest integer, with halves to even,"},
    {"sign", sign, "The sign"},
    {"signbit", signbit, "The sign bit"},
    {"sin", sin, "The sine"},
    {"sinh", sinh, "The hyperbolic sine"},
    {"sqrt", sqrt, "The square root"},
    {"square", square, "The square"},
    {"stop_gradient", stop_gradient, "The value, through which no gradient flows,"},
    {"tan", tan, "The tangent"},
    {"tanh", tanh, "The hyperbolic tangent"},
    {"trunc", trunc, "The integer part"},
};

const std::initializer_list<Described<Tensor(In, In)>> binary_ops{
    {"add", add, "x1 + x2"},
    {"atan2", atan2, "The angle of the point (x2, x1)"},
    {"bitwise_and", bitwise_and, "x1 & x2"},
    {"bitwise_left_shift", bitwise_left_shift, "x1 << x2"},
    {"bitwise_or", bitwise_or, "x1 | x2"},
    {"bitwise_right_shift", bitwise_right_shift, "x1 >> x2"},
    {"bitwise_xor", bitwise_xor, "x1 ^ x2"},
    {"copysign", copysign, "x1 with the sign of x2"},
    {"divide", divide, "x1 / x2"},
    {"equal", equal, "x1 == x2"},
    {"floor_divide", floor_divide, "x1 // x2"},
    {"greater", greater, "x1 > x2"},
    {"greater_equal", greater_equal, "x1 >= x2"},
    {"hypot", hypot, "sqrt(x1**2 + x2**2)"},
    {"less", less, "x1 < x2"},
    {"less_equal", less_equal, "x1 <= x2"},
    {"logaddexp", logaddexp, "log(exp(x1) + exp(x2))"},
    {"logical_and", logical_and, "x1 and x2"},
    {"logical_or", logical_or, "x1 or x2"},
    {"logical_xor", logical_xor, "x1 or x2, but not both"},
    {"maximum", maximum, "The greater, or NaN if either is"},
    {"minimum", minimum, "The lesser, or NaN if either is"},
    {"multiply", multiply, "x1 * x2"},
    {"not_equal", not_equal, "x1 != x2"},
    {"pow", pow, "x1 ** x2"},
    {"remainder", remainder, "x1 % x2"},
    {"subtract", subtract, "x1 - x2"},
};

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& op : unary_ops) {
    const std::string signature = std::string("def ") + op.name +
                                  "(x: bktensor.typing.TensorLike, /) -> bktensor._core.Tensor";
    module.def(op.name, quick(op.function), nb::sig(signature.c_str()),
               (op.meaning + std::string(" of each element.")).c_str());
  }
  for (const auto& op : binary_ops) {
    const std::string signature = std::string("def ") + op.name +
                                  "(x1: bktensor.typing.TensorLike, x2: "
                                  "bktensor.typing.TensorLike, /) -> bktensor._core.Tensor";
    module.def(
        op.name, quick(op.function), nb::sig(signature.c_str()),
        (op.meaning + std::string(", for each pair of elements after broadcasting.")).c_str());
  }
  module.def("clip", quick(clip), nb::arg(), optional_argument("min"), optional_argument("max"),
             "The elements limited to a range. None does not limit.");
  module.def("where", quick(where), "The second where the first is true, and else the third.");
  module.def(
      "astype",
      [](const Operand& x, DType dtype, bool copy, Place place) {
        const Tensor converted = quick(+[](In given, DType to, bool own) {
          return own && given.dtype() == to ? duplicate(given) : astype(given, to);
        })(x, dtype, copy);
        return place.object.is_none() ? converted : converted.to(device_of(place));
      },
      nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, optional_argument("device"),
      "The elements converted. Floats saturate to integers, and NaN gives 0.");
  module.def("_result_type", quick(result_type));
  module.def("_is_weak", detail::is_weak);
}

}  // namespace bk::python
