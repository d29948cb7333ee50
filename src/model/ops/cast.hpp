#pragma once

#include "src/model/ops/common.hpp"
#include "src/model/small_types.hpp"

namespace bk::detail::onnx {

/// `x` rounded to the node's `small_result`, which is a float, as its attributes say.
Tensor to_small_float(const Call& call, const Tensor& x);

}  // namespace bk::detail::onnx
