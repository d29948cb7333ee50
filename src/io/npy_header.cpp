#include "src/io/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

#include "src/core/fail.hpp"
#include "src/core/printable.hpp"

namespace bk::detail {
namespace {

constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's code without the byte order: "f8".
std::string code_of(DType dtype) {
  const char kind = dtype == bool_               ? 'b'
                    : is_signed_integer(dtype)   ? 'i'
                    : is_unsigned_integer(dtype) ? 'u'
                    : is_complex(dtype)          ? 'c'
                                                 : 'f';
  return kind + std::to_string(itemsize(dtype));
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> seen;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_dtype();
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True");
        if (!header_.fortran_order) expect("False");
      } else if (key == "shape") {
        read_shape();
      } else {
        fail<FileError>("the header has the unknown key \"{}\"", printable(key));
      }
      seen.insert(key);
      if (!take(",") && !peek("}")) expect(",");
    }
    if (seen.size() != 3) fail<FileError>("the header lacks one of descr, fortran_order and shape");
    return header_;
  }

 private:
  bool peek(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!peek(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail_expected(std::string_view what) const {
    fail<FileError>("the header is malformed: {} is expected at \"{}\"", what, printable(rest_));
  }

  void expect(std::string_view token) {
    if (!take(token)) fail_expected(token);
  }

  std::string_view quoted() {
    const std::size_t end =
        peek("'") || peek("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail_expected("a quoted string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_dtype() {
    if (peek("[")) fail<NotNumeric>("it holds records with named fields, and not plain numbers");
    const std::string_view descr = quoted();
    const bool ordered = descr.find_first_of("<>|=") == 0;
    const std::string_view code = descr.substr(ordered ? 1 : 0);
    if (code.starts_with('O'))
      fail<NotNumeric>("it holds pickled Python objects, which are never loaded");
    const auto* found = std::ranges::find(all_dtypes, code, code_of);
    if (found == all_dtypes.end())
      fail<NotNumeric>("its dtype \"{}\" is not a supported kind of number", printable(descr));
    header_.dtype = *found;
    header_.swapped = descr.find_first_of("<>") == 0 && descr[0] != host_order;
  }

  void read_shape() {
    header_.shape = {};
    expect("(");
    while (!take(")")) {
      std::int64_t size = 0;
      const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (parsed.ec != std::errc{}) fail_expected("a size");
      rest_.remove_prefix(static_cast<std::size_t>(parsed.ptr - rest_.data()));
      header_.shape.push_back(size);
      take("L");  // Python 2 marks long integers.
      if (!take(",") && !peek(")")) expect(",");
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) { return HeaderParser(text).parse(); }

std::string npy_preamble(DType dtype, const Shape& shape) {
  if (dtype == bfloat16)
    fail<TypeError>("the .npy format has no bfloat16. Convert to float32 first");
  const std::string sizes = to_string(shape);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   itemsize(dtype) == 1 ? '|' : host_order, code_of(dtype),
                                   sizes.substr(1, sizes.size() - 2), shape.size() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes.
  constexpr std::size_t lead = 10;
  header.resize((lead + header.size()) / 64 * 64 + 63 - lead, ' ');
  header += '\n';
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

}  // namespace bk::detail
