#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "bk/bk.hpp"

namespace bk::fuzz {

inline Device& device() {
  static Device& reference = open_device({.backend = "reference"});
  return reference;
}

/// The path of a file in memory that holds these bytes, until the next call.
inline std::string file_with(const std::uint8_t* data, std::size_t size) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

/// Reads every element, so that the sanitizers see a tensor that is larger than its memory.
inline void touch(const Tensor& x) { to_string(any(x)); }

}  // namespace bk::fuzz
