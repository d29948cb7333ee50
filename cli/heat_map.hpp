#pragma once

#include <string>
#include <vector>

#include "bk/tensor.hpp"
#include "pictures.hpp"

/// Pictures of a matrix with labelled axes and a colour scale. Save one with
/// `save_png(path, draw(map), heat_palette(colours))`, or make frames for `save_gif`.
namespace bk::cli {

struct HeatAxis {
  std::string label;  ///< With its unit: "Range (m)".
  double first = 0;   ///< The coordinate at the centre of the first cell.
  double step = 1;    ///< From one cell to the next. It is positive.
  /// The axis's length in the picture. With 0, each cell gets the fewest pixels that make 512.
  int pixels = 0;
};

struct HeatScale {
  std::string label = "dB";
  /// The values of the darkest and the lightest colour. `high` is the greater.
  double low = -60;
  double high = 0;
};

/// A point to ring, in the axes' coordinates.
struct Mark {
  double x = 0;
  double y = 0;
};

struct HeatMap {
  Tensor values;  ///< Real [y, x], such as decibels. Row 0 is drawn at the bottom.
  HeatAxis x;
  HeatAxis y;
  HeatScale scale = {};
  std::string title = {};
  std::vector<Mark> marks = {};
};

/// A pixel that covers several cells shows the greatest, so that no peak is lost. The picture's
/// size depends only on the shape of the values, the axes and the scale.
Picture draw(const HeatMap& map);

enum class HeatColours : std::uint8_t {
  grey,    ///< From black to white.
  colour,  ///< From dark violet through blue and green to yellow.
};

Palette heat_palette(HeatColours colours);

}  // namespace bk::cli
