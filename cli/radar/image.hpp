#pragma once

#include <filesystem>
#include <vector>

#include "../commands.hpp"
#include "bk/workloads/imaging.hpp"

namespace bk::cli {

struct ImageOptions {
  std::vector<std::filesystem::path> files;  ///< With none, the made scene is imaged.
  workloads::ImagingOptions imaging;
  double dynamic_range = 60;  ///< Of a picture, in decibels.
  std::filesystem::path out;
};

void form_radar_image(const CommonOptions& common, const ImageOptions& options);

}  // namespace bk::cli
