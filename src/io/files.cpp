#include "src/io/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "bk/io.hpp"
#include "src/core/fail.hpp"

namespace bk {
namespace {

namespace fs = std::filesystem;
using detail::fail;

[[noreturn]] void fail_write(const fs::path& path, int code = errno) {
  fail<FileError>("cannot write {}: {}", path.string(), std::generic_category().message(code));
}

/// A new file beside `target`, which is removed unless it is committed.
class Draft {
 public:
  Draft(fs::path target, fs::path shown)
      : target_(std::move(target)),
        shown_(std::move(shown)),
        path_(target_.parent_path() / fmt::format(".bk-{:08x}.part", std::random_device()())),
        descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail_write(shown_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    close(descriptor_);
    unlink(path_.c_str());
  }

  const fs::path& path() const { return path_; }

  void commit(const fs::file_status& replaced) const {
    std::error_code error;
    if (fs::exists(replaced)) fs::permissions(path_, replaced.permissions(), error);
    if (fsync(descriptor_) != 0 || rename(path_.c_str(), target_.c_str()) != 0) fail_write(shown_);
  }

 private:
  fs::path target_;
  fs::path shown_;
  fs::path path_;
  int descriptor_;
};

}  // namespace

detail::InputFile::InputFile(const fs::path& path) {
  std::error_code error;
  size = fs::file_size(path, error);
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

void write_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  if (fs::exists(existing) && !fs::is_regular_file(existing))
    fail<FileError>("cannot write {}: it is not a regular file", path.string());
  if (fs::exists(existing) && access(path.c_str(), W_OK) != 0) fail_write(path);
  // A symbolic link stays, and what it points to is replaced.
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) fail_write(path, error.value());

  const Draft draft(target, path);
  std::ofstream stream(draft.path(), std::ios::binary);
  try {
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    write(stream);
    stream.close();
  } catch (const std::ios::failure&) {
    fail_write(path);
  }
  draft.commit(existing);
}

}  // namespace bk
