#pragma once

#include "src/model/ops/common.hpp"

/// What gathers and scatters share.
namespace bk::detail::onnx {

/// The row-major places in operand 0 that the elements of operand 1 name along the axis.
Tensor places_of_elements(const Call& call);

/// Operand 0 with the axes that operand 1 addresses merged into one, and the places along that.
std::pair<Tensor, Tensor> places_of_slices(const Call& call, int64_t batch_axes);

}  // namespace bk::detail::onnx
