// Tensor's accessors, and the making of allocated tensors, views and host scalars.

#include <algorithm>
#include <atomic>

#include "bk/plugin/recycling.hpp"
#include "bk/plugin/storage.hpp"
#include "src/core/fail.hpp"
#include "src/core/tensor_data.hpp"

namespace bk {
namespace detail {
namespace {

std::shared_ptr<TensorData> new_data(DType dtype, Device* device) {
  return std::allocate_shared<TensorData>(plugin::RecyclingAllocator<TensorData>(), dtype, device);
}

[[noreturn, gnu::noinline]] void fail_to_allocate(const TensorData& data) {
  fail<MemoryError>("out of memory on {}: cannot allocate {:.4g} GiB for {}{}",
                    data.device->info().id,
                    static_cast<double>(data.size * itemsize(data.dtype)) * 0x1p-30,
                    name(data.dtype), to_string(data.shape));
}

}  // namespace

void fail_absent() {
  fail<ValueError>("the tensor is absent: it was never given a value, or was moved from");
}

std::shared_ptr<TensorData> make_data(const Shape& shape, DType dtype, Device* device) {
  auto data = new_data(dtype, device);
  data->size = element_count(shape);
  // Entry by entry: copying a whole Shape that was just written waits for each of its stores.
  for (const std::int64_t size : shape) {
    data->shape.push_back(size);
    data->layout.strides.push_back(1);
  }
  for (int axis = shape.size() - 1; axis > 0; --axis)
    data->layout.strides[axis - 1] =
        data->layout.strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  return data;
}

Tensor host_scalar(DType dtype, const void* element, bool weak) {
  auto data = new_data(dtype, nullptr);
  data->weak = weak;
  data->scalar[0] = plugin::load_element(dtype, element, 0);
  if (is_complex(dtype)) data->scalar[1] = plugin::load_element(dtype, element, 0, 1);
  return TensorAccess::wrap(std::move(data));
}

Tensor allocate_tensor(const Shape& shape, DType dtype, Device& device) {
  auto data = make_data(shape, dtype, &device);
  const std::size_t bytes = static_cast<std::size_t>(data->size) * itemsize(dtype);
  if (bytes != 0) {
    data->memory = static_cast<std::byte*>(device.allocate(bytes));
    if (data->memory == nullptr) fail_to_allocate(*data);
    data->owned_bytes = bytes;
  }
  return TensorAccess::wrap(std::move(data));
}

std::shared_ptr<TensorData> make_view(const Tensor& x, const Shape& shape, const Layout& layout) {
  const TensorData& base = data_of(x);
  auto data = new_data(base.dtype, base.device);
  data->weak = base.weak && shape.empty();
  data->size = element_count(shape);
  data->memory = base.memory;
  data->owner = base.owned_bytes != 0 ? TensorAccess::handle(x) : base.owner;
  data->scalar = base.scalar;
  data->trace = base.trace;
  data->slot = base.slot;
  data->shape = shape;
  data->layout = layout;
  if (data->size == 0) data->layout.offset = 0;
  return data;
}

bool is_sole_owner(const Tensor& x) {
  if (data_of(x).owned_bytes == 0 || TensorAccess::handle(x).use_count() != 1) return false;
  // use_count is a relaxed read, and another thread may have read the memory before letting go of
  // it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

Device* common_device(std::string_view op, Device* a, Device* b) {
  if (a == nullptr || a == b) return b;
  if (b == nullptr) return a;
  fail<ValueError>(
      "{}: the operands are on different devices, {} and {}{}. Move one with x.to(backend)", op,
      a->info().id, b->info().id, a->info().id == b->info().id ? " with other settings" : "");
}

}  // namespace detail

using detail::data_of;

void Tensor::assign_scalar(DType dtype, const void* value) {
  *this = detail::host_scalar(dtype, value, true);
}

DType Tensor::dtype() const { return data_of(*this).dtype; }
const Shape& Tensor::shape() const { return data_of(*this).shape; }
std::int64_t Tensor::shape(int axis) const {
  return shape()[detail::normalize_axis("shape", axis, ndim())];
}
const Strides& Tensor::strides() const { return data_of(*this).layout.strides; }
int Tensor::ndim() const { return shape().size(); }
std::int64_t Tensor::size() const { return data_of(*this).size; }

Device& Tensor::device() const {
  Device* device = data_of(*this).device;
  return device != nullptr ? *device : default_device();
}

std::string describe(const Tensor& x) {
  return x.has_value() ? std::string(name(x.dtype())) + to_string(x.shape()) : "absent";
}

}  // namespace bk
