#include "bar_chart.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report.hpp"

namespace bk::cli {
namespace {

constexpr int margin = 20;
constexpr int bars_left = 150;
constexpr int longest_bar = 400;
constexpr int width = 640;
constexpr int row_height = 24;

std::string text_element(double x, int y, const std::string& attributes, const std::string& text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{}\" {}>{}</text>\n", x, y, attributes,
                     xml_escaped(text));
}

}  // namespace

std::string bar_chart(const std::string& title, const std::vector<Panel>& panels) {
  int y = margin + 14;
  std::string body = text_element(margin, y, R"(font-size="17" font-weight="bold")", title);
  for (const Panel& panel : panels) {
    y += row_height + 14;
    body += text_element(margin, y, R"(font-weight="bold")", panel.title);
    const double slowest = std::ranges::max(panel.bars, {}, &Bar::seconds).seconds;
    for (const Bar& bar : panel.bars) {
      y += row_height;
      const double length = std::max(longest_bar * bar.seconds / slowest, 1.0);
      body += text_element(bars_left - 8, y, R"(text-anchor="end")", bar.label);
      body +=
          fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{:.1f}\" height=\"17\" fill=\"#3d6fb4\"/>\n",
                      bars_left, y - 13, length);
      body +=
          text_element(bars_left + length + 6, y, R"(fill="#444")", format_seconds(bar.seconds));
    }
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" "
      "font-family=\"sans-serif\" font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" "
      "fill=\"white\"/>\n{2}</svg>\n",
      width, y + margin, body);
}

}  // namespace bk::cli
