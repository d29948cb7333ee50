#include "src/conformance/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "bk/plugin/storage.hpp"

namespace bk::conformance {
namespace {

using Complex = std::complex<double>;

/// A tensor's elements, read with no help from its backend beyond a copy.
class Elements {
 public:
  explicit Elements(const Tensor& x)
      : dtype_(x.dtype()), bytes_(static_cast<std::size_t>(x.size()) * itemsize(dtype_)) {
    x.copy_bytes_to(bytes_);
  }

  bool has_same_bytes(const Elements& other, std::int64_t at) const {
    return std::memcmp(address(at), other.address(at), itemsize(dtype_)) == 0;
  }

  Complex operator[](std::int64_t at) const {
    return {part(at, 0), is_complex(dtype_) ? part(at, 1) : 0};
  }

  std::string text(std::int64_t at) const {
    if (dtype_ == bool_) return std::to_string(static_cast<int>(*address(at)));
    if (is_integer(dtype_))
      return to_string(from_bytes({address(at), itemsize(dtype_)}, {}, dtype_,
                                  open_device({.backend = "reference"})));
    return is_complex(dtype_) ? fmt::format("({}, {})", part(at, 0), part(at, 1))
                              : fmt::format("{}", part(at, 0));
  }

 private:
  const std::byte* address(std::int64_t at) const {
    return bytes_.data() + static_cast<std::size_t>(at) * itemsize(dtype_);
  }

  double part(std::int64_t at, int number) const {
    const plugin::Word word = plugin::load_element(dtype_, bytes_.data(), at, number);
    return plugin::visit_computed(plugin::compute_type(dtype_), [&]<class T>(T) {
      return static_cast<double>(plugin::from_word<T>(word));
    });
  }

  DType dtype_;
  std::vector<std::byte> bytes_;
};

struct Tolerance {
  double each;
  double whole;
  double min_normal;
};

/// In units of the gap between 1 and the next value: 16 and 64, or 2 and 4 for the 16-bit floats.
Tolerance tolerance_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case float16: return {0x1p-9, 0x1p-8, 0x1p-14};
    case bfloat16: return {0x1p-6, 0x1p-5, 0x1p-126};
    case float32: return {0x1p-19, 0x1p-17, 0x1p-126};
    default: return {0x1p-48, 0x1p-46, 0x1p-1022};
  }
}

bool is_finite(Complex z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

double largest_finite(const Tensor& x) {
  const Elements elements(x);
  double largest = 0;
  for (std::int64_t at = 0; at < x.size(); ++at) {
    const Complex z = elements[at];
    if (is_finite(z)) largest = std::max({largest, std::abs(z.real()), std::abs(z.imag())});
  }
  return largest;
}

bool is_close(double result, double expected, double allowed) {
  return std::isfinite(expected)
             ? std::abs(result - expected) <= allowed
             : result == expected || (std::isnan(result) && std::isnan(expected));
}

}  // namespace

std::string difference(const Tensor& result, const Tensor& expected, Accuracy accuracy,
                       const std::vector<Tensor>& operands) {
  if (describe(result) != describe(expected))
    return fmt::format("the result is {}, and should be {}", describe(result), describe(expected));
  const DType dtype = expected.dtype();
  const Tolerance tolerance = tolerance_of(dtype);
  double scale = 1;
  bool through_complex = is_complex(dtype);
  if (accuracy >= Accuracy::whole) {
    scale = std::max(scale, largest_finite(expected));
    for (const Tensor& x : operands) {
      scale = std::max(scale, largest_finite(x));
      through_complex = through_complex || is_complex(x.dtype());
    }
  }

  const Elements found(result);
  const Elements wanted(expected);
  bool has_non_finite = false;
  for (std::int64_t at = 0; at < result.size() && accuracy == Accuracy::spectrum; ++at)
    has_non_finite = has_non_finite || !is_finite(found[at]);
  const auto agrees = [&](Complex a, Complex b) {
    if (accuracy == Accuracy::spectrum && !is_finite(b) && has_non_finite) return true;
    // In complex sums, whether a part is infinite or NaN depends on the order of the operations.
    if (accuracy == Accuracy::whole && through_complex && !is_finite(b)) return !is_finite(a);
    const auto size = [](double part) { return std::isfinite(part) ? std::abs(part) : 0; };
    const double own =
        std::max({size(b.real()), size(b.imag()), is_complex(dtype) ? 1 : tolerance.min_normal});
    const double allowed = accuracy == Accuracy::exact  ? 0
                           : accuracy == Accuracy::each ? tolerance.each * own
                                                        : tolerance.whole * scale;
    return is_close(a.real(), b.real(), allowed) && is_close(a.imag(), b.imag(), allowed);
  };
  for (std::int64_t at = 0; at < expected.size(); ++at) {
    if (found.has_same_bytes(wanted, at) ||
        (detail::is_inexact(dtype) && agrees(found[at], wanted[at])))
      continue;
    return fmt::format("element {} of {} is {}, and should be {}", at, describe(expected),
                       found.text(at), wanted.text(at));
  }
  return {};
}

}  // namespace bk::conformance
