#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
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

/// Writes a file into a folder that this process alone uses.
inline std::filesystem::path write(const char* name, std::string_view bytes) {
  static const struct Folder {
    Folder() { std::filesystem::create_directory(path); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("bk-fuzz-" + std::to_string(getpid()));
  } folder;
  // Truncating a file makes some file systems flush it.
  std::filesystem::remove(folder.path / name);
  std::ofstream(folder.path / name, std::ios::binary) << bytes;
  return folder.path / name;
}

template <class Read>
void unless_refused(Read read) {
  try {
    read();
  } catch (const FileError&) {
    // Refusing the input is a right answer,
  } catch (const UnsupportedError&) {
    // for either reason.
  }
}

/// Reads every element, so that the sanitizers see a tensor that is larger than its memory.
inline void touch(const Tensor& x) { to_string(any(x)); }

}  // namespace bk::fuzz
