#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace bk::cli {

/// A line of text as an image. Every line has the same height.
struct Lettering {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> ink;  ///< From 0 for none to 255, row by row from the top.
};

/// Sets ASCII text in DejaVu Sans, 14 pixels to the em.
Lettering letter(std::string_view text);

/// Turned a quarter, to read upwards.
Lettering turned(const Lettering& line);

}  // namespace bk::cli
