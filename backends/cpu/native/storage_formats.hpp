#pragma once

#include "ir_builder.hpp"

/// Converts between how elements are held in memory and the types in which they are computed.
namespace bk::cpu::native {

Val computed(const Val& stored, DType dtype);
/// Wraps an integer, and rounds a float to the nearest.
Val stored(const Val& x, DType dtype);

}  // namespace bk::cpu::native
