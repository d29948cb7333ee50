#include "bar_chart.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report.hpp"
#include "svg.hpp"

namespace bk::cli {
namespace {

constexpr int margin = 20;
constexpr int bars_left = 150;
constexpr int max_bar_length = 400;
constexpr int chart_width = 640;
constexpr int row_height = 24;

}  // namespace

std::string bar_chart(const std::string& title, const std::vector<Panel>& panels) {
  int y = margin + 14;
  std::string body = svg_text(margin, y, R"(font-size="17" font-weight="bold")", title);
  for (const Panel& panel : panels) {
    y += row_height + 14;
    body += svg_text(margin, y, R"(font-weight="bold")", panel.title);
    const double slowest = std::ranges::max(panel.bars, {}, &Bar::seconds).seconds;
    for (const Bar& bar : panel.bars) {
      y += row_height;
      const double length = std::max(max_bar_length * bar.seconds / slowest, 1.0);
      body += svg_text(bars_left - 8, y, R"(text-anchor="end")", bar.label);
      body +=
          fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"17\" fill=\"#3d6fb4\"/>\n",
                      bars_left, y - 13, length);
      body += svg_text(bars_left + length + 6, y, R"(fill="#444")", format_seconds(bar.seconds));
    }
  }
  return svg_document(chart_width, y + margin, body);
}

}  // namespace bk::cli
