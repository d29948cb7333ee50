// A sampler's draws as a table for people to read.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ostream>

#include "bk/mcmc.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"

namespace bk::mcmc {
namespace {

/// Down to two digits of a quarter of `sd`, which is about the error of a few effective draws.
std::string rounded_beside(double value, double sd) {
  if (!std::isnormal(sd) || !std::isfinite(value)) return fmt::format("{:.4g}", value);
  const auto exponent = [](double x) { return static_cast<int>(std::floor(std::log10(x))); };
  const int last = exponent(sd / 4) - 1, first = exponent(std::max(std::abs(value), sd));
  return last < -7 || last > 4 ? fmt::format("{:.{}e}", value, std::min(first - last, 16))
                               : fmt::format("{:.{}f}", value, std::max(-last, 0));
}

std::string without_controls(std::string name) {
  for (char& c : name) c = std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
  return name;
}

}  // namespace

std::string summary_table(std::span<const Summary> summaries, std::span<const std::string> names) {
  if (!names.empty() && names.size() != summaries.size())
    detail::fail<ValueError>("summary_table: {} names are given for {} summaries", names.size(),
                             summaries.size());
  constexpr std::size_t columns = 9;
  std::vector<std::array<std::string, columns>> rows{
      {"parameter", "mean", "sd", "5%", "50%", "95%", "R-hat", "bulk ESS", "tail ESS"}};
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const Summary& s = summaries[i];
    const auto shown = [&](double value) { return rounded_beside(value, s.sd); };
    rows.push_back({names.empty() ? std::to_string(i) : without_controls(names[i]), shown(s.mean),
                    shown(s.sd), shown(s.q5), shown(s.median), shown(s.q95),
                    fmt::format("{:.3f}", s.r_hat), fmt::format("{:.0f}", s.ess_bulk),
                    fmt::format("{:.0f}", s.ess_tail)});
  }
  std::array<std::size_t, columns> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < columns; ++i)
      widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < columns; ++i) text += fmt::format("{:<{}}", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

std::string Samples::summary(const WarningOptions& options, std::int64_t max_rows) const {
  if (max_rows < 0) detail::fail<ValueError>("summary: max_rows must not be negative");
  if (!draws.has_value() || draws.ndim() < 2 || draws.shape(0) == 0 || draws.shape(1) == 0)
    return "No draws\n";
  const std::int64_t size = draws[0][0].size(), shown = std::min(size, max_rows);
  const Tensor table = reshape(draws, {draws.shape(0), draws.shape(1), size});
  WarningOptions judged = options;
  std::vector<Summary> first;
  if (options.summaries.empty()) first = summarize(slice_axis(table, 2, {.stop = shown}));
  if (options.summaries.empty() && shown == size) judged.summaries = first;
  // This also checks that there are as many names and summaries as elements.
  const std::vector<std::string> doubts = warnings(judged);

  std::string text = fmt::format("{} chain{} of {} draws\n", draws.shape(0),
                                 draws.shape(0) == 1 ? "" : "s", draws.shape(1));
  const auto head = [&](auto all) { return all.first(std::min<std::size_t>(all.size(), shown)); };
  text += summary_table(options.summaries.empty() ? first : head(options.summaries),
                        head(options.names));
  if (shown < size) text += fmt::format("and {} more\n", size - shown);
  for (const std::string& doubt : doubts) text += "warning: " + without_controls(doubt) + '\n';
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Samples& samples) {
  return stream << samples.summary();
}

}  // namespace bk::mcmc
