#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "bk/tensor.hpp"

/// Pictures of up to 256 colours, as PNG and as animated GIF.
namespace bk::cli {

/// In sRGB.
struct Colour {
  std::uint8_t red, green, blue;
};

/// From Oklab, in which equal steps look equally large.
Colour from_oklab(double lightness, double a, double b);

constexpr int colour_count = 256;
using Palette = std::array<Colour, colour_count>;

struct Picture {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::vector<std::uint8_t> pixels;  ///< Places in a palette, row by row from the top.
};

/// `frame(0)` to `frame(count - 1)`, which are at least one and of one size. It loops.
struct Animation {
  std::int64_t count = 1;
  std::function<Picture(std::int64_t)> frame;
  int hundredths = 4;  ///< Of a second, for each frame.
};

void save_png(const std::filesystem::path& path, const Picture& picture, const Palette& palette);

/// It holds one frame at a time.
void save_gif(const std::filesystem::path& path, const Animation& animation,
              const Palette& palette);

/// The same two for a signed field: blue at -limit, white at 0 and red at +limit.
void save_png(const std::filesystem::path& path, const Tensor& field, double limit);
void save_gif(const std::filesystem::path& path, const Shape& shape, double limit,
              std::int64_t count, const std::function<Tensor(std::int64_t)>& frame);

}  // namespace bk::cli
