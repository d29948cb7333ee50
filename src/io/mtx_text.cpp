#include "src/io/mtx_text.hpp"

#include <algorithm>
#include <charconv>

#include "src/core/fail.hpp"
#include "src/core/printable.hpp"

namespace bk::detail {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

}  // namespace

MtxText::MtxText(std::string name, std::string_view text) : name_(std::move(name)), rest_(text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
}

bool MtxText::next_line() {
  // No line has more than five, so one more is enough to show a fault.
  constexpr std::size_t max_words = 6;
  words_.clear();
  while (words_.empty() && !rest_.empty()) {
    const char* end = std::find_if(rest_.begin(), rest_.end(), ends_line);
    for (const char* word = rest_.begin(); words_.size() < max_words;) {
      word = std::find_if_not(word, end, is_blank);
      if (word == end || (*word == '%' && started_)) break;
      word = words_.emplace_back(word, std::find_if(word, end, is_blank)).end();
    }
    rest_ = {end, rest_.end()};
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++line_;
  }
  started_ = true;
  return !words_.empty();
}

template <class T>
T MtxText::number(std::size_t word) const {
  std::string_view text = words_[word];
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  auto parsed = std::from_chars(text.begin(), text.end(), value);
  std::string respelt;
  if (std::is_floating_point_v<T> && parsed.ptr != text.end() &&
      (*parsed.ptr == 'D' || *parsed.ptr == 'd')) {
    // Fortran's exponent.
    respelt = text;
    respelt[static_cast<std::size_t>(parsed.ptr - text.begin())] = 'e';
    text = respelt;
    parsed = std::from_chars(text.begin(), text.end(), value);
  }
  if (parsed.ec == std::errc{} && parsed.ptr == text.end()) return value;
  const char* problem = parsed.ec == std::errc::result_out_of_range ? "is out of range for 64 bits"
                        : std::is_floating_point_v<T>               ? "is not a number"
                                                                    : "is not a whole number";
  refuse(fmt::format("\"{}\" {}{}", printable(words_[word]), problem,
                     text.find(',') == std::string_view::npos
                         ? ""
                         : ": use a decimal point, and spaces between numbers"));
}

template std::int64_t MtxText::number(std::size_t) const;
template std::uint64_t MtxText::number(std::size_t) const;
template double MtxText::number(std::size_t) const;

void MtxText::refuse(const std::string& problem) const {
  fail<FileError>("{}:{}: {}", name_, std::max<std::int64_t>(line_, 1), problem);
}

}  // namespace bk::detail
