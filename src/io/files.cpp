#include "src/io/files.hpp"

#include <zlib.h>

#include <cerrno>
#include <memory>
#include <vector>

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

std::string detail::unpacked_contents(const std::filesystem::path& path, std::uint64_t most) {
  const std::uint64_t stored = InputFile(path).size;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file)
    fail<FileError>("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  const bool packed = gzdirect(file.get()) == 0;
  std::string bytes;
  bytes.reserve(stored);
  std::vector<char> block(1 << 16);
  while (true) {
    const std::size_t count = gzfread(block.data(), 1, block.size(), file.get());
    int status = Z_OK;
    // zlib 1.3.2 forgets at the next read that a file is cut short. Its message starts with the
    // path.
    const char* problem = gzerror(file.get(), &status);
    if (status != Z_OK) fail<FileError>("cannot {} {}", packed ? "unpack" : "read", problem);
    if (count == 0) return bytes;
    if (packed && bytes.size() + count > most)
      fail<FileError>("{}: it unpacks to more than the limit of {} bytes. Unpack it with gunzip",
                      path.string(), most);
    bytes.append(block.data(), count);
  }
}

}  // namespace bk
