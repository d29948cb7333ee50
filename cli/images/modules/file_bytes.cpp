#include "file_bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "bk/error.hpp"

namespace bk::cli {
namespace {

constexpr std::size_t max_unpacked = std::size_t{1} << 31;
constexpr unsigned chunk = 1 << 20;

[[noreturn]] void fail_to_read() {
  throw FileError(std::string("cannot read it: ") + std::strerror(errno));
}

}  // namespace

FileBytes::FileBytes(const std::filesystem::path& path, std::size_t padding) {
  if (!std::filesystem::is_regular_file(path)) throw FileError("it is not a regular file");
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, "rb"), gzclose);
  if (!file) fail_to_read();
  if (gzdirect(file.get()) != 0) {
    size_ = std::filesystem::file_size(path);
    reserve_zeros(size_ + padding);
    if (size_ > 0 &&
        mmap(memory_.get(), size_, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED)
      fail_to_read();
    return;
  }
  reserve_zeros(max_unpacked + chunk + padding);
  int status = Z_OK;
  for (int count = 1; count > 0 && status == Z_OK;) {
    count = gzread(file.get(), memory_.get() + size_, chunk);
    // zlib 1.3.2 forgets at the next read that a file is cut short.
    gzerror(file.get(), &status);
    if (count > 0) size_ += count;
    if (size_ > max_unpacked)
      throw FileError("it unpacks to more than the limit of 2 GiB. Unpack it with gunzip");
  }
  if (status == Z_ERRNO) fail_to_read();
  if (status != Z_OK)
    throw FileError(status == Z_BUF_ERROR ? "the file ends before its gzip data do"
                                          : "its gzip data are damaged");
}

// They take no memory until they are written.
void FileBytes::reserve_zeros(std::size_t count) {
  void* start = mmap(nullptr, count, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail_to_read();
  memory_.reset(static_cast<char*>(start), [count](char* bytes) { munmap(bytes, count); });
}

}  // namespace bk::cli
