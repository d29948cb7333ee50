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
  Device& device() const { return device_; }

 private:
  Device& device_;
  std::unordered_map<std::string, std::shared_ptr<const plugin::Work>> known_;
};

/// `work` made for these buffers, of which those that are not null are constants, if it can be.
std::shared_ptr<const plugin::Work> specialized(std::shared_ptr<const plugin::Work> work,
                                                std::span<void* const> constants,
                                                std::span<const std::int64_t> sizes);

}  // namespace bk::detail
