#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "bk/plugin/device.hpp"
#include "bk/tensor.hpp"
#include "src/core/layout.hpp"

namespace bk::detail {

/// What a Tensor refers to: memory on a device, a host scalar, a buffer of a graph being traced, or
/// a Wrapper.
struct TensorData {
  TensorData(DType element_type, Device* owning_device)
      : dtype(element_type), device(owning_device) {}
  TensorData(const TensorData&) = delete;
  TensorData& operator=(const TensorData&) = delete;
  ~TensorData() {
    if (owned_bytes != 0) device->deallocate(memory, owned_bytes);
  }

  bool is_traced() const { return trace != 0; }
  /// Whether it is traced, or wrapped by `grad` or `vmap`.
  bool is_symbolic() const { return trace != 0 || level != 0; }
  /// The address of the first element.
  std::byte* first() const {
    return memory + layout.offset * static_cast<std::int64_t>(itemsize(dtype));
  }

  DType dtype;
  /// Set for C++ scalars and what is computed from them alone. Their dtype yields in promotion.
  bool weak = false;
  /// Set by `slice_assign`, which is likely to come again, and would have to copy if a view were
  /// left.
  mutable bool is_assigned_to = false;
  /// Null for a host scalar, or a broadcast of one, which kernels receive by value.
  Device* device;
  std::int64_t size = 1;

  std::byte* memory = nullptr;
  /// Not zero if this very object allocated `memory`. Otherwise `owner` keeps it alive.
  std::size_t owned_bytes = 0;
  std::shared_ptr<const void> owner;

  std::array<plugin::Word, 2> scalar{};  ///< A host scalar's parts, in its compute type.

  std::uint64_t trace = 0;  ///< If traced, the id of its graph, in which it views `slot`.
  int slot = -1;
  std::uint64_t level = 0;  ///< If this is a Wrapper, the id of its Level.

  Shape shape;
  Layout layout;
};

struct TensorAccess {
  static const std::shared_ptr<const TensorData>& handle(const Tensor& x) { return x.data_; }
  static Tensor wrap(std::shared_ptr<const TensorData> data) {
    Tensor x;
    x.data_ = std::move(data);
    return x;
  }
};

[[noreturn]] void fail_absent();

inline const TensorData& data_of(const Tensor& x) {
  const TensorData* data = TensorAccess::handle(x).get();
  if (data == nullptr) fail_absent();
  return *data;
}

/// A row-major tensor that has no memory yet.
std::shared_ptr<TensorData> make_data(const Shape& shape, DType dtype, Device* device);

/// A scalar that belongs to no device, from one element as it is stored.
Tensor host_scalar(DType dtype, const void* element, bool weak);

/// A row-major tensor whose memory is uninitialised.
Tensor allocate_tensor(const Shape& shape, DType dtype, Device& device);

/// The same elements under another shape and layout, for traced tensors too.
std::shared_ptr<TensorData> make_view(const Tensor& x, const Shape& shape, const Layout& layout);
inline Tensor view(const Tensor& x, const Shape& shape, const Layout& layout) {
  return TensorAccess::wrap(make_view(x, shape, layout));
}

/// Whether overwriting the memory of `x` could be seen through no other handle.
bool is_sole_owner(const Tensor& x);

/// The device of two operands, either of which may have none. Two devices are an error.
Device* common_device(std::string_view op, Device* a, Device* b);

}  // namespace bk::detail
