#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "bk/tensor.hpp"

namespace bk::conformance {

using Tensors = std::vector<Tensor>;

/// The shape, layout or values that a trial's operands have.
enum class Form : std::uint8_t {
  empty,
  scalar,
  odd,
  prime,
  broadcast,
  reversed,
  offset,
  transposed,
  special,
  large,
  long_rows
};

inline constexpr std::array<std::string_view, 11> form_names{
    "empty",  "0-d",        "odd",     "prime", "broadcast", "reversed",
    "offset", "transposed", "special", "large", "long"};

/// Makes a trial's operands. One seed gives the same ones on every device and machine.
class BK_API Operands {
 public:
  Operands(Device& device, DType dtype, Form form, std::uint64_t seed)
      : device_(device), dtype_(dtype), form_(form), random_(seed) {}

  DType dtype() const { return dtype_; }
  Device& device() const { return device_; }

  /// The form's own shape, which may be empty or have no axes.
  Shape any_shape() const;
  /// Three axes, of which only the first may be empty.
  Shape cube() const;

  /// Floats lie in [-1, 3), and integers in [-4, 12). The special form adds NaN, infinities, zeros
  /// and the extreme integers.
  Tensor values(const Shape& shape) { return values(shape, dtype_); }
  Tensor values(const Shape& shape, DType dtype);
  /// Values whose products are exact in any order, and do not overflow.
  Tensor factors(const Shape& shape);
  /// In [lowest, bound).
  Tensor indices(const Shape& shape, std::int64_t lowest, std::int64_t bound);

  /// The whole buffers that the operands are views of.
  const Tensors& buffers() const { return buffers_; }

 private:
  /// `draw` gives the elements of a buffer, and the result is the form's view of it.
  template <class T, class Draw>
  Tensor make(const Shape& shape, DType dtype, Draw draw);

  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }
  double real_value();
  std::int64_t integer_value(DType dtype);

  Device& device_;
  DType dtype_;
  Form form_;
  std::mt19937_64 random_;
  Tensors buffers_;
};

}  // namespace bk::conformance
