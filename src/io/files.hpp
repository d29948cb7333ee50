#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

#include "bk/error.hpp"

namespace bk::detail {

/// A regular file, open for reading.
struct InputFile {
  explicit InputFile(const std::filesystem::path& path);

  /// All of the file. One of over `most` bytes is a FileError.
  std::string contents(std::uint64_t most);

  std::ifstream stream;
  std::uint64_t size = 0;
};

/// All of a regular file, unpacked if it is in gzip's format. To unpack to over `most` bytes is a
/// FileError, since a small file could otherwise fill the memory.
std::string unpacked_contents(const std::filesystem::path& path, std::uint64_t most);

/// As `write_atomically`, but never part of a `write_together`: for the library's own files.
void write_at_once(const std::filesystem::path& path,
                   const std::function<void(std::ostream&)>& write);

/// Calls `read`. What it finds wrong with the contents becomes a FileError that starts with `name`.
template <class Read>
auto naming_file(const std::string& name, Read read) {
  try {
    return read();
  } catch (const MemoryError& error) {
    throw MemoryError(name + ": " + error.what());
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(name + ": " + error.what());
  } catch (const Error& error) {
    throw FileError(name + ": " + error.what());
  }
}

}  // namespace bk::detail
