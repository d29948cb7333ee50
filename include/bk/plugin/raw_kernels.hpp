#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "bk/cuda_launch.hpp"
#include "bk/export.hpp"

namespace bk::plugin {

/// A built CUDA kernel.
class BK_API RawFunction {
 public:
  virtual ~RawFunction();

  /// `arguments` holds the bytes of each. A pointer is one that the Device gave.
  virtual void launch(const cuda::LaunchOptions& options,
                      std::span<const std::span<const std::byte>> arguments) const = 0;
};

/// A Device that can run `cuda::RawKernel` derives from this too.
class BK_API RawKernels {
 public:
  virtual ~RawKernels();

  /// Compiles `source`, and finds its function `name`, as for the constructor of `cuda::RawKernel`.
  virtual std::unique_ptr<RawFunction> build(const std::string& source,
                                             const std::string& name) = 0;
};

}  // namespace bk::plugin
