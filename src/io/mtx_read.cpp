// Reads Matrix Market files.

#include <algorithm>
#include <array>

#include "bk/io.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/sparse_data.hpp"
#include "src/core/fail.hpp"
#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/io/mtx_text.hpp"

namespace bk {

using namespace detail;
using std::int64_t;

namespace {

/// A sparse matrix takes 8 bytes for each row, however few its entries.
constexpr int64_t max_side = int64_t{1} << 28;
constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{1} << 30;

enum class Field : std::uint8_t { real, complex, integer, pattern, unsigned_integer, real_alias };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

bool equal_in_any_case(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower,
                            [](unsigned char a, unsigned char b) { return std::tolower(a) == b; });
}

class Reader {
 public:
  Reader(const std::string& name, std::string_view text, Device& device)
      : text_(name, text), device_(device) {
    read_banner();
    read_sizes();
  }

  AnyMatrix read() && {
    switch (field_) {
      case Field::complex: return read_as<std::complex<double>>();
      case Field::integer: return read_as<int64_t>();
      case Field::unsigned_integer: return read_as<std::uint64_t>();
      default: return read_as<double>();
    }
  }

 private:
  int choice(std::size_t word, std::string_view what,
             std::initializer_list<std::string_view> names) const {
    const auto* found = std::ranges::find_if(
        names, [&](std::string_view name) { return equal_in_any_case(text_.words()[word], name); });
    if (found != names.end()) return static_cast<int>(found - names.begin());
    std::string known;
    for (const std::string_view name : names)
      known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    text_.refuse(fmt::format("the {} \"{}\" is not one of: {}", what,
                             printable(text_.words()[word]), known));
  }

  void read_banner() {
    const std::vector<std::string_view>& words = text_.words();
    if (!text_.next_line() || words.size() != 5 ||
        !(equal_in_any_case(words[0], "%%matrixmarket") ||
          equal_in_any_case(words[0], "%matrixmarket"))) {
      text_.refuse(
          "a Matrix Market file is ASCII or UTF-8 text that starts like \"%%MatrixMarket matrix "
          "coordinate real general\"");
    }
    choice(1, "object", {"matrix"});
    sparse_ = choice(2, "format", {"array", "coordinate"}) == 1;
    field_ = static_cast<Field>(choice(
        3, "field", {"real", "complex", "integer", "pattern", "unsigned-integer", "double"}));
    symmetry_ = static_cast<Symmetry>(
        choice(4, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (field_ == Field::pattern && !sparse_)
      text_.refuse("an array cannot have the field \"pattern\"");
    if (field_ == Field::unsigned_integer && symmetry_ == Symmetry::skew)
      text_.refuse("unsigned integers cannot be skew-symmetric");
  }

  void read_sizes() {
    if (!text_.next_line() || text_.words().size() != (sparse_ ? 3 : 2)) {
      text_.refuse(sparse_ ? "a line with the counts of rows, columns and entries is expected"
                           : "a line with the counts of rows and columns is expected");
    }
    rows_ = text_.number<int64_t>(0);
    columns_ = text_.number<int64_t>(1);
    if (std::min(rows_, columns_) < 0 || std::max(rows_, columns_) > max_side) {
      text_.refuse(
          fmt::format("the size {} x {} is outside the limits, 0 to 2^28 a side", rows_, columns_));
    }
    if (symmetry_ != Symmetry::general && rows_ != columns_)
      text_.refuse(fmt::format("a matrix of {} x {} cannot have a symmetry", rows_, columns_));
    const int64_t triangle = rows_ * (symmetry_ == Symmetry::skew ? rows_ - 1 : rows_ + 1) / 2;
    entries_ = sparse_                          ? text_.number<int64_t>(2)
               : symmetry_ == Symmetry::general ? rows_ * columns_
                                                : triangle;
    // An entry takes a digit and the end of a line, at the least.
    if (entries_ < 0 || entries_ > static_cast<int64_t>(text_.bytes_left() + 1) / 2) {
      text_.refuse(fmt::format("it claims {} entries, which the {} bytes that follow cannot hold",
                               entries_, text_.bytes_left()));
    }
  }

  template <class T>
  T next_entry() {
    if (!text_.next_line())
      text_.refuse(
          fmt::format("the file ends after {} of its {} entries", entries_read_, entries_));
    ++entries_read_;
    const std::size_t first = sparse_ ? 2 : 0;
    const std::size_t count = first + (field_ == Field::pattern   ? 0
                                       : field_ == Field::complex ? 2
                                                                  : 1);
    if (text_.words().size() != count)
      text_.refuse(fmt::format("each entry of this kind of file is a line of {} number{}", count,
                               count == 1 ? "" : "s"));
    if constexpr (std::is_class_v<T>) {
      return {text_.number<double>(first), text_.number<double>(first + 1)};
    } else {
      return field_ == Field::pattern ? 1 : text_.number<T>(first);
    }
  }

  /// The element on the other side of the diagonal.
  template <class T>
  T mirrored(T value) const {
    if constexpr (std::is_class_v<T>) {
      if (symmetry_ == Symmetry::hermitian) return std::conj(value);
    }
    if constexpr (std::is_same_v<T, int64_t>) {
      if (symmetry_ == Symmetry::skew && value == INT64_MIN)
        text_.refuse("the negative of this integer is out of range for 64 bits");
    }
    return symmetry_ == Symmetry::skew ? -value : value;
  }

  template <class T>
  AnyMatrix read_as() {
    AnyMatrix matrix = sparse_ ? AnyMatrix(read_coordinates<T>()) : AnyMatrix(read_array<T>());
    if (text_.next_line())
      text_.refuse(
          fmt::format("there are more entries than the {} that the header gives", entries_));
    return matrix;
  }

  template <class T>
  Tensor read_array() {
    return matrix_transpose(host_table<T>({columns_, rows_}, device_, [&](T* by_column) {
      for (int64_t column = 0; column < columns_ && rows_ > 0; ++column) {
        if (symmetry_ == Symmetry::skew) by_column[column * rows_ + column] = 0;
        const int64_t first = symmetry_ == Symmetry::general ? 0
                              : symmetry_ == Symmetry::skew  ? column + 1
                                                             : column;
        for (int64_t row = first; row < rows_; ++row) {
          const T value = by_column[column * rows_ + row] = next_entry<T>();
          if (symmetry_ != Symmetry::general && row != column)
            by_column[row * rows_ + column] = mirrored(value);
        }
      }
    }));
  }

  template <class T>
  SparseMatrix read_coordinates() {
    std::vector<int64_t> places;
    std::vector<T> values;
    std::array<bool, 2> triangles{};
    while (entries_read_ < entries_) {
      const T value = next_entry<T>();
      const auto row = text_.number<int64_t>(0);
      const auto column = text_.number<int64_t>(1);
      if (row < 1 || row > rows_ || column < 1 || column > columns_) {
        text_.refuse(fmt::format(
            "({}, {}) is outside the {} x {} matrix, whose rows and columns count from 1", row,
            column, rows_, columns_));
      }
      if (symmetry_ == Symmetry::skew && row == column && value != T{})
        text_.refuse("a skew-symmetric matrix has zeros on its diagonal");
      places.insert(places.end(), {row - 1, column - 1});
      values.push_back(value);
      if (symmetry_ == Symmetry::general || row == column) continue;
      places.insert(places.end(), {column - 1, row - 1});
      values.push_back(mirrored(value));
      triangles[row < column ? 0 : 1] = true;
    }
    if (triangles[0] && triangles[1]) refuse_mirrored_pairs(places);
    return from_places(places, asarray(values, device_), {rows_, columns_});
  }

  /// An entry may stand in either triangle. If it stands in both, it may or may not be meant twice.
  void refuse_mirrored_pairs(const std::vector<int64_t>& places) const {
    std::vector<std::pair<int64_t, int64_t>> written;
    for (std::size_t i = 0; i < places.size(); i += places[i] == places[i + 1] ? 2 : 4)
      written.emplace_back(places[i], places[i + 1]);
    std::ranges::sort(written);
    for (const auto& [row, column] : written) {
      if (row == column || !std::ranges::binary_search(written, std::pair(column, row))) continue;
      text_.refuse(
          fmt::format("both ({0}, {1}) and ({1}, {0}) are given. Give one triangle, or call the "
                      "symmetry \"general\"",
                      row + 1, column + 1));
    }
  }

  MtxText text_;
  Device& device_;
  bool sparse_ = false;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t entries_ = 0;
  int64_t entries_read_ = 0;
};

}  // namespace

AnyMatrix load_mtx(const std::filesystem::path& path, Device& device) {
  const std::string text = unpacked_contents(path, max_unpacked_bytes);
  return Reader(path.string(), text, device).read();
}

}  // namespace bk
