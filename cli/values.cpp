#include "values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace bk::cli {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

template <class T>
std::optional<T> read(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} && parsed.ptr == text.data() + text.size() ? std::optional(value)
                                                                             : std::nullopt;
}

[[noreturn]] void refuse(std::string_view option, std::string_view text,
                         std::string_view expected) {
  throw UsageError(fmt::format("{}: \"{}\" is not {}", option, text, expected));
}

}  // namespace

std::int64_t parse_count(std::string_view option, std::string_view text, std::int64_t least,
                         std::int64_t most) {
  const auto count = read<std::int64_t>(text);
  if (!count || *count < least || *count > most)
    refuse(option, text, fmt::format("a whole number from {} to {}", least, most));
  return *count;
}

double parse_number(std::string_view option, std::string_view text) {
  const auto number = read<double>(text);
  if (!number || !std::isfinite(*number)) refuse(option, text, "a finite number, such as 3.21");
  return *number;
}

DType parse_precision(std::string_view text) {
  const std::string lower = lower_case(text);
  if (lower != "float32" && lower != "float64") refuse("--precision", text, "float32 or float64");
  return lower == "float32" ? float32 : float64;
}

Shape parse_size(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  const std::int64_t first = read<std::int64_t>(text.substr(0, cross)).value_or(0);
  const std::int64_t second = cross == std::string_view::npos
                                  ? first
                                  : read<std::int64_t>(text.substr(cross + 1)).value_or(0);
  if (first < 1 || second < 1)
    refuse("--size", text, "one or two positive whole numbers, such as 200 or 640x480");
  if (first > (std::int64_t{1} << 58) / second)
    throw UsageError(fmt::format("--size: {} overflows: the limit is 2^58 elements", text));
  return {first, second};
}

workloads::RadarSource parse_source(std::string_view text) {
  if (std::ranges::count(text, ',') != 2)
    refuse("--source", text, "three numbers y,x,phase, such as 100,0,1.5");
  const std::size_t first = text.find(',');
  const std::size_t second = text.rfind(',');
  return {parse_number("--source", text.substr(0, first)),
          parse_number("--source", text.substr(first + 1, second - first - 1)),
          parse_number("--source", text.substr(second + 1))};
}

signal::Window parse_window(std::string_view text) {
  std::size_t comma = text.find(',');
  signal::Window window(lower_case(text.substr(0, comma)));
  while (comma != std::string_view::npos) {
    text.remove_prefix(comma + 1);
    comma = text.find(',');
    window.parameters.push_back(parse_number("--window", text.substr(0, comma)));
  }
  return window;
}

std::string extension_of(const std::filesystem::path& path) {
  return lower_case(path.extension().string());
}

}  // namespace bk::cli
