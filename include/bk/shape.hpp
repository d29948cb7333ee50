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

/// The most axes that a tensor may have.
inline constexpr int max_rank = 16;

/// One integer for each axis, held inline. Growing past `max_rank` is a ValueError.
class BK_API Shape {
 public:
  /// As in a standard container.
  using value_type = std::int64_t;
  /// As in a standard container.
  using const_iterator = const std::int64_t*;

  /// No axes: the shape of a scalar. It is not defaulted, so that `Shape{}` does not spend time
  /// clearing the unused entries.
  Shape() {}  // NOLINT(modernize-use-equals-default)
  /// From sizes of any integer types: `{2, 3}`.
  template <std::integral... Sizes>
  Shape(Sizes... sizes) {
    (push_back(static_cast<std::int64_t>(sizes)), ...);
  }
  /// From a list of sizes.
  template <std::integral Size>
  Shape(const std::vector<Size>& sizes) {
    for (const Size size : sizes) push_back(static_cast<std::int64_t>(size));
  }

  /// `rank` entries that are all `value`.
  static Shape filled(int rank, std::int64_t value) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(value);
    return shape;
  }

  /// The number of axes, and not of a tensor's elements.
  int size() const { return size_; }
  /// Whether there are no axes.
  bool empty() const { return size_ == 0; }
  /// The entry of an axis from 0. It is unchecked, and a negative one does not count from the end.
  std::int64_t operator[](int axis) const { return begin()[axis]; }
  /// The same, to change it.
  std::int64_t& operator[](int axis) { return begin()[axis]; }
  /// The last entry. There must be one.
  std::int64_t back() const { return end()[-1]; }
  /// The first entry.
  const std::int64_t* begin() const { return values_.data(); }
  /// Past the last entry.
  const std::int64_t* end() const { return begin() + size_; }
  /// The first entry, to change it.
  std::int64_t* begin() { return values_.data(); }
  /// Past the last entry.
  std::int64_t* end() { return begin() + size_; }

  /// Adds a last axis.
  void push_back(std::int64_t value) {
    if (size_ == max_rank) throw_too_many_axes();
    begin()[size_++] = value;
  }
  /// Adds an entry, which becomes that of `axis`.
  void insert(int axis, std::int64_t value);
  /// Removes the entry of an axis from 0.
  void erase(int axis);

  /// Whether they have the same entries.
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
/// Prints it as `to_string` gives it.
BK_API std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// One axis, a list of axes or, by default, all of them. Negative axes count from the end.
class Axes {
 public:
  Axes() = default;
  /// One axis.
  Axes(int axis) : list_(std::vector<int>{axis}) {}
  /// A list in braces.
  Axes(std::initializer_list<int> axes) : list_(axes) {}
  /// A list. An empty one means no axes, and not all.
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
