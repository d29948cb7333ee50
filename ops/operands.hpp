#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "src/core/registry.hpp"
#include "src/core/step.hpp"

/// Checks and rules for operands that several families of ops share.
namespace bk::detail {

/// `result_type` of any number of operands.
DType common_dtype(std::span<const Tensor* const> operands);

/// The floating dtype that NumPy's elementary functions give for `dtype`.
DType inexact_dtype(DType dtype);

/// The dtype of sums and products of `x`, unless one is `chosen`.
DType sum_dtype(std::string_view op, const Tensor& x, std::optional<DType> chosen);

/// float32 for the 16-bit floats, in which intermediate results would lose too much.
constexpr DType widened(DType dtype) {
  return dtype == float16 || dtype == bfloat16 ? float32 : dtype;
}

/// The dtype in which devices scan and sort a real `dtype`.
constexpr DType ordered_dtype(DType dtype) {
  return dtype == bool_ ? int64 : plugin::compute_type(dtype);
}

/// Whether an integer dtype can hold the value of a host scalar.
bool fits(const TensorData& integer, DType dtype);

/// Refuses to convert `x` to `dtype` if that drops an imaginary part or wraps a C++ integer.
void check_conversion(std::string_view op, const Tensor& x, DType dtype);

void require_real(std::string_view op, const Tensor& x);
void require_broadcast(std::string_view op, const Tensor& x, const Shape& shape);

/// `shape` with its -1, if any, filled in so that it holds `count` elements.
Shape resolve_shape(std::string_view op, const Shape& shape, std::int64_t count);

/// `x` in `dtype`, in row-major memory of its own. A host scalar goes to `device`.
Tensor materialize(const Tensor& x, DType dtype, Device* device = nullptr);

/// `x` in `dtype` and row-major memory on a device, copied only if need be.
Tensor dense(const Tensor& x, DType dtype, Device* device = nullptr);
/// Whether it needs no such copy.
bool is_dense(const Tensor& x, DType dtype);

/// `values`, copied if they are a small traced view of `x`. Updating `x` with them can then be done
/// in place.
Tensor apart_from(const Tensor& x, const Tensor& values);

/// The operand `other` of an elementwise op on `x`. In a trace, one constant on their device, as a
/// model's weights give, becomes a host scalar, so that a formula can be simplified for its value.
Tensor as_literal_beside(const Tensor& x, const Tensor& other);

/// A tensor on `device` whose elements `fill` writes on the host.
template <Element T, class Fill>
Tensor host_table(const Shape& shape, Device& device, Fill fill) {
  const Tensor table =
      allocate_tensor(shape, dtype_of<T>, device.info().host_memory ? device : host_device());
  fill(reinterpret_cast<T*>(data_of(table).memory));
  return table.to(device);
}

}  // namespace bk::detail
