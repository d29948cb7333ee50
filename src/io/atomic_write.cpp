// Files that are replaced whole or not at all, alone or as a set.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <list>
#include <random>
#include <utility>

#include "bk/io.hpp"
#include "src/core/fail.hpp"
#include "src/io/files.hpp"

namespace bk {
namespace {

namespace fs = std::filesystem;
using detail::fail;

[[noreturn]] void fail_write(const fs::path& path, int code = errno) {
  fail<FileError>("cannot write {}: {}", path.string(), std::generic_category().message(code));
}

/// A new, hidden file beside the one that it is to replace. It is removed unless it is installed.
class TemporaryFile {
 public:
  explicit TemporaryFile(fs::path path) : shown_(std::move(path)) {
    replaced_ = replaceable_status();
    std::error_code error;
    // A symbolic link stays, and what it points to is replaced.
    target_ = fs::weakly_canonical(fs::absolute(shown_, error), error);
    if (error) fail_write(shown_, error.value());
    path_ = target_.parent_path() / fmt::format(".bk-{:08x}.part", std::random_device()());
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_write(shown_);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (descriptor_ >= 0) close(descriptor_);
    unlink(path_.c_str());
  }

  void fill(const std::function<void(std::ostream&)>& write) {
    std::ofstream stream(path_, std::ios::binary);
    try {
      stream.exceptions(std::ios::failbit | std::ios::badbit);
      write(stream);
      stream.close();
    } catch (const std::ios::failure&) {
      fail_write(shown_);
    }
    std::error_code error;
    if (fs::exists(replaced_)) fs::permissions(path_, replaced_.permissions(), error);
    if (fsync(descriptor_) != 0) fail_write(shown_);
    // A set may have more files than a process can hold open.
    close(std::exchange(descriptor_, -1));
  }

  /// Gives the old file, if there is one, a hidden name from which `undo` can bring it back.
  void set_old_aside() {
    if (!fs::exists(replaceable_status())) return;
    fs::path aside = fs::path(path_).replace_extension(".old");
    if (rename(target_.c_str(), aside.c_str()) != 0) fail_write(shown_);
    old_ = std::move(aside);
  }

  void install() {
    if (rename(path_.c_str(), target_.c_str()) != 0) fail_write(shown_);
    installed_ = true;
  }

  void undo() const {
    if (!old_.empty()) {
      rename(old_.c_str(), target_.c_str());
    } else if (installed_) {
      unlink(target_.c_str());
    }
  }

  void remove_old() const {
    if (!old_.empty()) unlink(old_.c_str());
  }

 private:
  fs::file_status replaceable_status() const {
    std::error_code absent;
    const fs::file_status status = fs::status(shown_, absent);
    if (fs::exists(status) && !fs::is_regular_file(status))
      fail<FileError>("cannot write {}: it is not a regular file", shown_.string());
    if (fs::exists(status) && access(shown_.c_str(), W_OK) != 0) fail_write(shown_);
    return status;
  }

  fs::path shown_;  ///< As the caller spelt it.
  fs::path target_;
  fs::path path_;
  fs::path old_;
  fs::file_status replaced_;
  int descriptor_ = -1;
  bool installed_ = false;
};

using Drafts = std::list<TemporaryFile>;

/// Those of this thread's innermost `write_together`, if it is in one.
thread_local Drafts* held_drafts = nullptr;

void install_all(Drafts& drafts) {
  try {
    for (TemporaryFile& draft : drafts) {
      // Nothing can fail after the last, so it takes the old file's place in one step.
      if (&draft != &drafts.back()) draft.set_old_aside();
      draft.install();
    }
  } catch (...) {
    // Backwards, in case one file is written twice.
    for (; !drafts.empty(); drafts.pop_back()) drafts.back().undo();
    throw;
  }
  for (const TemporaryFile& draft : drafts) draft.remove_old();
}

void install_or_hold(Drafts& drafts) {
  held_drafts != nullptr ? held_drafts->splice(held_drafts->end(), drafts) : install_all(drafts);
}

}  // namespace

void write_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  Drafts drafts;
  drafts.emplace_back(path).fill(write);
  install_or_hold(drafts);
}

void detail::write_at_once(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  TemporaryFile draft(path);
  draft.fill(write);
  draft.install();
}

void write_together(const std::function<void()>& save) {
  Drafts drafts;
  Drafts* const outer = std::exchange(held_drafts, &drafts);
  try {
    save();
  } catch (...) {
    held_drafts = outer;
    throw;
  }
  held_drafts = outer;
  install_or_hold(drafts);
}

void check_writable(const fs::path& path) { const TemporaryFile trial(path); }

}  // namespace bk
