// Moving values to the host and between devices.

#include "bk/ops/creation.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/registry.hpp"

namespace bk {

using namespace detail;

namespace {

void copy_out(const Tensor& x, DType dtype, void* destination) {
  if (x.size() == 0) return;
  const TracePause pause;
  const Tensor source = dense(x, dtype, data_of(x).device == nullptr ? &host_device() : nullptr);
  source.device().copy_to_host(destination, data_of(source).first(),
                               static_cast<std::size_t>(x.size()) * itemsize(dtype));
  throw_deferred_error(source.device());
}

}  // namespace

std::size_t Tensor::host_count(const char* call, DType dtype) const {
  readable(call, *this);
  check_conversion(call, *this, dtype);
  const auto count = static_cast<std::size_t>(size());
  if (count * itemsize(dtype) > host_device().info().memory_bytes) {
    fail<MemoryError>("{}: {} is larger than the host's memory", call, describe(*this));
  }
  return count;
}

void Tensor::read(const char* call, DType dtype, void* destination, std::size_t count) const {
  if (host_count(call, dtype) != count)
    fail<ValueError>("{}: {} has {} elements, not {}", call, describe(*this), size(), count);
  copy_out(readable(call, *this), dtype, destination);
}

void Tensor::copy_bytes_to(std::span<std::byte> destination) const {
  const std::size_t bytes = host_count("copy_bytes_to", dtype()) * itemsize(dtype());
  if (bytes != destination.size())
    fail<ValueError>("copy_bytes_to: {} has {} bytes, not {}", describe(*this), bytes,
                     destination.size());
  copy_out(readable("copy_bytes_to", *this), dtype(), destination.data());
}

Tensor Tensor::to(Device& device) const {
  Device* from = data_of(*this).device;
  if (from == &device) return *this;
  if (from == nullptr) return materialize(*this, dtype(), &device);
  if (is_transformed(*this)) {
    return transform("to", {*this},
                     {.run = [&device](Inputs x) { return x[0].to(device); },
                      .batched = [&](const Batch& x) { return x[0].to(device); },
                      .derivative = linear([from](const Tensor& g) { return g.to(*from); })});
  }
  require_concrete("to", *this);
  if (from->info().host_memory && device.info().host_memory) {
    synchronize(*from);
    auto shared = make_view(*this, shape(), data_of(*this).layout);
    shared->device = &device;
    return TensorAccess::wrap(std::move(shared));
  }
  if (from->info().host_memory) {
    const TracePause pause;
    const Tensor source = dense(*this, dtype());
    synchronize(*from);
    return from_bytes(
        {data_of(source).first(), static_cast<std::size_t>(size()) * itemsize(dtype())}, shape(),
        dtype(), device);
  }
  Tensor staged =
      allocate_tensor(shape(), dtype(), device.info().host_memory ? device : host_device());
  copy_out(*this, dtype(), data_of(staged).memory);
  return staged.to(device);
}

}  // namespace bk
