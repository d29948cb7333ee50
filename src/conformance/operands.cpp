#include "src/conformance/operands.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "bk/bk.hpp"

namespace bk::conformance {
namespace {

using std::int64_t;

/// Converts elements, so that the operands do not depend on the backend that is being checked.
Device& trusted_device() {
  static Device& device = open_device({.backend = "reference"});
  return device;
}

int64_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

}  // namespace

Shape Operands::any_shape() const {
  return form_ == Form::scalar ? Shape{} : form_ == Form::empty ? Shape{3, 0, 2} : cube();
}

Shape Operands::cube() const {
  switch (form_) {
    case Form::empty: return {0, 3, 2};
    case Form::scalar: return {1, 1, 1};
    case Form::prime: return {2, 17, 67};
    case Form::large: return {3, 66, 351};
    case Form::long_rows: return {1, 2, 17017};
    default: return {3, 5, 9};
  }
}

double Operands::real_value() {
  constexpr std::array<double, 5> specials{NAN, HUGE_VAL, -HUGE_VAL, 0.0, -0.0};
  if (form_ == Form::special && below(4) == 0) return specials[below(specials.size())];
  return static_cast<double>(random_() >> 11) * 0x1p-51 - 1;
}

int64_t Operands::integer_value(DType dtype) {
  if (dtype == bool_) return below(2);
  if (form_ != Form::special || below(2) == 0)
    return is_signed_integer(dtype) ? below(16) - 4 : below(12);
  const int64_t highest = INT64_MAX >> (64 - 8 * itemsize(dtype));
  return std::array<int64_t, 4>{highest, -highest - 1, -1, 0}[below(4)];
}

template <class T, class Draw>
Tensor Operands::make(const Shape& shape, DType dtype, Draw draw) {
  Shape stored = shape;
  if (form_ == Form::transposed) std::ranges::reverse(stored);
  // Each operand is broadcast along another axis.
  if (form_ == Form::broadcast && !shape.empty()) stored[static_cast<int>(below(shape.size()))] = 1;
  std::vector<Slice> window;
  for (int axis = 0; axis < shape.size() && form_ == Form::offset; ++axis) {
    const int64_t step = 1 + below(2);
    window.push_back({1, 1 + step * shape[axis], step});
    stored[axis] = step * shape[axis] + 2;
  }

  std::vector<T> elements(static_cast<std::size_t>(count_of(stored)));
  std::ranges::generate(elements, draw);
  const Tensor converted = astype(asarray(elements, stored, trusted_device()), dtype);
  std::vector<std::byte> bytes(elements.size() * itemsize(dtype));
  converted.copy_bytes_to(bytes);
  const Tensor& buffer = buffers_.emplace_back(from_bytes(bytes, stored, dtype, device_));
  switch (form_) {
    case Form::broadcast: return broadcast_to(buffer, shape);
    case Form::reversed: return flip(buffer);
    case Form::offset: return slice(buffer, window);
    case Form::transposed: return permute_dims(buffer);
    default: return buffer;
  }
}

Tensor Operands::values(const Shape& shape, DType dtype) {
  if (is_complex(dtype))
    return make<std::complex<double>>(shape, dtype, [&] {
      return std::complex<double>{real_value(), real_value()};
    });
  if (is_floating(dtype)) return make<double>(shape, dtype, [&] { return real_value(); });
  return make<int64_t>(shape, dtype, [&] { return integer_value(dtype); });
}

Tensor Operands::factors(const Shape& shape) {
  if (!is_floating(real_dtype(dtype_))) return values(shape);
  const int64_t rarity = std::max<int64_t>(count_of(shape) / 6, 1);
  const auto factor = [&] {
    const double sign = below(2) == 0 ? 1 : -1;
    return below(rarity) != 0 ? sign : below(2) == 0 ? 2 * sign : sign / 2;
  };
  if (!is_complex(dtype_)) return make<double>(shape, dtype_, factor);
  return make<std::complex<double>>(shape, dtype_, [&] {
    const double length = factor();
    return below(2) == 0 ? std::complex<double>(length, 0) : std::complex<double>(0, length);
  });
}

Tensor Operands::indices(const Shape& shape, int64_t lowest, int64_t bound) {
  return make<int64_t>(shape, form_ == Form::odd ? int32 : int64,
                       [&] { return lowest + below(bound - lowest); });
}

}  // namespace bk::conformance
