#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bk/bk.hpp"
#include "src/conformance/comparison.hpp"
#include "src/conformance/operands.hpp"

namespace bk::conformance {

/// Bit `d` stands for the dtype numbered `d`.
using DTypes = unsigned;

constexpr DTypes only(DType dtype) { return 1U << static_cast<unsigned>(dtype); }
constexpr DTypes span_of(DType first, DType last) { return 2 * only(last) - only(first); }

inline constexpr DTypes every_dtype = span_of(bool_, complex128);
inline constexpr DTypes numbers = span_of(int8, complex128);
inline constexpr DTypes reals = span_of(bool_, float64);
inline constexpr DTypes bits = span_of(bool_, uint64);
inline constexpr DTypes floats = span_of(float16, float64);
inline constexpr DTypes complexes = span_of(complex64, complex128);
inline constexpr DTypes precisions = span_of(float32, float64);

using Recipe = Tensors (*)(Operands& make);
using Action = std::function<Tensor(const Backend& b, const Tensors& x)>;

/// How a case is checked under the transforms.
enum class TransformChecks : std::uint8_t {
  both,
  blocked,     ///< Its gradient is zero, though its value varies.
  vmap_only,   ///< It rounds too coarsely for differences, or has no floating result.
  neither,     ///< It does not depend on its operands' values.
  eager_only,  ///< Its shape depends on them, so it is not compiled either.
};

/// One use of one op or method. The runner tries it in each dtype and each form of operands.
struct Case {
  std::string op() const { return name.substr(0, name.find('.')); }

  std::string name;  ///< The op, and after a dot what tells its cases apart.
  DTypes dtypes;
  Recipe operands;
  Accuracy accuracy;
  Action run;
  TransformChecks under = TransformChecks::both;
};

using Cases = std::vector<Case>;

/// An Action from an expression in the backend `b` and the operands `x`.
#define BK_ACTION(...)                                                                 \
  []([[maybe_unused]] const Backend& b, [[maybe_unused]] const Tensors& x) -> Tensor { \
    return __VA_ARGS__;                                                                \
  }

inline Tensors one_tensor(Operands& make) { return {make.values(make.any_shape())}; }
inline Tensors two_tensors(Operands& make) {
  return {make.values(make.any_shape()), make.values(make.any_shape())};
}
inline Tensors one_cube(Operands& make) { return {make.values(make.cube())}; }

Cases creation_cases();
Cases conversion_cases();
Cases elementwise_cases();
Cases reduction_cases();
Cases arrangement_cases();
Cases product_cases();
Cases fourier_cases();
Cases control_cases();
Cases linalg_cases();
Cases search_cases();

BK_API const Cases& all_cases();

/// The working precision under which a case runs for operands of `dtype`.
constexpr DType precision_for(DType dtype) {
  return itemsize(real_dtype(dtype)) == 8 ? float64 : float32;
}

}  // namespace bk::conformance
