// Reads the settings from the environment and the configuration file.

#include "bk/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "src/core/fail.hpp"
#include "src/core/mpirun.hpp"

namespace bk {
namespace {

namespace fs = std::filesystem;
using detail::fail;

constexpr std::array<std::string_view, 6> keys{"backend",         "precision",     "threads",
                                               "memory_cache_mb", "deterministic", "native_code"};
constexpr int max_threads = 1024;
constexpr int max_cache_mb = 1 << 30;

std::string with_case(std::string_view text, int (*change)(int)) {
  std::string changed(text);
  std::ranges::transform(changed, changed.begin(), [&](unsigned char c) { return change(c); });
  return changed;
}

std::optional<std::string> environment(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

int parse_count(const std::string& where, const std::string& text, int most) {
  int count = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, count);
  if (parsed.ec != std::errc{} || parsed.ptr != end || count < 0 || count > most) {
    fail<ConfigError>("{}: \"{}\" is not a whole number from 0 to {}", where, text, most);
  }
  return count;
}

bool parse_flag(const std::string& where, std::string_view written) {
  const std::string text = with_case(written, std::tolower);
  if (text != "true" && text != "1" && text != "false" && text != "0")
    fail<ConfigError>("{}: \"{}\" is not true or false", where, written);
  return text == "true" || text == "1";
}

/// Gives the setting `key` the value that `written` spells, unless it has one.
void fill(Settings& settings, std::string_view key, std::string_view written,
          const std::string& where) {
  const std::string text = with_case(written, std::tolower);
  if (key == "backend" && !settings.backend) {
    settings.backend = written;
  } else if (key == "precision" && !settings.precision) {
    if (text != "float32" && text != "float64")
      fail<ConfigError>("{}: \"{}\" is not float32 or float64", where, written);
    settings.precision = text == "float32" ? float32 : float64;
  } else if (key == "threads" && !settings.threads) {
    settings.threads = parse_count(where, text, max_threads);
  } else if (key == "memory_cache_mb" && !settings.memory_cache_mb) {
    settings.memory_cache_mb = parse_count(where, text, max_cache_mb);
  } else if (key == "deterministic" && !settings.deterministic) {
    settings.deterministic = parse_flag(where, written);
  } else if (key == "native_code" && !settings.native_code) {
    settings.native_code = parse_flag(where, written);
  }
}

std::optional<fs::path> config_file() {
  std::error_code unreadable;
  if (const auto named = environment("BK_CONFIG")) {
    if (!fs::exists(*named, unreadable) || fs::is_directory(*named, unreadable)) {
      fail<ConfigError>("BK_CONFIG: there is no file {}", *named);
    }
    return *named;
  }
  const fs::path folder =
      environment("XDG_CONFIG_HOME").value_or(environment("HOME").value_or("") + "/.config");
  const fs::path file = folder / "bktensor" / "config.toml";
  return fs::exists(file, unreadable) ? std::optional(file) : std::nullopt;
}

void fill_from_file(Settings& settings, const fs::path& file) {
  toml::table table;
  try {
    table = toml::parse_file(file.string());
  } catch (const toml::parse_error& error) {
    fail<ConfigError>("{}:{}: {}", file.string(), error.source().begin.line, error.description());
  }
  for (const auto& [key, node] : table) {
    const std::string where =
        fmt::format("{}:{}: {}", file.string(), key.source().begin.line, key.str());
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      fail<ConfigError>("{}: unknown setting. Known: {}", where, fmt::join(keys, ", "));
    }
    if (!node.is_value())
      fail<ConfigError>("{}: one value is expected, not a list or table", where);
    if (key.str() == "backend" && !node.is_string())
      fail<ConfigError>("{}: a name in quotes is expected", where);
    std::ostringstream text;
    text << toml::toml_formatter(node, toml::format_flags::none);
    fill(settings, key.str(), node.value_or(text.str()), where);
  }
}

}  // namespace

Settings resolve(const Settings& settings, const Settings& defaults) {
  Settings chosen = settings;
  for (const std::string_view key : keys) {
    const std::string variable = "BK_" + with_case(key, std::toupper);
    if (const auto value = environment(variable)) fill(chosen, key, *value, variable);
  }
  if (const auto file = config_file()) fill_from_file(chosen, *file);

  const DType precision = chosen.precision.value_or(defaults.precision.value_or(float32));
  if (precision != float32 && precision != float64)
    fail<ConfigError>("precision: {} is not float32 or float64", name(precision));
  int threads = chosen.threads.value_or(defaults.threads.value_or(0));
  if (threads == 0 && detail::mpirun_environment().ranks_on_host > 1)
    threads = detail::cores_of_rank();
  const int cache_mb = chosen.memory_cache_mb.value_or(defaults.memory_cache_mb.value_or(2048));
  return {chosen.backend.value_or(defaults.backend.value_or("cpu")),
          precision,
          parse_count("threads", std::to_string(threads), max_threads),
          parse_count("memory_cache_mb", std::to_string(cache_mb), max_cache_mb),
          chosen.deterministic.value_or(defaults.deterministic.value_or(false)),
          chosen.native_code.value_or(defaults.native_code.value_or(true))};
}

}  // namespace bk
