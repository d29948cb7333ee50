// The SVG of a fit's traces and of the groups' intervals.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "bk/bk.hpp"
#include "fit.hpp"
#include "report.hpp"
#include "svg.hpp"

namespace bk::cli {
namespace {

constexpr int width = 860, left = 80, trace_width = 620, interval_x = 730, panel_height = 80,
              panel_gap = 42;
constexpr std::size_t max_panels = 40, max_groups = 200, max_labelled_groups = 40;
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};

/// A framed area, with a scale of values up its left side.
struct Frame {
  double y_of(double value) const {
    return top + height * (1 - (value - low) / (high > low ? high - low : 1));
  }

  std::string draw(const std::string& title, int frame_width) const {
    std::string svg = svg_text(left, top - 7, R"(font-weight="bold")", title);
    svg += fmt::format(
        "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" fill=\"none\" stroke=\"#bbb\"/>\n",
        left, top, frame_width, height);
    for (const double value : {low, high})
      svg +=
          svg_text(left - 6, y_of(value) + (value == low ? 0 : 9),
                   R"(text-anchor="end" font-size="11")", format_beside(value, (high - low) / 4));
    return svg;
  }

  std::string interval(double x, const mcmc::Summary& summary, double radius) const {
    return fmt::format(
        "<path d=\"M{0:.1f} {1:.1f}V{2:.1f}\" stroke=\"#333\"/><circle cx=\"{0:.1f}\" "
        "cy=\"{3:.1f}\" r=\"{4}\" fill=\"#333\"/>\n",
        x, y_of(summary.q5), y_of(summary.q95), y_of(summary.median), radius);
  }

  int top;
  int height;
  double low;
  double high;
};

/// Draws that share a column of pixels are shown by their extremes.
std::string trace(const Frame& frame, const std::vector<double>& draws, const char* colour) {
  const std::size_t columns = std::min<std::size_t>(draws.size(), trace_width);
  std::string points;
  for (std::size_t column = 0; column < columns; ++column) {
    const auto [least, most] =
        std::minmax_element(draws.begin() + column * draws.size() / columns,
                            draws.begin() + (column + 1) * draws.size() / columns);
    const double x = left + (column + 0.5) * trace_width / columns;
    points += fmt::format("{0:.1f},{1:.1f} {0:.1f},{2:.1f} ", x, frame.y_of(*std::min(least, most)),
                          frame.y_of(*std::max(least, most)));
  }
  return fmt::format(
      "<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"0.6\" "
      "opacity=\"0.6\"/>\n",
      points, colour);
}

std::string parameter_panel(const Fit& fit, std::size_t number, int top) {
  const Tensor chains = moveaxis(fit.samples.draws, 2, 0)[static_cast<std::int64_t>(number)];
  const mcmc::Summary& summary = fit.summaries[number];
  const Frame frame{top, panel_height, min(chains).item<double>(), max(chains).item<double>()};
  std::string svg = frame.draw(fit.names[number], trace_width);
  for (std::int64_t chain = 0; chain < chains.shape(0); ++chain)
    svg += trace(frame, chains[chain].to_vector<double>(), colours[chain % colours.size()]);
  svg += svg_text(left + trace_width, top - 7, R"(text-anchor="end" font-size="11")",
                  fmt::format("R-hat {:.3f}, bulk ESS {:.0f}", summary.r_hat, summary.ess_bulk));
  svg += frame.interval(interval_x, summary, 3);
  // The labels keep apart, however narrow the interval.
  const double middle = frame.y_of(summary.median);
  const auto label = [&](const char* name, double value, double y) {
    return svg_text(interval_x + 10, y + 4, R"(font-size="11")",
                    name + format_beside(value, summary.sd));
  };
  return svg + label("95%: ", summary.q95, std::min(frame.y_of(summary.q95), middle - 12)) +
         label("50%: ", summary.median, middle) +
         label("5%: ", summary.q5, std::max(frame.y_of(summary.q5), middle + 12));
}

std::string group_panel(const Fit& fit, const std::vector<std::string>& groups, int top) {
  const std::span<const mcmc::Summary> effects = std::span(fit.summaries).subspan(fit.main_count);
  std::vector<std::size_t> order(effects.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t group) { return effects[group].median; });
  const std::size_t shown = std::min(order.size(), max_groups);
  const double reach = 1.05 * std::max(-std::ranges::min(effects, {}, &mcmc::Summary::q5).q5,
                                       std::ranges::max(effects, {}, &mcmc::Summary::q95).q95);
  const Frame frame{top, 2 * panel_height, -reach, reach};
  constexpr int frame_width = width - left - 20;
  std::string svg =
      frame.draw(fmt::format("Group effects in order, with 90% intervals{}",
                             shown < order.size()
                                 ? fmt::format(": {} of {}, evenly spaced", shown, order.size())
                                 : ""),
                 frame_width);
  svg += fmt::format("<path d=\"M{} {:.1f}h{}\" stroke=\"#bbb\"/>\n", left, frame.y_of(0),
                     frame_width);
  for (std::size_t i = 0; i < shown; ++i) {
    const std::size_t group = order[i * (order.size() - 1) / std::max<std::size_t>(shown - 1, 1)];
    const double x = left + (i + 0.5) * frame_width / shown;
    svg += frame.interval(x, effects[group], shown > 100 ? 1.2 : 2.5);
    const int y = top + frame.height + 12;
    if (shown <= max_labelled_groups)
      svg += svg_text(
          x + 3, y,
          fmt::format(R"x(text-anchor="end" font-size="11" transform="rotate(-45 {:.1f} {})")x",
                      x + 3, y),
          groups[group]);
  }
  return svg;
}

}  // namespace

std::string trace_panels(const Fit& fit, int& top) {
  const std::int64_t chains = fit.samples.draws.shape(0);
  std::string svg = svg_text(left, top + 30, R"(font-size="17" font-weight="bold")",
                             fmt::format("Traces and intervals: {} chain{} of {} draws", chains,
                                         chains == 1 ? "" : "s", fit.samples.draws.shape(1)));
  top += 70;
  for (std::size_t number = 0; number < fit.main_count; ++number) {
    if (number >= max_panels - 2 && number + 2 < fit.main_count) continue;
    svg += parameter_panel(fit, number, top);
    top += panel_height + panel_gap;
  }
  return svg;
}

std::string fit_plot(const Fit& fit, const std::vector<std::string>& groups) {
  int top = 0;
  const std::string svg = trace_panels(fit, top);
  return svg_document(width,
                      top + 2 * panel_height + (groups.size() <= max_labelled_groups ? 90 : 20),
                      svg + group_panel(fit, groups, top));
}

}  // namespace bk::cli
