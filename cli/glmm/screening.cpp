#include "screening.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"

namespace bk::cli {
namespace {

constexpr std::size_t min_rows_screened = 6;
constexpr double max_gap = 4;
/// From here up, counts are near enough to Gaussian.
constexpr double min_large_count = 30;
constexpr std::size_t max_lines_listed = 10;

/// The least and the greatest of the numbers that are not outliers. The range starts as the middle
/// 80%, and takes in each next number whose gap from it is at most `max_gap` times its extent.
/// So a long tail is taken in step by step, and outliers cannot hide one another.
std::pair<double, double> usual_range(std::vector<double> numbers) {
  if (numbers.size() < min_rows_screened) return {-HUGE_VAL, HUGE_VAL};
  std::size_t low = std::max<std::size_t>(numbers.size() / 10, 1), high = numbers.size() - 1 - low;
  // Only the tails need to be in order.
  const auto bottom = numbers.begin() + low, top = numbers.begin() + high;
  std::ranges::nth_element(numbers, bottom);
  std::nth_element(bottom + 1, top, numbers.end());
  std::sort(numbers.begin(), bottom);
  std::sort(top + 1, numbers.end());
  while (low > 0 || high + 1 < numbers.size()) {
    const double extent = numbers[high] - numbers[low],
                 below = low > 0 ? numbers[low] - numbers[low - 1] : HUGE_VAL,
                 above = high + 1 < numbers.size() ? numbers[high + 1] - numbers[high] : HUGE_VAL;
    // A column that is nearly all one value, such as a rare indicator, has no extent to go by yet.
    if (extent > 0 && std::min(below, above) > max_gap * extent) break;
    low > 0 && below <= above ? --low : ++high;
  }
  return {numbers[low], numbers[high]};
}

}  // namespace

std::optional<std::string> outlier_warning(const Table& table, const TableColumn& column,
                                           std::vector<double> numbers) {
  const auto [low, high] = usual_range(std::move(numbers));
  const std::vector<double> own = column.values.to_vector<double>();
  std::vector<std::int64_t> lines;
  for (std::size_t row = 0; row < own.size(); ++row) {
    if (own[row] < low || own[row] > high) lines.push_back(table.lines[row]);
  }
  if (table.sharded) lines = distributed::all_gather(asarray(lines)).to_vector<std::int64_t>();
  if (lines.empty()) return std::nullopt;

  std::ranges::sort(lines);
  const std::size_t listed = std::min(lines.size(), max_lines_listed);
  return fmt::format(
      "{} is far from the other values, which run from {} to {}. Remove any "
      "total or code for a missing value: the fit includes line{} {}{}",
      table.describe_cell(column, lines[0]), low, high, lines.size() == 1 ? "" : "s",
      fmt::join(std::span(lines).first(listed), ", "),
      listed < lines.size() ? fmt::format(" and {} more", lines.size() - listed) : "");
}

std::optional<std::string> response_note(const std::string& name,
                                         const std::vector<double>& numbers) {
  const auto has = [&](auto test) { return std::ranges::any_of(numbers, test); };
  if (has([](double y) { return y < 0 || y != std::floor(y); }) ||
      !has([](double y) { return y < min_large_count; }))
    return std::nullopt;
  const bool binary = !has([](double y) { return y > 1; });
  return fmt::format(
      "the response {} {}, but it is fitted as Gaussian. A {} model may suit it better",
      quoted_text(name), binary ? "is only 0 or 1" : "looks like counts",
      binary ? "logistic" : "Poisson");
}

}  // namespace bk::cli
