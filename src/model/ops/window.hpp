#pragma once

#include "src/model/ops/common.hpp"

/// What convolution and pooling share.
namespace bk::detail::onnx {

/// How a kernel slides along one spatial axis.
struct Window {
  /// The span of the input that the kernel covers.
  int64_t reach() const { return (kernel - 1) * dilation + 1; }

  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  Padding padding;
};

/// From the attributes, for operand 0, which is [N, C, spatial...].
std::vector<Window> windows_of(const Call& call, const Integers& kernel);

/// x [N, C, spatial...] with the filters w [M, C / group, kernel...], as the attributes say.
Tensor convolve(const Call& call, const Tensor& x, const Tensor& w, const Tensor& bias);

}  // namespace bk::detail::onnx
