#pragma once

#include "bk/tensor.hpp"

/// What a binding for another language must know of tensors and transforms.
namespace bk::detail {

/// Whether `x` is a scalar of the language, or is computed from those alone, so that its dtype
/// yields in promotion.
BK_API bool is_weak(const Tensor& x);

/// Whether `x` is being differentiated, so that reading its values drops a gradient.
BK_API bool carries_gradient(const Tensor& x);

/// Whether `x` has its memory from `slice_assign`.
BK_API bool is_assigned_to(const Tensor& x);

/// Whether the two are copies of one handle.
BK_API bool is_same_handle(const Tensor& a, const Tensor& b);

/// Whether `x` has no values to read, as when it is traced or batched.
BK_API bool is_symbolic(const Tensor& x);

/// Whether this thread is within a function that `compile`, `grad` or `vmap` has called.
BK_API bool is_within_transform();

/// Has loops call `check` now and then, on whatever thread runs them. It stops one by throwing.
BK_API void set_interrupt_check(void (*check)());

}  // namespace bk::detail
