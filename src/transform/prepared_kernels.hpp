#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "bk/plugin/device.hpp"

namespace bk::detail {

/// Prepares the Kernels of one program, and equal ones only once. An unrolled loop repeats the same
/// few Kernels at every step, on other buffers.
class PreparedKernels {
 public:
  explicit PreparedKernels(Device& device) : device_(device) {}

  std::shared_ptr<const plugin::Work> work_for(const plugin::Kernel& kernel);

 private:
  Device& device_;
  std::unordered_map<std::string, std::shared_ptr<const plugin::Work>> known_;
};

}  // namespace bk::detail
