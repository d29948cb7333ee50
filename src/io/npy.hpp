#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "bk/tensor.hpp"

namespace bk::detail {

/// Fills the span with the next bytes of a file, or throws.
using ByteSource = std::function<void(std::span<std::byte>)>;

/// Reads a .npy file of `size` bytes. A failure is an Error that does not name the file.
Tensor read_npy(const ByteSource& source, std::uint64_t size, Device& device);

/// `x` in row-major host memory.
Tensor on_host(const Tensor& x);
std::span<const char> bytes_of(const Tensor& host_tensor);

}  // namespace bk::detail
