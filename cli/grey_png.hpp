#pragma once

#include <filesystem>

#include "bk/tensor.hpp"

namespace bk::cli {

struct GreyImage {
  Tensor values;  ///< float64 [H, W], from 0 for black to 1 for white.
  int bits = 8;   ///< 8 or 16.
};

/// Colour is taken as luminance, by the weights of Rec. 709 on the stored values. Gamma and alpha
/// are ignored.
GreyImage load_grey_png(const std::filesystem::path& path, Device& device);

/// Values beyond black and white are clipped.
void save_grey_png(const std::filesystem::path& path, const GreyImage& image);

}  // namespace bk::cli
