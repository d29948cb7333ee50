#include "bk/workloads/radar.hpp"

#include <numbers>

#include "bk/bk.hpp"

namespace bk::workloads {

RadarJob line_array(std::int64_t width, std::int64_t height, int count) {
  RadarJob job{width, height, {}};
  for (int k = -count / 2; k < count - count / 2; ++k) {
    const std::int64_t row = height / 2 + k;
    job.sources.push_back({static_cast<double>(row), 0, static_cast<double>(k)});
  }
  return job;
}

RadarScene radar_scene(const Backend& backend, const RadarJob& job) {
  if (job.width < 0 || job.height < 0)
    throw ValueError("radar: the size " + to_string(Shape{job.height, job.width}) + " is negative");
  const auto of_sources = [&](double RadarSource::*member) {
    std::vector<double> values;
    for (const RadarSource& source : job.sources) values.push_back(source.*member);
    return backend.bk_cast(asarray(values, {values.size(), 1, 1}, backend));
  };
  return {.y = backend.bk_expand_dims(arange(job.height, backend.all_bk_type(), backend), 1),
          .x = arange(job.width, backend.all_bk_type(), backend),
          .source_y = of_sources(&RadarSource::y),
          .source_x = of_sources(&RadarSource::x),
          .phase = of_sources(&RadarSource::phase)};
}

Tensor radar_field(const Backend& backend, const RadarScene& scene, const Tensor& time) {
  constexpr double two_pi = 2 * std::numbers::pi;
  constexpr int source_axis = 0;
  const Tensor dy = scene.y - scene.source_y;
  const Tensor dx = scene.x - scene.source_x;
  const Tensor distance = backend.bk_sqrt(dy * dy + dx * dx);
  return backend.bk_reduce_sum(backend.bk_cos(two_pi * (distance + time) + time * scene.phase),
                               source_axis);
}

}  // namespace bk::workloads
