#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

namespace bk::cli {

void print_json(const Json& json) {
  // File names need not be UTF-8.
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      std::cout << fmt::format("{:<{}}  ", row[i], widths[i]);
    std::cout << row.back() << '\n';
  }
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

std::string xml_escaped(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    const bool control = static_cast<unsigned char>(c) < ' ' && c != '\n';
    escaped += c == '&' || c == '<' || c == '>' || c == '"'
                   ? fmt::format("&#{};", static_cast<int>(c))
                   : std::string(1, control ? ' ' : c);
  }
  return escaped;
}

std::string format_seconds(double seconds) {
  const char* unit = "s";
  for (const char* smaller : {"ms", "us", "ns"}) {
    if (seconds >= 1) break;
    seconds *= 1000;
    unit = smaller;
  }
  return fmt::format("{:.{}f} {}", seconds, seconds < 10 ? 2 : seconds < 100 ? 1 : 0, unit);
}

std::string format_beside(double value, double spread) {
  if (!(spread > 0) || !std::isfinite(spread) || !std::isfinite(value))
    return fmt::format("{:.4g}", value);
  const int place = static_cast<int>(std::floor(std::log10(spread / 4))) - 1;
  if (place >= -7 && place <= 4) return fmt::format("{:.{}f}", value, std::max(-place, 0));
  const int first = static_cast<int>(std::floor(std::log10(std::max(std::abs(value), spread))));
  return fmt::format("{:.{}e}", value, std::min(first - place, 16));
}

double seconds_of(const std::function<void()>& job) {
  const auto start = std::chrono::steady_clock::now();
  job();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(const std::function<void()>& job) {
  const double first = seconds_of(job);
  if (first > 1) return first;
  // Quick jobs are timed in batches, so that reading the clock does not count.
  const int batch = static_cast<int>(std::clamp(1e-4 / seconds_of(job), 1.0, 1000.0));
  std::vector<double> times;
  for (double spent = 0; spent < 0.2; spent += times.back()) {
    times.push_back(seconds_of([&] {
      for (int i = 0; i < batch; ++i) job();
    }));
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / batch;
}

}  // namespace bk::cli
