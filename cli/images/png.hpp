#pragma once

#include "image.hpp"

namespace bk::cli {

/// Gamma and alpha are ignored.
Image read_png(const ImageFile& source, Device& device);

/// In grey. Values beyond black and white are clipped.
void write_png(const std::filesystem::path& path, const Image& image);

}  // namespace bk::cli
