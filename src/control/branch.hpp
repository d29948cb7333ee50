#pragma once

#include "src/control/state_types.hpp"

namespace bk::detail {

/// One of two functions of `operands`, by a bool scalar. If that has a value, only its function is
/// called. Otherwise both are staged, and what they capture becomes further operands.
Tensors stage_branch(const Tensor& predicate, const Tensors& operands, const FlatFunction& if_true,
                     const FlatFunction& if_false, const Mismatch& mismatch = internal_mismatch());

}  // namespace bk::detail
