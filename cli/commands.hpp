#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "bk/settings.hpp"
#include "bk/workloads/radar.hpp"

/// Each subcommand, and what the command line gives it. A failure is an exception.
namespace bk::cli {

struct CommonOptions {
  Settings settings;
  bool json = false;
};

void run_devices(const CommonOptions& common);

struct RadarOptions {
  workloads::RadarJob job;
  std::optional<double> time;
  std::optional<std::int64_t> frames;
  double step = 0.01;
  std::filesystem::path out;
};

void run_radar(const CommonOptions& common, const RadarOptions& options);
void compare_radar(const CommonOptions& common, const RadarOptions& options);
void explain_radar(const CommonOptions& common, const RadarOptions& options);

struct MatrixOptions {
  std::optional<Shape> shape;
  std::filesystem::path plot;
};

void run_matrix(const CommonOptions& common, const MatrixOptions& options);

}  // namespace bk::cli
