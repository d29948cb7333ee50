#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bk/export.hpp"

namespace bk {

inline constexpr int max_rank = 16;

/// One integer for each axis, held inline. Growing past `max_rank` is a ValueError.
class BK_API Shape {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;

  // Not defaulted, so that `Shape{}` does not spend time clearing the unused entries.
  Shape() {}  // NOLINT(modernize-use-equals-default)
  template <std::integral... Sizes>
  Shape(Sizes... sizes) {
    (push_back(static_cast<std::int64_t>(sizes)), ...);
  }
  template <std::integral Size>
  Shape(const std::vector<Size>& sizes) {
    for (const Size size : sizes) push_back(static_cast<std::int64_t>(size));
  }

  static Shape filled(int rank, std::int64_t value) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(value);
    return shape;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t operator[](int axis) const { return begin()[axis]; }
  std::int64_t& operator[](int axis) { return begin()[axis]; }
  std::int64_t back() const { return end()[-1]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return begin() + size_; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return begin() + size_; }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) throw_too_many_axes();
    begin()[size_++] = value;
  }
  void insert(int axis, std::int64_t value);
  void erase(int axis);

  friend bool operator==(const Shape& a, const Shape& b) {
    bool same = a.size_ == b.size_;
    for (int axis = 0; same && axis < a.size_; ++axis) same = a[axis] == b[axis];
    return same;
  }

 private:
  [[noreturn]] static void throw_too_many_axes();

  int size_ = 0;
  std::array<std::int64_t, max_rank> values_;
};

/// Distances between neighbours along each axis, in elements. They may be zero or negative.
using Strides = Shape;

/// "[3, 4]".
BK_API std::string to_string(const Shape& shape);
BK_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// One axis, a list of axes or, by default, all of them. Negative axes count from the end.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : list_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : list_(axes) {}
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}

  /// Absent when all axes are meant.
  const std::optional<std::vector<int>>& list() const { return list_; }

 private:
  std::optional<std::vector<int>> list_;
};

/// Python's `start:stop:step`.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

}  // namespace bk
