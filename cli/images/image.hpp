#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "bk/error.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"

/// What the readers of images share. Their errors leave it to `load_image` to name the file.
namespace bk::cli {

struct ImageFile {
  std::filesystem::path path;
  std::string hdu = {};  ///< Of a FITS file. If empty, the first that has an image.
};

/// What a new FITS file takes over from an old one.
struct FitsHeader {
  int axes = 2;  ///< With those of length 1, to which the world coordinates may refer.
  std::vector<std::string> cards = {};
};

struct Image {
  Tensor values;  ///< float64 [H, W] or [N, H, W], with the rows in the order of the file.
  /// 8 or 16 for a picture, whose values go from 0 for black to 1 for white. 0 for measurements.
  int bits = 0;
  FitsHeader header = {};
};

using ImageReader = Image(const ImageFile& file, Device& device);
using ImageWriter = void(const std::filesystem::path& path, const Image& image);

constexpr std::int64_t max_pixels = std::int64_t{1} << 27;

inline void check_pixels(double images, std::int64_t height, std::int64_t width) {
  if (images * static_cast<double>(height) * static_cast<double>(width) <= max_pixels) return;
  throw FileError(fmt::format("its {}{} x {} pixels are more than the limit of 2^27",
                              images > 1 ? fmt::format("{} images of ", images) : "", width,
                              height));
}

/// Over `white`, from levels whose last axis has grey alone, or red, green and blue. The weights
/// are those of Rec. 709, on the stored values.
inline Tensor luminance(const Tensor& levels, double white) {
  // Whole weights give a grey picture the same values whether it is stored in colour or not.
  const Tensor weights =
      levels.shape(-1) == 1 ? Tensor(10000.0) : asarray({2126.0, 7152.0, 722.0}, levels.device());
  return sum(astype(levels, float64) * weights, -1) / (10000 * white);
}

}  // namespace bk::cli
