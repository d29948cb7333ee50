#include "src/io/files.hpp"

#include <cerrno>

#include "src/core/fail.hpp"

namespace bk {

detail::InputFile::InputFile(const std::filesystem::path& path) {
  std::error_code error;
  size = std::filesystem::file_size(path, error);
  if (!error) stream.open(path, std::ios::binary);
  if (!stream.is_open())
    fail<FileError>("cannot read {}: {}", path.string(),
                    error ? error.message() : std::generic_category().message(errno));
}

std::string detail::InputFile::contents(std::uint64_t most) {
  if (size > most) fail<FileError>("it has {} bytes, and the limit is {}", size, most);
  std::string bytes(size, '\0');
  if (!stream.read(bytes.data(), std::ssize(bytes)))
    fail<FileError>("it cannot be read to its end");
  return bytes;
}

}  // namespace bk
