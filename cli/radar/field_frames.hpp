#pragma once

#include "bk/bk.hpp"
#include "bk/workloads/radar.hpp"

namespace bk::cli {

/// The radar job's settings: float64, unless something asks for float32.
inline Settings radar_settings(const Settings& given) {
  return resolve(given, {.precision = float64});
}

/// The field as a function of time.
inline auto radar_frames(const Backend& backend, const workloads::RadarJob& job) {
  return [backend, scene = workloads::radar_scene(backend, job)](const Tensor& time) {
    return workloads::radar_field(backend, scene, time);
  };
}

}  // namespace bk::cli
