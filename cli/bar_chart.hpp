#pragma once

#include <string>
#include <vector>

namespace bk::cli {

struct Bar {
  std::string label;
  double seconds;
};

struct Panel {
  std::string title;
  std::vector<Bar> bars;
};

/// An SVG document with the panels one above another, each on a linear scale of its own.
std::string bar_chart(const std::string& title, const std::vector<Panel>& panels);

}  // namespace bk::cli
