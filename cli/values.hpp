#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "bk/signal.hpp"
#include "bk/workloads/radar.hpp"

/// The values of options.
namespace bk::cli {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::int64_t parse_count(std::string_view option, std::string_view text, std::int64_t least,
                         std::int64_t most);
/// A finite number.
double parse_number(std::string_view option, std::string_view text);
DType parse_precision(std::string_view text);
/// "AxB", or "N" for "NxN".
Shape parse_size(std::string_view text);
workloads::RadarSource parse_source(std::string_view text);
/// "NAME", or "NAME,PARAMETER,...".
signal::Window parse_window(std::string_view text);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace bk::cli
