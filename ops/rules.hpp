#pragma once

#include <functional>
#include <span>

#include "src/core/stager.hpp"
#include "src/core/tape.hpp"

/// How a primitive op behaves under `grad` and `vmap`. Ops made of other ops need nothing here.
///
/// The gradient of a real loss L by a complex z is dL/d(re z) + i dL/d(im z), so the VJP of a
/// complex-linear map is its conjugate transpose.
namespace bk::detail {

/// The operands of an op under `vmap`. Those that vary have the batch as a further first axis.
struct Batch {
  const Tensor& operator[](int i) const { return operands[i]; }
  /// The operand with a batch axis, even if it does not vary.
  Tensor full(int i) const;
  /// The operand in a shape that broadcasts against a batch of tensors of `rank` axes.
  Tensor aligned(int i, int rank) const;
  /// `shape` with the batch axis.
  Shape of(Shape shape) const;

  Inputs operands;
  std::vector<bool> varies;
  std::int64_t size = 0;
  std::uint64_t level = 0;  ///< The id of the `vmap`'s Level.
};

struct Rules {
  /// The op itself. It captures by value, since a loop's body keeps it to apply again.
  std::function<Tensor(Inputs x)> run;
  /// The op on a whole batch. The result has the batch as its first axis.
  std::function<Tensor(const Batch& x)> batched;
  /// The VJP rule for operand `i`, given the result `y`. An empty one means zero.
  std::function<VjpRule(Inputs x, const Tensor& y, int i)> derivative = {};
  /// For an op that takes a slice of its one operand.
  std::optional<SliceStart> slice_start = {};
  /// For an op that reads a few elements of its one differentiable operand. It is given the
  /// operands, and stands beside `derivative`.
  std::function<AccumulateRule(Inputs x)> accumulate = {};
};

/// Whether an op on these operands must go through `transform`.
template <class... Operands>
bool is_transformed(const Operands&... operands) {
  return (data_of(operands).level | ...) != 0 ||
         ((data_of(operands).trace | ...) != 0 && Stager::active() != nullptr);
}

/// Handles the innermost transform among the operands: `vmap` runs the batching rule, and `grad`
/// runs the op and records its VJP rules. The rules call ops, which handle any outer transforms. A
/// Stager only records the op.
Tensor transform(std::string_view op, Inputs operands, const Rules& rules);
inline Tensor transform(std::string_view op, std::initializer_list<Tensor> operands,
                        const Rules& rules) {
  return transform(op, Inputs(operands), rules);
}

/// The `derivative` of an op whose VJP rule needs no values.
inline auto linear(VjpRule vjp_rule) {
  return [vjp_rule = std::move(vjp_rule)](Inputs, const Tensor&, int) { return vjp_rule; };
}

inline Tensor unchanged(const Tensor& gradient) { return gradient; }

/// Zeros on the device of `x`, in its dtype.
Tensor zeros_beside(const Tensor& x, const Shape& shape);

/// `gradient` summed over the axes that were broadcast, and with the dtype and device that `type`
/// has.
Tensor cast_to_operand(const Tensor& gradient, const TensorType& type);

Tensor zeros_of(const TensorType& type);

constexpr bool is_differentiable(DType dtype) { return is_inexact(dtype); }

}  // namespace bk::detail
