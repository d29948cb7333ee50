#pragma once

#include "../image.hpp"

/// What a module gives: a reader, and a writer too if it writes its format.
extern "C" {
BK_API extern bk::cli::ImageReader* const bk_read_image;
BK_API extern bk::cli::ImageWriter* const bk_write_image;
}
