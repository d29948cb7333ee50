#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>

#include "bk/tensor.hpp"

/// Files. A failure is a FileError that names the file and the cause. Every write is atomic.
namespace bk {

/// Reads NumPy's .npy format: versions 1 to 3, either byte order, C or Fortran order.
BK_API Tensor load_npy(const std::filesystem::path& path, Device& device = default_device());

/// The format has no bfloat16: convert that to float32 first.
BK_API void save_npy(const std::filesystem::path& path, const Tensor& x);

/// Saves the stack of `layer(0)` to `layer(count - 1)`, and holds only one of them at a time.
BK_API void save_npy(const std::filesystem::path& path, std::int64_t count,
                     const std::function<Tensor(std::int64_t)>& layer);

/// Has `write` fill a new file, which replaces `path` only once it is whole. If anything throws,
/// `path` is as it was.
BK_API void write_atomically(const std::filesystem::path& path,
                             const std::function<void(std::ostream&)>& write);

}  // namespace bk
