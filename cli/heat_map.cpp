#include "heat_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "lettering.hpp"

namespace bk::cli {
namespace {

// The palette holds the scale's levels, then shades of ink from paper to black, then the marks'
// red.
constexpr int level_count = 239;
constexpr int shade_count = 16;
constexpr std::uint8_t paper = level_count;
constexpr std::uint8_t black = paper + shade_count - 1;
constexpr std::uint8_t red = black + 1;

// In pixels.
constexpr int tick_length = 5;
constexpr int text_gap = 4;
constexpr int bar_width = 16;

/// A rectangle of pixels, counted from the top left.
struct Box {
  int left, top, width, height;
  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

/// Coordinates from `low` to `high`, laid over a number of pixels.
struct Ruler {
  double low, high;
  int pixels;
  double place(double coordinate) const { return (coordinate - low) / (high - low) * pixels; }
};

Ruler ruler_of(const HeatAxis& axis, std::int64_t cells) {
  const auto pixels = axis.pixels > 0 ? axis.pixels : (511 / cells + 1) * cells;
  return {axis.first - axis.step / 2, axis.first + axis.step * (cells - 0.5),
          static_cast<int>(pixels)};
}

struct Tick {
  int place;
  Lettering label;
};

/// At the multiples of 1, 2 or 5 times a power of ten, whichever first leaves `room` pixels
/// between.
std::vector<Tick> ticks_of(const Ruler& ruler, int room) {
  const double least = (ruler.high - ruler.low) * room / ruler.pixels;
  const double decade = std::pow(10, std::floor(std::log10(least)));
  const double step = decade * (least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10);
  std::vector<Tick> ticks;
  for (int i = 0; i <= ruler.pixels / room; ++i) {
    const double value = (std::ceil(ruler.low / step) + i) * step;
    if (!(value <= ruler.high)) break;
    ticks.push_back({std::min(static_cast<int>(ruler.place(value)), ruler.pixels - 1),
                     letter(fmt::format("{:g}", value))});
  }
  return ticks;
}

int widest(const std::vector<Tick>& ticks) {
  int width = 0;
  for (const Tick& tick : ticks) width = std::max(width, tick.label.width);
  return width;
}

/// Draws on a picture, and leaves out what falls beyond its edges.
struct Canvas {
  Picture picture;

  void set(int x, int y, std::uint8_t colour) {
    if (x >= 0 && x < picture.width && y >= 0 && y < picture.height)
      picture.pixels[y * picture.width + x] = colour;
  }

  void fill(const Box& box, std::uint8_t colour) {
    for (int y = box.top; y < box.bottom(); ++y) {
      for (int x = box.left; x < box.right(); ++x) set(x, y, colour);
    }
  }

  void outline(const Box& box) {
    for (const int y : {box.top - 1, box.bottom()})
      fill({box.left - 1, y, box.width + 2, 1}, black);
    for (const int x : {box.left - 1, box.right()}) fill({x, box.top, 1, box.height}, black);
  }

  /// With its middle at `x` and `y`.
  void write(const Lettering& text, int x, int y) {
    for (int row = 0; row < text.height; ++row) {
      for (int column = 0; column < text.width; ++column) {
        const int shade = text.ink[row * text.width + column] * shade_count / 256;
        if (shade > 0) set(x - text.width / 2 + column, y - text.height / 2 + row, paper + shade);
      }
    }
  }

  void ring(double x, double y) {
    constexpr int radius = 8;
    for (int row = static_cast<int>(y) - radius; row <= y + radius; ++row) {
      for (int column = static_cast<int>(x) - radius; column <= x + radius; ++column) {
        const double distance = std::hypot(column + 0.5 - x, row + 0.5 - y);
        if (distance <= radius && distance > radius - 2) set(column, row, red);
      }
    }
  }
};

/// The cells under one of `pixels` that share `cells`: from the first to short of the second.
std::pair<std::int64_t, std::int64_t> cells_under(int pixel, int pixels, std::int64_t cells) {
  if (cells > pixels) return {pixel * cells / pixels, (pixel + 1) * cells / pixels};
  const std::int64_t cell = (2 * pixel + 1) * cells / pixels / 2;
  return {cell, cell + 1};
}

std::uint8_t level_at(double fraction) {
  return fraction > 0
             ? static_cast<std::uint8_t>(std::min(fraction * level_count, level_count - 1.0))
             : 0;
}

void draw_cells(Canvas& canvas, const Box& plot, const HeatMap& map) {
  const std::vector<float> values = map.values.to_vector<float>();
  const std::int64_t rows = map.values.shape(0), columns = map.values.shape(1);
  for (int y = 0; y < plot.height; ++y) {
    const auto [first_row, end_row] = cells_under(y, plot.height, rows);
    for (int x = 0; x < plot.width; ++x) {
      const auto [first_column, end_column] = cells_under(x, plot.width, columns);
      float greatest = -std::numeric_limits<float>::infinity();
      for (std::int64_t row = first_row; row < end_row; ++row) {
        for (std::int64_t column = first_column; column < end_column; ++column)
          greatest = std::max(greatest, values[row * columns + column]);
      }
      canvas.set(plot.left + x, plot.bottom() - 1 - y,
                 level_at((greatest - map.scale.low) / (map.scale.high - map.scale.low)));
    }
  }
}

}  // namespace

Picture draw(const HeatMap& map) {
  const Ruler across = ruler_of(map.x, map.values.shape(1)),
              up = ruler_of(map.y, map.values.shape(0));
  const std::vector<Tick> x_ticks = ticks_of(across, 60), y_ticks = ticks_of(up, 40),
                          scale_ticks = ticks_of({map.scale.low, map.scale.high, up.pixels}, 40);
  const Lettering title = letter(map.title);
  const int line = title.height + 2 * text_gap;
  const Box plot{line + text_gap + widest(y_ticks) + text_gap + tick_length, line + text_gap,
                 across.pixels, up.pixels};
  const Box bar{plot.right() + 20, plot.top, bar_width, plot.height};
  const int width = bar.right() + tick_length + text_gap + widest(scale_ticks) + text_gap + line;
  const int height = plot.bottom() + tick_length + 2 * line;
  Canvas canvas{{width, height, std::vector(static_cast<std::size_t>(width) * height, paper)}};

  draw_cells(canvas, plot, map);
  for (int y = 0; y < bar.height; ++y)
    canvas.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1}, level_at((y + 0.5) / bar.height));
  canvas.outline(plot);
  canvas.outline(bar);

  for (const auto& [place, label] : x_ticks) {
    canvas.fill({plot.left + place, plot.bottom(), 1, tick_length}, black);
    canvas.write(label, plot.left + place, plot.bottom() + tick_length + line / 2);
  }
  for (const auto& [place, label] : y_ticks) {
    const int y = plot.bottom() - 1 - place;
    canvas.fill({plot.left - tick_length, y, tick_length, 1}, black);
    canvas.write(label, plot.left - tick_length - text_gap - label.width / 2, y);
  }
  for (const auto& [place, label] : scale_ticks) {
    const int y = bar.bottom() - 1 - place;
    canvas.fill({bar.right(), y, tick_length, 1}, black);
    canvas.write(label, bar.right() + tick_length + text_gap + label.width / 2, y);
  }
  const int middle_x = plot.left + plot.width / 2, middle_y = plot.top + plot.height / 2;
  canvas.write(title, middle_x, line / 2 + text_gap / 2);
  canvas.write(letter(map.x.label), middle_x, height - line / 2 - text_gap / 2);
  canvas.write(turned(letter(map.y.label)), line / 2 + text_gap / 2, middle_y);
  canvas.write(turned(letter(map.scale.label)), width - line / 2 - text_gap / 2, middle_y);

  for (const Mark& mark : map.marks)
    canvas.ring(plot.left + across.place(mark.x), plot.bottom() - up.place(mark.y));
  return std::move(canvas.picture);
}

Palette heat_palette(HeatColours colours) {
  const auto grey = [](double fraction) {
    const auto value = static_cast<std::uint8_t>(std::lround(255 * fraction));
    return Colour{value, value, value};
  };
  Palette palette{};
  for (int level = 0; level < level_count; ++level) {
    // Lightness rises evenly while the hue turns, so the order of the levels survives in grey.
    const double fraction = level / (level_count - 1.0), hue = 5.2 - 3.4 * fraction;
    const double chroma = 0.09 + 0.08 * fraction * fraction;
    palette[level] =
        colours == HeatColours::grey
            ? grey(fraction)
            : from_oklab(0.22 + 0.72 * fraction, chroma * std::cos(hue), chroma * std::sin(hue));
  }
  for (int shade = 0; shade < shade_count; ++shade)
    palette[paper + shade] = grey(1 - shade / (shade_count - 1.0));
  palette[red] = {255, 48, 48};
  return palette;
}

}  // namespace bk::cli
