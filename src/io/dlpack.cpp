// Shares tensors with other libraries through DLPack.

#include "bk/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstring>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "bk/plugin/extensions.hpp"
#include "ops/operands.hpp"
#include "src/core/deferred_errors.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/registry.hpp"

namespace bk {

using namespace detail;

namespace {

/// kDLBool, which headers before version 0.8 lack.
constexpr std::uint8_t bool_code = 6;

std::uint8_t type_code(DType dtype) {
  if (dtype == bool_) return bool_code;
  if (is_integer(dtype)) return is_signed_integer(dtype) ? kDLInt : kDLUInt;
  if (is_complex(dtype)) return kDLComplex;
  return dtype == bfloat16 ? kDLBfloat : kDLFloat;
}

DType dtype_for(DLDataType type) {
  for (const DType dtype : all_dtypes) {
    if (type_code(dtype) == type.code && 8 * itemsize(dtype) == type.bits && type.lanes == 1)
      return dtype;
  }
  fail<TypeError>("no dtype has DLPack's code {}, {} bits and {} lanes", type.code, type.bits,
                  type.lanes);
}

DLDevice place_of(const Device& device) {
  const std::string& id = device.info().id;
  if (device.info().host_memory) return {kDLCPU, 0};
  if (!id.starts_with("cuda:")) fail<BackendError>("DLPack has no name for the memory of {}", id);
  return {kDLCUDA, std::stoi(id.substr(5))};
}

/// Gives the memory back to its producer, but only if the import has succeeded.
struct BorrowedTensor {
  BorrowedTensor() = default;
  BorrowedTensor(const BorrowedTensor&) = delete;
  BorrowedTensor& operator=(const BorrowedTensor&) = delete;
  ~BorrowedTensor() {
    if (managed == nullptr || managed->deleter == nullptr) return;
    if (reader != nullptr) synchronize_and_defer_error(*reader);
    managed->deleter(managed);
  }

  Device* reader = nullptr;  ///< The device whose queued work may read the memory.
  DLManagedTensor* managed = nullptr;
};

Shape entries_of(const std::int64_t* list, int count) {
  if (count < 0 || (count > 0 && list == nullptr))
    fail<ValueError>("from_dlpack: the shape is missing");
  Shape entries;
  for (int axis = 0; axis < count; ++axis) entries.push_back(list[axis]);
  return entries;
}

/// NumPy takes any byte but 0 for true, and kernels only 1.
Tensor strict_bools(const Tensor& x, Device& device) {
  const TracePause pause;
  auto data = make_view(x, x.shape(), data_of(x).layout);
  data->dtype = uint8;
  const Tensor bytes = TensorAccess::wrap(std::move(data)).to(device);
  const bool uploaded = x.device().info().host_memory && !device.info().host_memory;
  return uploaded || max(bytes).item<int>() > 1 ? astype(bytes, bool_) : x.to(device);
}

Tensor borrow(const DLTensor& given, Device& device, std::shared_ptr<BorrowedTensor> loan) {
  const DType dtype = dtype_for(given.dtype);
  const Shape shape = entries_of(given.shape, given.ndim);
  // The field may hold a kind that is newer than the header's enum.
  int kind = 0;
  std::memcpy(&kind, &given.device.device_type, sizeof kind);
  const bool on_host = kind == kDLCPU || kind == kDLCUDAHost;
  if (!on_host && (kind != kDLCUDA || place_of(device).device_type != kDLCUDA ||
                   place_of(device).device_id != given.device.device_id))
    fail<ValueError>("memory of DLPack's device type {}, number {}, cannot be used on {}", kind,
                     given.device.device_id, device.info().id);
  if (element_count(shape) == 0) return allocate_tensor(shape, dtype, device);
  if (given.data == nullptr) fail<ValueError>("from_dlpack: the data is null");

  auto data = make_data(shape, dtype, on_host ? &host_device() : &device);
  if (given.strides != nullptr) data->layout.strides = entries_of(given.strides, shape.size());
  std::byte* first = static_cast<std::byte*>(given.data) + given.byte_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % itemsize(real_dtype(dtype)) != 0)
    fail<ValueError>("the data is not aligned for {}", name(dtype));
  for (int axis = 0; axis < shape.size(); ++axis)
    data->layout.offset -= std::min<int64_t>(data->layout.strides[axis], 0) * (shape[axis] - 1);
  data->memory = first - data->layout.offset * static_cast<int64_t>(itemsize(dtype));
  if (!on_host || device.info().host_memory) loan->reader = &device;
  data->owner = std::move(loan);
  const Tensor x = TensorAccess::wrap(std::move(data));
  if (auto* streams = dynamic_cast<plugin::SharedStreams*>(&x.device()))
    streams->follow_default_stream();
  // CUDA's libraries load both parts of a complex element at once.
  if (!on_host && reinterpret_cast<std::uintptr_t>(first) % itemsize(dtype) != 0) {
    const TracePause pause;
    return materialize(x, dtype);
  }
  return dtype == bool_ ? strict_bools(x, device) : x.to(device);
}

struct Export {
  Tensor tensor;
  Shape shape = tensor.shape();
  Strides strides = tensor.strides();
  DLManagedTensor managed{{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0}, nullptr, nullptr};
};

void end_export(DLManagedTensor* managed) {
  const std::unique_ptr<Export> shared(static_cast<Export*>(managed->manager_ctx));
  // A consumer lets go while its work is still queued, on streams that it need not name.
  if (auto* streams = dynamic_cast<plugin::SharedStreams*>(&shared->tensor.device()))
    streams->wait_for_all_streams();
}

}  // namespace

Tensor from_dlpack(DLManagedTensor* managed, Device& device) {
  if (managed == nullptr) fail<ValueError>("from_dlpack: the tensor is null");
  const auto loan = std::make_shared<BorrowedTensor>();
  Tensor x = borrow(managed->dl_tensor, device, loan);
  loan->managed = managed;
  return x;
}

DLManagedTensor* to_dlpack(const Tensor& x) {
  require_concrete("a tensor that is handed to another library", x);
  Tensor placed = x;
  if (data_of(placed).device == nullptr) placed = placed.to(host_device());
  // PyTorch cannot take negative strides.
  if (std::ranges::any_of(placed.strides(), [](std::int64_t stride) { return stride < 0; }))
    placed = contiguous(placed);
  synchronize(placed.device());
  auto shared = std::make_unique<Export>(Export{placed});
  const DLDataType type{type_code(placed.dtype()),
                        static_cast<std::uint8_t>(8 * itemsize(placed.dtype())), 1};
  shared->managed = {{data_of(placed).first(), place_of(placed.device()), placed.ndim(), type,
                      shared->shape.begin(), shared->strides.begin(), 0},
                     shared.get(),
                     end_export};
  return &shared.release()->managed;
}

}  // namespace bk
