// The SVG of a mixed model's effects and residuals.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "command.hpp"
#include "glmm/fit.hpp"
#include "svg.hpp"

namespace bk::cli {
namespace {

using workloads::Estimate;

constexpr int page_width = 860, margin = 80, half_width = 330, second_column = 500;
constexpr std::size_t max_rows = 40, max_group_panels = 12, max_levels_shown = 200,
                      max_labelled_levels = 40, max_points = 2000, max_label_bytes = 14,
                      bin_count = 20;
constexpr const char* blue = "#0072b2";
constexpr const char* orange = "#d55e00";

/// Maps a range of values to pixels.
struct Axis {
  /// It covers the finite `values`, with a little room at each end.
  Axis(const std::vector<double>& values, double first_pixel, double last_pixel)
      : from(first_pixel), to(last_pixel) {
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (low > high) low = high = 0;
    const double room = std::max(high > low ? (high - low) / 25 : 1, std::abs(high) * 1e-9);
    low -= room;
    high += room;
  }

  double at(double value) const {
    return from + (to - from) * std::clamp((value - low) / (high - low), 0.0, 1.0);
  }

  /// A few round values, with their labels.
  std::vector<std::pair<double, std::string>> ticks() const {
    const double least = (high - low) / 6, power = std::pow(10, std::floor(std::log10(least)));
    const double step = power * (least > 5 * power ? 10 : least > 2 * power ? 5 : 2);
    std::vector<std::pair<double, std::string>> list;
    for (int i = 0; i < 7; ++i) {
      const double value = (std::ceil(low / step) + i) * step;
      if (value <= high) list.emplace_back(at(value), fmt::format("{:.8g}", value));
    }
    return list;
  }

  double from;
  double to;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};

std::string line(double x1, double y1, double x2, double y2, const char* colour) {
  if (std::isnan(x1 + y1 + x2 + y2)) return "";
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2,
                     colour);
}

std::string dot(double x, double y, double radius, const char* colour, double opacity = 1) {
  if (std::isnan(x + y)) return "";
  return fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\" fill=\"{}\" opacity=\"{}\"/>\n",
                     x, y, radius, colour, opacity);
}

std::string small_text(double x, double y, const char* anchor, const std::string& text) {
  return svg_text(x, y, fmt::format(R"(text-anchor="{}" font-size="11")", anchor), text);
}

/// Cut between characters, to about `most` of them.
std::string shortened(const std::string& text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0U) == 0x80) --most;
  return text.substr(0, most) + "...";
}

/// A framed area with a title, and scales where they are asked for.
std::string frame(const std::string& title, const Axis& x, const Axis& y, bool x_scale,
                  bool y_scale) {
  std::string svg = svg_text(x.from, y.to - 8, R"(font-weight="bold")", title);
  if (x_scale) {
    for (const auto& [pixel, label] : x.ticks())
      svg += line(pixel, y.from, pixel, y.to, "#eee") +
             small_text(pixel, y.from + 14, "middle", label);
  }
  if (y_scale) {
    for (const auto& [pixel, label] : y.ticks())
      svg += line(x.from, pixel, x.to, pixel, "#eee") +
             small_text(x.from - 6, pixel + 4, "end", label);
  }
  return svg + fmt::format(
                   "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" fill=\"none\" "
                   "stroke=\"#bbb\"/>\n",
                   x.from, y.to, x.to - x.from, y.from - y.to);
}

/// 0, and all that the estimates and their intervals reach.
std::vector<double> extent_of(std::span<const Estimate> estimates) {
  std::vector<double> values{0};
  for (const Estimate& e : estimates) values.insert(values.end(), {e.estimate, e.lower, e.upper});
  return values;
}

/// The places of up to `most` of `count` things, evenly spaced from the first to the last.
std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most) {
  std::vector<std::size_t> places(std::min(count, most));
  for (std::size_t i = 1; i < places.size(); ++i) places[i] = i * (count - 1) / (places.size() - 1);
  return places;
}

std::string fixed_panel(const std::vector<Estimate>& all, int& top) {
  // The intercept is often so far from the rest that it would hide their intervals.
  const bool skips_first = all.size() > 1 && all[0].name == "intercept";
  const std::span<const Estimate> others = std::span(all).subspan(skips_first ? 1 : 0),
                                  shown = others.first(std::min(others.size(), max_rows));
  if (shown.empty()) return "";
  const int height = 22 * static_cast<int>(shown.size()) + 10;
  const Axis x(extent_of(shown), 230, 630), y({}, top + height, top);
  std::string svg = frame(
      fmt::format("Fixed effects{}, with 95% intervals{}", skips_first ? " but the intercept" : "",
                  shown.size() < others.size() ? fmt::format(": the first {}", max_rows) : ""),
      x, y, true, false);
  svg += line(x.at(0), y.from, x.at(0), y.to, "#888");
  double row = top + 16;
  for (const Estimate& e : shown) {
    const auto figure = [&](double value) { return format_beside(value, e.standard_error); };
    svg += small_text(x.from - 8, row + 4, "end", shortened(e.name, 32)) +
           line(x.at(e.lower), row, x.at(e.upper), row, blue) +
           dot(x.at(e.estimate), row, 3, blue) +
           small_text(
               x.to + 8, row + 4, "start",
               fmt::format("{} ({} to {})", figure(e.estimate), figure(e.lower), figure(e.upper)));
    row += 22;
  }
  top += height + 60;
  return svg;
}

std::string levels_panel(const workloads::GroupEffects& effects, int& top) {
  std::vector<Estimate> levels = effects.levels;
  std::erase_if(levels, [](const Estimate& level) { return std::isnan(level.estimate); });
  std::ranges::stable_sort(levels, {}, &Estimate::estimate);
  const std::vector<std::size_t> shown = evenly_spaced(levels.size(), max_levels_shown);
  const bool labelled = shown.size() <= max_labelled_levels;
  const Axis x({}, margin, second_column + half_width), y(extent_of(levels), top + 150, top);
  std::string svg =
      frame(fmt::format("{} by {}, with 95% intervals{}", shortened(effects.coefficient, 28),
                        shortened(effects.group, 28),
                        shown.size() < levels.size()
                            ? fmt::format(": {} of {} groups", shown.size(), levels.size())
                            : ""),
            x, y, false, true);
  svg += line(x.from, y.at(0), x.to, y.at(0), "#888");
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const Estimate& level = levels[shown[i]];
    const double at = x.from + (i + 0.5) * (x.to - x.from) / shown.size();
    svg += line(at, y.at(level.lower), at, y.at(level.upper), labelled ? blue : "#9cc7e0") +
           dot(at, y.at(level.estimate), labelled ? 2.5 : 1.5, blue);
    if (labelled)
      svg += svg_text(
          at + 3, y.from + 12,
          fmt::format(R"x(text-anchor="end" font-size="11" transform="rotate(-45 {:.1f} {})")x",
                      at + 3, y.from + 12),
          shortened(level.name, max_label_bytes));
  }
  std::size_t longest = 0;
  for (const Estimate& level : levels) longest = std::max(longest, level.name.size());
  top += 195 + (labelled ? 10 + 5 * static_cast<int>(std::min(longest, max_label_bytes + 2)) : 0);
  return svg;
}

struct Point {
  double x = 0;
  double y = 0;
};

/// The finite pairs, in the order of x.
std::vector<Point> points_of(const std::vector<double>& x, const std::vector<double>& y) {
  std::vector<Point> points;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i] + y[i])) points.push_back({x[i], y[i]});
  }
  std::ranges::stable_sort(points, {}, &Point::x);
  return points;
}

/// The means of runs of equal length, which show a trend that discrete responses hide.
std::vector<Point> binned(const std::vector<Point>& points) {
  std::vector<Point> means(std::min(bin_count, points.size() / 10));
  for (std::size_t bin = 0; bin < means.size(); ++bin) {
    const std::size_t start = bin * points.size() / means.size(),
                      end = (bin + 1) * points.size() / means.size();
    for (std::size_t i = start; i < end; ++i) {
      means[bin].x += points[i].x / (end - start);
      means[bin].y += points[i].y / (end - start);
    }
  }
  return means;
}

double normal_quantile(double share) {
  double low = -10, high = 10;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(-middle / std::sqrt(2)) / 2 < share ? low : high) = middle;
  }
  return low;
}

/// An even sample of many points, with the highest and the lowest, which matter most.
std::vector<Point> thinned(const std::vector<Point>& points) {
  if (points.size() <= max_points) return points;
  std::vector<Point> sample{std::ranges::min(points, {}, &Point::y),
                            std::ranges::max(points, {}, &Point::y)};
  for (const std::size_t i : evenly_spaced(points.size(), max_points)) sample.push_back(points[i]);
  return sample;
}

struct Scatter {
  std::string title;
  std::string x_name;
  std::vector<Point> points;
  std::vector<Point> means;
  double slope = 0;  ///< Of the line through 0 that the points should follow.
};

std::string scatter_panel(const Scatter& scatter, int left, int top) {
  std::vector<double> xs, ys;
  for (const Point& point : scatter.points) {
    xs.push_back(point.x);
    ys.push_back(point.y);
  }
  const Axis x(xs, left, left + half_width), y(ys, top + 240, top);
  const double start = scatter.slope == 0 ? x.low : std::max(x.low, y.low),
               end = scatter.slope == 0 ? x.high : std::min(x.high, y.high);
  std::string svg = frame(scatter.title, x, y, true, true) +
                    small_text((x.from + x.to) / 2, y.from + 30, "middle", scatter.x_name);
  if (start < end)
    svg += line(x.at(start), y.at(scatter.slope * start), x.at(end), y.at(scatter.slope * end),
                "#888");
  for (const Point& point : scatter.points)
    svg += dot(x.at(point.x), y.at(point.y), 1.8, blue, 0.4);
  for (const Point& point : scatter.means) svg += dot(x.at(point.x), y.at(point.y), 3, orange);
  return svg;
}

Scatter against_fitted(const std::string& title, const workloads::Residuals& residuals,
                       const std::vector<double>& values, double slope) {
  const std::vector<Point> points = points_of(residuals.fitted, values), means = binned(points);
  return {title,
          means.empty() ? "Fitted value" : "Fitted value. Orange dots are the means of bins.",
          thinned(points), means, slope};
}

Scatter against_normal(const std::vector<double>& pearson) {
  const std::vector<Point> sorted = points_of(pearson, pearson);
  Scatter scatter{"Pearson residuals in order", "Normal quantile", {}, {}, 1};
  for (const std::size_t i : evenly_spaced(sorted.size(), max_points))
    scatter.points.push_back({normal_quantile((i + 0.5) / sorted.size()), sorted[i].y});
  return scatter;
}

}  // namespace

std::string model_plot(const workloads::MixedModel& model, const workloads::Residuals& residuals) {
  std::string svg = svg_text(margin, 30, R"(font-size="15" font-weight="bold")",
                             shortened(model.design.formula().text(), 80));
  int top = 70;
  svg += fixed_panel(model.fixed_effects, top);
  for (std::size_t i = 0; i < std::min(model.group_effects.size(), max_group_panels); ++i)
    svg += levels_panel(model.group_effects[i], top);

  // Only a Gaussian model's residuals should be normal.
  const bool gaussian = model.design.rows().design.family == workloads::Family::gaussian;
  svg += scatter_panel(against_fitted("Pearson residuals", residuals, residuals.pearson, 0), margin,
                       top);
  svg +=
      scatter_panel(gaussian ? against_normal(residuals.pearson)
                             : against_fitted("Observed values", residuals, residuals.observed, 1),
                    second_column, top);
  top += 290;

  if (model.method == workloads::Method::nuts) {
    Fit fit{.samples = model.samples, .names = {}, .summaries = model.summaries};
    for (const auto* estimates : {&model.fixed_effects, &model.variance_components}) {
      for (const Estimate& estimate : *estimates) fit.names.push_back(shortened(estimate.name, 55));
    }
    fit.main_count = fit.names.size();
    svg += trace_panels(fit, top);
  }
  return svg_document(page_width, top, svg);
}

}  // namespace bk::cli
