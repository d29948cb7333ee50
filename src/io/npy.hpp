#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>

#include "bk/tensor.hpp"
#include "src/io/npy_header.hpp"

namespace bk::detail {

/// Fills the span with the next bytes of a file, or throws.
using ByteSource = std::function<void(std::span<std::byte>)>;

/// Reads a .npy file of `size` bytes. A failure is an Error that does not name the file.
Tensor read_npy(const ByteSource& source, std::uint64_t size, Device& device);

/// The two halves of `read_npy`. The first checks that the elements are all there.
NpyHeader read_npy_header(const ByteSource& source, std::uint64_t size);
Tensor read_npy_elements(const ByteSource& source, NpyHeader header, Device& device);

/// Fills `bytes` from the stream, as a ByteSource does.
void read_bytes(std::istream& stream, std::span<std::byte> bytes);

/// `x` in row-major host memory.
Tensor on_host(const Tensor& x);
std::span<const char> bytes_of(const Tensor& host_tensor);

}  // namespace bk::detail
