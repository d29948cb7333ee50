#pragma once

#include "src/core/step.hpp"

/// The lowering of Steps to Kernel values and sinks, which eager execution and fusion share.
namespace bk::detail {

/// Up to this many points, work is not worth spreading over a device.
inline constexpr std::int64_t small_work = 16384;

/// Whether to reduce over inner axes, so that one worker loops for each result, rather than by a
/// `reduce` sink, whose terms the workers share. `length` is the terms of one result.
constexpr bool prefers_inner_reduction(std::int64_t results, std::int64_t length) {
  return results * length <= small_work || results >= 4096 || length <= 4 * results;
}

Number emit_load(KernelBuilder& builder, int access, Expr index);
Number emit_position(KernelBuilder& builder, int access);
/// A host scalar whose value is known.
Number emit_literal(KernelBuilder& builder, const TensorData& scalar);
/// A host scalar passed with each launch. A complex one takes the argument after `first` too.
Number emit_argument(KernelBuilder& builder, DType dtype, int first);

/// Emits the step's formula, given each operand in the dtype that it is stored in. A value to be
/// stored is narrowed to the result's dtype, and one to be reduced stays in its compute type.
Number emit_formula(const Step& step, Numbers operands);

/// Reduces `value`, the step's formula, over the inner `axes`. `position` is for argmin and argmax.
Number emit_inner_reduction(const Step& step, const Number& value, Expr position, AxisMask axes);

/// Sends the formula's value to `access`. A reduction over inner axes alone becomes a store.
void emit_sink(const Step& step, const Number& value, Expr index, int access, AxisMask domain);

/// Verifies a finished Kernel if BK_VERIFY_KERNELS is 1.
void verify_if_asked(const Kernel& kernel);

/// Hands a finished Kernel to a device, after `verify_if_asked`.
std::unique_ptr<plugin::Work> prepare_kernel(Device& device, const Kernel& kernel);

}  // namespace bk::detail
