#pragma once

#include <cstdint>
#include <vector>

#include "bk/backend.hpp"

/// The interference field of a phased array.
namespace bk::workloads {

/// An emitter at the row `y` and the column `x`.
struct RadarSource {
  double y = 0;
  double x = 0;
  double phase = 0;  ///< Radians for each unit of time.
};

/// A field of `width` by `height` pixels, and its `sources`. By default, the standard job.
struct RadarJob {
  std::int64_t width = 200;
  std::int64_t height = 200;
  std::vector<RadarSource> sources = {
      {98, 0, -2}, {99, 0, -1}, {100, 0, 0}, {101, 0, 1}, {102, 0, 2}};
};

/// `count` sources a pixel apart at the middle of the left edge, with phase rates a unit apart.
/// The standard job is (200, 200, 5), and the large one (2048, 2048, 64).
BK_API RadarJob line_array(std::int64_t width, std::int64_t height, int count);

/// A job on a backend: the pixels' `y` and `x`, and each source's `source_y`, `source_x` and
/// `phase`. Their axes are source, row and column.
struct RadarScene {
  Tensor y;
  Tensor x;
  Tensor source_y;
  Tensor source_x;
  Tensor phase;
};

/// Puts the job's coordinates on the backend, in its working precision.
BK_API RadarScene radar_scene(const Backend& backend, const RadarJob& job);

/// field[y, x] = sum over sources of cos(2 pi (distance + time) + time * phase).
BK_API Tensor radar_field(const Backend& backend, const RadarScene& scene, const Tensor& time);

}  // namespace bk::workloads
