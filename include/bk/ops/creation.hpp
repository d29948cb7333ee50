#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "bk/tensor.hpp"

namespace bk {

/// A copy of row-major elements in the host's byte order. One size in `shape` may be -1. For a
/// bool, any byte but 0 is true.
BK_API Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                         Device& device = default_device());

/// As `from_bytes`, but the tensor reads the caller's memory, which must be aligned for the dtype.
/// It must stay alive and unchanged while the tensor or a view of it is in use; `owner` is held
/// until then. The library never writes to it. A device that cannot address host memory takes a
/// copy, as does any for bools that have a byte above 1.
BK_API Tensor wrap_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                         Device& device = default_device(), std::shared_ptr<const void> owner = {});

/// A std::vector, std::span, std::array or the like.
template <class Range>
concept Elements =
    std::ranges::contiguous_range<const Range> && Element<std::ranges::range_value_t<Range>>;

/// A copy of `values`, in the dtype of their C++ type. One size in `shape` may be -1.
template <Elements Range>
Tensor asarray(const Range& values, const Shape& shape = {-1}, Device& device = default_device()) {
  return from_bytes(std::as_bytes(std::span(values)), shape,
                    dtype_of<std::ranges::range_value_t<Range>>, device);
}
/// The same for a list in braces: `asarray({1.0, 2.0})` is float64.
template <Element T>
Tensor asarray(std::initializer_list<T> values, const Shape& shape = {-1},
               Device& device = default_device()) {
  return asarray(std::span(values), shape, device);
}
/// The same for bools, which a std::vector packs into bits.
inline Tensor asarray(const std::vector<bool>& values, const Shape& shape = {-1},
                      Device& device = default_device()) {
  const std::vector<std::uint8_t> bytes(values.begin(), values.end());
  return from_bytes(std::as_bytes(std::span(bytes)), shape, bool_, device);
}
/// A copy of `values` as a vector on `device`.
template <Elements Range>
Tensor asarray(const Range& values, Device& device) {
  return asarray(values, {-1}, device);
}
/// The same for a list in braces.
template <Element T>
Tensor asarray(std::initializer_list<T> values, Device& device) {
  return asarray(values, {-1}, device);
}
/// The same for bools.
inline Tensor asarray(const std::vector<bool>& values, Device& device) {
  return asarray(values, {-1}, device);
}

/// As `asarray`, with no copy. See `wrap_bytes` for the rules.
template <class T, std::size_t extent>
Tensor wrap(std::span<T, extent> values, const Shape& shape = {-1},
            Device& device = default_device(), std::shared_ptr<const void> owner = {}) {
  return wrap_bytes(std::as_bytes(values), shape, dtype_of<std::remove_const_t<T>>, device,
                    std::move(owner));
}

/// `value` is a scalar, or a tensor that broadcasts to `shape`.
BK_API Tensor full(const Shape& shape, const Tensor& value, DType dtype = default_precision(),
                   Device& device = default_device());
/// A tensor of zeros. The shape `{}` gives a 0-d one.
BK_API Tensor zeros(const Shape& shape, DType dtype = default_precision(),
                    Device& device = default_device());
/// A tensor of ones. The shape `{}` gives a 0-d one.
BK_API Tensor ones(const Shape& shape, DType dtype = default_precision(),
                   Device& device = default_device());
/// A tensor whose values are unspecified.
BK_API Tensor empty(const Shape& shape, DType dtype = default_precision(),
                    Device& device = default_device());

/// `value` in the shape, dtype and device of `x`.
BK_API Tensor full_like(const Tensor& x, const Tensor& value);
/// Zeros in the shape, dtype and device of `x`.
BK_API Tensor zeros_like(const Tensor& x);
/// Ones in the shape, dtype and device of `x`.
BK_API Tensor ones_like(const Tensor& x);

/// start, start + step, ... short of `stop`. The bounds are C++ scalars. The dtype defaults to
/// int64 if all are integers, and otherwise to the default precision.
BK_API Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step = 1,
                     std::optional<DType> dtype = {}, Device& device = default_device());
/// 0, 1, ... short of `stop`.
BK_API Tensor arange(const Tensor& stop, std::optional<DType> dtype = {},
                     Device& device = default_device());
/// start, start + 1, ... short of `stop`.
inline Tensor arange(const Tensor& start, const Tensor& stop, DType dtype,
                     Device& device = default_device()) {
  return arange(start, stop, 1, dtype, device);
}

/// `count` evenly spaced values, from exactly `start` to exactly `stop`.
BK_API Tensor linspace(double start, double stop, std::int64_t count,
                       DType dtype = default_precision(), Device& device = default_device());

/// The identity matrix.
BK_API Tensor eye(std::int64_t size, DType dtype = default_precision(),
                  Device& device = default_device());
/// Ones where column - row equals `diagonal`, and zeros elsewhere.
BK_API Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t diagonal = 0,
                  DType dtype = default_precision(), Device& device = default_device());
/// Ones where the column equals the row, and zeros elsewhere.
inline Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype,
                  Device& device = default_device()) {
  return eye(rows, columns, 0, dtype, device);
}

}  // namespace bk
