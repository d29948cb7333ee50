#include "ops/number_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "bk/plugin/storage.hpp"

namespace bk::detail {
namespace {

constexpr int max_decimals = 8;

double rounded_to(DType dtype, double value) {
  if (dtype == float16) return static_cast<float>(plugin::Float16(value));
  if (dtype == bfloat16) return static_cast<float>(plugin::BFloat16(value));
  return dtype == float32 ? static_cast<float>(value) : value;
}

/// The decimal number with the fewest digits that rounds to `value` in `dtype`.
double shortest_decimal(double value, DType dtype) {
  for (int decimals = 0; dtype != float64 && std::isfinite(value); ++decimals) {
    const std::string text = fmt::format("{:.{}e}", value, decimals);
    double decimal = 0;
    std::from_chars(text.data(), text.data() + text.size(), decimal);
    if (rounded_to(dtype, decimal) == value) return decimal;
  }
  return value;
}

/// A finite number's text, in the pieces that line up in a column.
struct Digits {
  Digits(double value, DType dtype, bool scientific, int limit) {
    std::array<char, 400> buffer{};
    const auto format = scientific ? std::chars_format::scientific : std::chars_format::fixed;
    const double shortest =
        !scientific && value == std::trunc(value) ? value : shortest_decimal(value, dtype);
    split({buffer.data(), std::to_chars(buffer.begin(), buffer.end(), shortest, format).ptr});
    if (std::ssize(fraction) <= limit) return;
    split({buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format, limit).ptr});
    fraction.erase(fraction.find_last_not_of('0') + 1);
  }

  void split(const std::string& text) {
    const std::size_t end = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), end);
    whole = text.substr(0, point);
    fraction = point < end ? text.substr(point + 1, end - point - 1) : "";
    exponent = text.substr(end);
  }

  std::string whole;
  std::string fraction;
  std::string exponent;  ///< "e+05", or empty.
};

bool needs_exponents(const std::vector<double>& values, DType dtype) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  const double large = dtype == float64 ? 1e8 : dtype == float32 ? 1e6 : 1e3;
  return most >= large || least < rounded_to(dtype, 1e-4) || most / least > 1000;
}

std::string special_text(double value, bool plus) {
  return std::string(value < 0 ? "-" : plus ? "+" : "") + (std::isnan(value) ? "nan" : "inf");
}

std::vector<std::string> float_words(const std::vector<double>& values, DType dtype, bool plus) {
  const bool scientific = needs_exponents(values, dtype);
  const auto digits_of = [&](double value) {
    Digits digits(value, dtype, scientific, max_decimals);
    if (plus && !std::signbit(value)) digits.whole.insert(0, "+");
    return digits;
  };
  std::size_t left = 0;
  std::size_t decimals = 0;
  std::size_t exponent = 0;
  std::size_t special = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      special = std::max(special, special_text(value, plus).size());
      continue;
    }
    const Digits digits = digits_of(value);
    left = std::max(left, digits.whole.size());
    decimals = std::max(decimals, digits.fraction.size());
    exponent = std::max(exponent, digits.exponent.size());
  }
  const std::size_t width = std::max(left + 1 + decimals + exponent, special);

  std::vector<std::string> words;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      words.push_back(fmt::format("{:>{}}", special_text(value, plus), width));
      continue;
    }
    Digits digits = digits_of(value);
    digits.fraction.resize(decimals, scientific ? '0' : ' ');
    if (scientific) digits.exponent.insert(2, exponent - digits.exponent.size(), '0');
    words.push_back(
        fmt::format("{:>{}}", digits.whole + "." + digits.fraction + digits.exponent, width));
  }
  return words;
}

std::vector<std::string> complex_words(const Tensor& x) {
  std::vector<double> real_parts;
  std::vector<double> imaginary_parts;
  for (const std::complex<double> z : x.to_vector<std::complex<double>>()) {
    real_parts.push_back(z.real());
    imaginary_parts.push_back(z.imag());
  }
  std::vector<std::string> words = float_words(real_parts, real_dtype(x.dtype()), false);
  std::vector<std::string> tails = float_words(imaginary_parts, real_dtype(x.dtype()), true);
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] += tails[i].insert(tails[i].find_last_not_of(' ') + 1, "j");
  return words;
}

std::vector<std::string> exact_words(const Tensor& x) {
  std::vector<std::string> words;
  for (const std::uint64_t bits : x.to_vector<std::uint64_t>()) {
    words.push_back(x.dtype() == bool_    ? (bits != 0 ? " True" : "False")
                    : x.dtype() == uint64 ? std::to_string(bits)
                                          : std::to_string(static_cast<std::int64_t>(bits)));
  }
  const std::size_t width = std::ranges::max(words, {}, &std::string::size).size();
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

std::string float_text(double value, DType dtype, std::string_view if_whole) {
  if (!std::isfinite(value)) return special_text(value, false);
  const double large = dtype == float64 ? 1e16 : dtype == float32 ? 1e6 : 1e3;
  const bool scientific = value != 0 && (std::abs(value) >= large || std::abs(value) < 1e-4);
  const Digits digits(value, dtype, scientific, 400);
  return digits.whole +
         (!digits.fraction.empty() ? "." + digits.fraction
          : scientific             ? ""
                                   : std::string(if_whole)) +
         digits.exponent;
}

}  // namespace

std::vector<std::string> aligned_words(const Tensor& x) {
  if (is_complex(x.dtype())) return complex_words(x);
  return is_floating(x.dtype()) ? float_words(x.to_vector<double>(), x.dtype(), false)
                                : exact_words(x);
}

std::string scalar_text(const Tensor& x) {
  if (x.dtype() == bool_) return x.item<bool>() ? "True" : "False";
  if (is_integer(x.dtype()))
    return x.dtype() == uint64 ? std::to_string(x.item<std::uint64_t>())
                               : std::to_string(x.item<std::int64_t>());
  if (is_floating(x.dtype())) return float_text(x.item<double>(), x.dtype(), ".0");
  const auto z = x.item<std::complex<double>>();
  std::string imaginary = float_text(z.imag(), real_dtype(x.dtype()), "") + "j";
  if (z.real() == 0 && !std::signbit(z.real())) return imaginary;
  return "(" + float_text(z.real(), real_dtype(x.dtype()), "") + (imaginary[0] == '-' ? "" : "+") +
         imaginary + ")";
}

}  // namespace bk::detail
