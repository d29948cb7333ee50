#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "../commands.hpp"
#include "bk/workloads/detection.hpp"
#include "bk/workloads/radar.hpp"

/// `bk radar` and its subcommands, and what the command line gives them.
namespace bk::cli {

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

struct DetectOptions {
  std::filesystem::path file;
  workloads::FmcwRadar radar;
  workloads::DetectionOptions detection;
  std::optional<std::int64_t> frame;  ///< The only one of a recording to use.
  std::vector<std::filesystem::path> out;
};

void detect_targets(const CommonOptions& common, const DetectOptions& options);

}  // namespace bk::cli
