#include "line_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "bk/error.hpp"

namespace bk::csv {
namespace {

constexpr std::size_t max_bytes = std::size_t{1} << 30;
constexpr std::size_t block_bytes = std::size_t{1} << 16;

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, const CsvOptions& options)
    : name_(path.string()), encoding_(options.encoding), encoding_flag_(options.encoding_flag) {
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1)
    throw UnknownEncodingError(fmt::format("{}: \"{}\" is unknown. iconv --list shows the names",
                                           encoding_flag_.empty() ? "encoding" : encoding_flag_,
                                           encoding_));
  decoder_.reset(decoder);
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) throw FileError(fmt::format("{}: cannot read it: {}", name_, std::strerror(errno)));
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) check_size(size);
  read_block();
  if (text_.starts_with("\xef\xbb\xbf")) text_.erase(0, 3);
}

void LineReader::rewind(bool last) {
  position_ = 0;
  number = 0;
  buffers_all_ = !last;
}

std::string_view LineReader::next() {
  std::size_t length = 0;
  // A carriage return may have its line feed in the next block.
  do {
    const std::string_view rest = std::string_view(text_).substr(position_ + length);
    length +=
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
  } while (position_ + length + 1 >= text_.size() && read_block());
  const std::string_view line(text_.data() + position_, length);
  position_ =
      std::min(position_ + length + (text_.compare(position_ + length, 2, "\r\n") == 0 ? 2 : 1),
               text_.size());
  ++number;
  return line;
}

void LineReader::check_size(std::uintmax_t bytes) const {
  if (bytes > max_bytes) throw FileError(name_ + ": it is larger than the limit of 1 GiB");
}

bool LineReader::read_block() {
  if (!buffers_all_ && !ended_) text_.erase(0, std::exchange(position_, 0));
  const std::size_t before = text_.size();
  while (text_.size() == before && !ended_) {
    std::vector<char> block(block_bytes);
    const std::size_t count = gzfread(block.data(), 1, block.size(), file_.get());
    int status = Z_OK;
    // zlib's message starts with the path.
    const char* problem = gzerror(file_.get(), &status);
    if (status != Z_OK)
      throw FileError(fmt::format("cannot {} {}", status == Z_ERRNO ? "read" : "unpack", problem));
    check_size(bytes_ += count);
    ended_ = count == 0;
    undecoded_.append(block.data(), count);
    decode();
  }
  return text_.size() > before;
}

void LineReader::decode() {
  std::vector<char> block(block_bytes);
  char* in = undecoded_.data();
  std::size_t left = undecoded_.size();
  int problem = 0;
  do {
    char* out = block.data();
    std::size_t room = block.size();
    // With no input, iconv gives up a letter that it holds in case an accent follows.
    const bool flushes = ended_ && left == 0;
    const std::size_t result = iconv(decoder_.get(), flushes ? nullptr : &in, &left, &out, &room);
    problem = result == static_cast<std::size_t>(-1) ? errno : 0;
    text_.append(block.data(), out);
  } while (problem == E2BIG);
  if (problem == EILSEQ || (ended_ && left != 0)) throw_invalid_text();
  undecoded_.erase(0, undecoded_.size() - left);
}

void LineReader::throw_invalid_text() const {
  // The text stops just before the fault.
  std::int64_t line = number + 1;
  for (std::size_t i = position_; i < text_.size(); ++i)
    line += text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n') ? 1 : 0;
  throw FileError(
      fmt::format("{}:{}: this is not {} text. Name its encoding with {}, such as "
                  "windows-1252, latin1 or UTF-16, or save the file as \"CSV UTF-8\"",
                  name_, line, encoding_,
                  encoding_flag_.empty() ? "the option `encoding`" : encoding_flag_ + " NAME"));
}

}  // namespace bk::csv
