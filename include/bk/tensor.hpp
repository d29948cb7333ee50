#pragma once

#include <complex>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bk/device.hpp"
#include "bk/dtype.hpp"
#include "bk/export.hpp"
#include "bk/shape.hpp"

namespace bk {

/// Holds the ops that are newer than the first release. They are `bk::sigmoid` and so on, like the
/// rest, but argument-dependent lookup does not see them. So a program that has its own
/// `sigmoid(const bk::Tensor&)` keeps building.
namespace qualified {}
using namespace qualified;

namespace detail {
struct TensorData;
struct TensorAccess;
}  // namespace detail

/// A cheap handle to an immutable array. Any thread may use any tensor.
class BK_API Tensor {
 public:
  /// An absent tensor. Using it in an op is a ValueError.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;
  /// `x[0] = y` does not compile, since it could not change `x`. Use `slice_update`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// A C++ scalar. It belongs to no device, and in an op it takes the other operand's dtype within
  /// its kind: a float32 tensor times 2.0 is float32.
  template <Element T>
  Tensor(T scalar) {
    if constexpr (std::same_as<T, bool>) {
      assign_scalar(bool_, &scalar);
    } else if constexpr (std::integral<T>) {
      const auto wide = static_cast<std::int64_t>(+scalar);
      assign_scalar(std::is_unsigned_v<T> && wide < 0 ? uint64 : int64, &wide);
    } else {
      const std::complex<double> wide(scalar);
      assign_scalar(std::floating_point<T> ? float64 : complex128, &wide);
    }
  }

  /// False for an absent tensor.
  bool has_value() const { return data_ != nullptr; }
  /// The type of its elements.
  DType dtype() const;
  /// The size of each axis. It is empty for a 0-d tensor.
  const Shape& shape() const;
  /// The size of one axis. A negative axis counts from the end.
  std::int64_t shape(int axis) const;
  /// The distance between neighbours along each axis, in elements. A view's may be 0 or negative.
  const Strides& strides() const;
  /// The number of axes.
  int ndim() const;
  /// The number of elements.
  std::int64_t size() const;
  /// Where its elements live.
  Device& device() const;

  /// This value on `device`. Nothing is copied between devices that both use host memory.
  Tensor to(Device& device) const;

  /// A view of one position along the first axis. A negative position counts from the end.
  Tensor operator[](std::int64_t position) const;

  /// Writes the elements in row-major order, converted as by `astype`. The sizes must be equal.
  template <Element T, std::size_t extent>
  void copy_to(std::span<T, extent> destination) const {
    read("copy_to", dtype_of<T>, destination.data(), destination.size());
  }

  /// The elements in row-major order, converted as by `astype`.
  template <Element T>
  std::vector<T> to_vector() const {
    using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(host_count("to_vector", dtype_of<T>));
    read("to_vector", dtype_of<T>, values.data(), values.size());
    if constexpr (std::same_as<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// The only element, converted as by `astype`.
  template <Element T>
  T item() const {
    T value{};
    read("item", dtype_of<T>, &value, 1);
    return value;
  }

  /// Writes the elements in row-major order as they are stored. This serves every dtype.
  void copy_bytes_to(std::span<std::byte> destination) const;

 private:
  friend struct detail::TensorAccess;

  void assign_scalar(DType dtype, const void* value);
  std::size_t host_count(const char* call, DType dtype) const;
  void read(const char* call, DType dtype, void* destination, std::size_t count) const;

  std::shared_ptr<const detail::TensorData> data_;
};

/// The dtype and shape: "float32[3, 4]".
BK_API std::string describe(const Tensor& x);

/// The elements as NumPy's `print` lays them out.
BK_API std::string to_string(const Tensor& x);
/// Prints it as `to_string` gives it.
BK_API std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace bk
