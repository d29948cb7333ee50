#pragma once

#include <fmt/core.h>
#include <iconv.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <utility>
#include <vector>

#include "bk/error.hpp"

namespace bk::cli {

/// The lines of a UTF-8 file, of which only a block is held at a time. It may be a pipe.
class Lines {
 public:
  explicit Lines(const std::filesystem::path& path)
      : name_(path.string()), file_(path, std::ios::binary) {
    std::error_code unknown;
    if (const auto size = std::filesystem::file_size(path, unknown); !unknown) check_size(size);
    read_block();
    if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
  }

  /// Goes back to the first line. After the `last` time, what has been read is let go.
  void rewind(bool last) {
    at_ = 0;
    number = 0;
    keeps_ = !last;
  }

  bool at_end() { return at_ == text_.size() && !read_block(); }

  /// It lasts until the next call.
  std::string_view next() {
    std::size_t length = 0;
    // A carriage return may have its line feed in the next block.
    do length = std::min(text_.find_first_of("\r\n", at_ + length), text_.size()) - at_;
    while (at_ + length + 1 >= text_.size() && read_block());
    char *const first = text_.data() + at_, *in = first, *out = first;
    at_ = std::min(at_ + length + (text_.compare(at_ + length, 2, "\r\n") == 0 ? 2 : 1),
                   text_.size());
    ++number;
    std::size_t left = length, room = length;
    iconv(checker_.get(), &in, &left, &out, &room);
    if (left != 0)
      throw FileError(fmt::format("{}:{}: this is not UTF-8 text. Save the file as \"CSV UTF-8\"",
                                  name_, number));
    return {first, length};
  }

  std::int64_t number = 0;  ///< Of the latest line.

 private:
  static constexpr std::size_t most_bytes = std::size_t{1} << 30;

  void check_size(std::uintmax_t bytes) const {
    if (bytes > most_bytes) throw FileError(name_ + ": it is larger than the limit of 1 GiB");
  }

  bool read_block() {
    if (file_.eof()) return false;
    if (!keeps_) text_.erase(0, std::exchange(at_, 0));
    std::vector<char> block(1 << 16);
    const std::streamsize count = file_.read(block.data(), std::ssize(block)).gcount();
    if (!file_ && !file_.eof())
      throw FileError(fmt::format("{}: cannot read it: {}", name_, std::strerror(errno)));
    check_size(bytes_ += count);
    text_.append(block.data(), count);
    return count > 0;
  }

  std::string name_;
  std::unique_ptr<void, int (*)(iconv_t)> checker_{iconv_open("UTF-8", "UTF-8"), iconv_close};
  std::ifstream file_;
  std::string text_;
  std::size_t at_ = 0;
  std::uintmax_t bytes_ = 0;
  bool keeps_ = true;
};

}  // namespace bk::cli
