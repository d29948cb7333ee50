#pragma once

#include <string_view>

#include "image.hpp"

/// Images in any of the formats, which the end of a file's name tells apart.
namespace bk::cli {

Image load_image(const ImageFile& file, Device& device);

/// Refuses a name for which `save_image` has no format in this build.
void check_image_output(std::string_view option, const std::filesystem::path& path);

/// Saves `values`, [H, W], which are in the units of `original`. A PNG has its depth, or else 16
/// bits that span its range. A FITS file has its header.
void save_image(const std::filesystem::path& path, const Tensor& values, const Image& original);

}  // namespace bk::cli
