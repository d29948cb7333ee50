#pragma once

#include <memory>

#include "src/core/registry.hpp"
#include "src/core/step.hpp"

namespace bk::detail {

/// Work of the host's device, done on copies of one operand and of the result.
std::unique_ptr<plugin::Work> through_host(Device& device, std::unique_ptr<plugin::Work> work,
                                           std::size_t operand_bytes, std::size_t result_bytes);

/// The result of work on one row-major operand, done through the host if its device declines it.
template <class Description>
Tensor call_on(const Formula& name,
               std::unique_ptr<plugin::Work> (Device::*prepare)(const Description&),
               const Description& description, const Tensor& x, const Shape& shape, DType dtype,
               const Shape& options) {
  Device& device = x.device();
  std::unique_ptr<plugin::Work> work = (device.*prepare)(description);
  if (!work) {
    work = through_host(device, (host_device().*prepare)(description),
                        static_cast<std::size_t>(x.size()) * itemsize(x.dtype()),
                        static_cast<std::size_t>(element_count(shape)) * itemsize(dtype));
  }
  return submit_call(name, std::move(work), {x}, shape, dtype, options);
}

}  // namespace bk::detail
