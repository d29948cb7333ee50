#pragma once

#include <iconv.h>
#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "bk/table.hpp"

namespace bk::csv {

/// The lines of a text file in UTF-8, of which only a block is held at a time. The file may be a
/// pipe, and may be compressed with gzip.
class LineReader {
 public:
  LineReader(const std::filesystem::path& path, const CsvOptions& options);

  /// Goes back to the first line. After the `last` time, what has been read is let go.
  void rewind(bool last);

  bool at_end() { return position_ == text_.size() && !read_block(); }

  /// It lasts until the next call.
  std::string_view next();

  std::int64_t number = 0;  ///< Of the latest line.

 private:
  void check_size(std::uintmax_t bytes) const;
  /// Adds to `text_`. False at the end of the file.
  bool read_block();
  /// Moves what it can of `undecoded_` to `text_`.
  void decode();
  [[noreturn]] void throw_invalid_text() const;

  std::string name_;
  std::string encoding_;
  std::string encoding_flag_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
  std::string undecoded_;  ///< A character may have its last bytes in the next block.
  std::string text_;
  std::size_t position_ = 0;
  std::uintmax_t bytes_ = 0;
  bool buffers_all_ = true;
  bool ended_ = false;
};

}  // namespace bk::csv
