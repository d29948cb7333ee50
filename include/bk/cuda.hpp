#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bk/cuda_launch.hpp"
#include "bk/tensor.hpp"

namespace bk::plugin {
class RawFunction;
}

/// What only the cuda backend has. This header needs no CUDA toolkit.
namespace bk::cuda {

/// The kernels that `device` has queued so far. A call of NVIDIA's libraries counts as one.
BK_API std::int64_t launch_count(const Device& device);

/// Stands for a new tensor of this `shape` and `dtype`, which the kernel writes. It starts as
/// zeros.
struct Output {
  Shape shape;
  DType dtype;
};

/// What one parameter of a kernel receives.
class Argument {
 public:
  /// A pointer to the elements in row-major order, which the kernel must not change.
  Argument(Tensor input) : input_(std::move(input)) {}
  /// A pointer to the new tensor's elements in row-major order.
  Argument(const Output& output) : output_(output) {}
  /// The value, unconverted: an `int` parameter needs an `int`.
  template <Element T>
  Argument(T value) : bytes_(sizeof value) {
    std::memcpy(bytes_.data(), &value, sizeof value);
  }

 private:
  friend class RawKernel;

  Tensor input_;
  std::optional<Output> output_;
  std::vector<std::byte> bytes_;
};

/// A cheap handle to a kernel that the user wrote in CUDA C++. Any thread may launch it.
class BK_API RawKernel {
 public:
  /// `name` is a `__global__` function of `source`, such as "twice" or "twice<float>". If it does
  /// not compile, the ValueError holds the compiler's log.
  RawKernel(Device& device, const std::string& source, const std::string& name);

  /// Queues the kernel behind the device's other work, and gives a tensor for each `Output`. The
  /// number and sizes of the arguments are checked against the parameters, but not their types.
  std::vector<Tensor> launch(const LaunchOptions& options,
                             const std::vector<Argument>& arguments) const;

 private:
  Device* device_;
  std::shared_ptr<const plugin::RawFunction> function_;
};

}  // namespace bk::cuda
