// The radar job on each backend, precision and thread count, with its speed and error.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numbers>

#include "field_frames.hpp"
#include "radar/commands.hpp"
#include "report.hpp"

namespace bk::cli {
namespace {

using workloads::RadarJob;

/// The most pixels times sources that are worth waiting for in scalar code, and in long double.
constexpr double max_scalar_terms = 2e7;
constexpr double max_exact_terms = 4e6;

double terms_of(const RadarJob& job) {
  return static_cast<double>(job.width * job.height) * static_cast<double>(job.sources.size());
}

/// Every `gap`-th pixel, in row-major order.
template <class Real>
std::vector<Real> host_field(const RadarJob& job, Real time, std::int64_t gap) {
  std::vector<Real> field;
  for (std::int64_t pixel = 0; pixel < job.width * job.height; pixel += gap) {
    const std::int64_t row = pixel / job.width;
    Real total = 0;
    for (const workloads::RadarSource& source : job.sources) {
      const Real dy = static_cast<Real>(row) - source.y;
      const Real dx = static_cast<Real>(pixel % job.width) - source.x;
      total += std::cos(2 * std::numbers::pi_v<Real> * (std::sqrt(dy * dy + dx * dx) + time) +
                        time * source.phase);
    }
    field.push_back(total);
  }
  return field;
}

struct Configuration {
  std::string name;
  std::string backend;
  DType precision;
  int threads;
  double seconds = 0;
  double error = 0;
  std::string skipped = {};
};

class Comparison {
 public:
  Comparison(const RadarJob& job, double time)
      : job_(job),
        time_(time),
        gap_(static_cast<std::int64_t>(terms_of(job) / max_exact_terms) | 1),
        exact_(host_field<long double>(job, time, gap_)) {}

  void add_host_loop() {
    Configuration& way = ways_.emplace_back(Configuration{"plain loop", "none", float64, 1});
    if (terms_of(job_) > max_scalar_terms) {
      way.skipped = "too slow at this size";
      return;
    }
    way.seconds = median_seconds([&] { host_field(job_, time_, 1); });
    way.error = largest_error(host_field(job_, time_, gap_));
  }

  void add(const std::string& name, const Settings& settings, bool compiled) {
    const Backend backend(settings);
    Configuration& way = ways_.emplace_back(
        Configuration{name, info(backend).id, backend.all_bk_type(), info(backend).threads});
    // Eager work holds several values for each pixel and source at once.
    constexpr double eager_bytes = 16 * sizeof(double);
    if (way.backend.starts_with("reference:") && terms_of(job_) > max_scalar_terms)
      way.skipped = "too slow at this size";
    if (!compiled && terms_of(job_) * eager_bytes > static_cast<double>(info(backend).memory_bytes))
      way.skipped = "too large for memory";
    if (!way.skipped.empty()) return;

    const auto eager = radar_frames(backend, job_);
    const auto fused = compile(eager);
    Tensor field;
    way.seconds = median_seconds([&] {
      field = compiled ? fused(time_) : eager(time_);
      synchronize(backend);
    });
    way.error = largest_error(slice(flatten(field), {{.step = gap_}}).to_vector<double>());
  }

  void print(bool as_json) const {
    Json listed = Json::array();
    std::vector<Row> rows{{"way", "backend", "precision", "threads", "time", "largest error"}};
    for (const Configuration& way : ways_) {
      Json& entry = listed.emplace_back(Json{{"way", way.name},
                                             {"backend", way.backend},
                                             {"precision", name(way.precision)},
                                             {"threads", way.threads}});
      Row& row = rows.emplace_back(Row{way.name, way.backend, std::string(name(way.precision)),
                                       std::to_string(way.threads)});
      if (way.skipped.empty()) {
        entry.update({{"seconds", way.seconds}, {"largest_error", way.error}});
        row.insert(row.end(), {format_seconds(way.seconds), fmt::format("{:.1e}", way.error)});
      } else {
        entry["skipped"] = way.skipped;
        row.push_back("skipped: " + way.skipped);
      }
    }
    if (as_json)
      return print_json({{"time", time_}, {"pixels_checked", exact_.size()}, {"ways", listed}});
    print_table(rows);
    std::cout << fmt::format(
        "\nOne frame at t = {}. Errors are against a long double loop, on {} of {} pixels.\n",
        time_, exact_.size(), job_.width * job_.height);
  }

 private:
  double largest_error(const std::vector<double>& values) const {
    double largest = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto error = static_cast<double>(std::abs(values[i] - exact_[i]));
      if (std::isnan(error) || error > largest) largest = error;
    }
    return largest;
  }

  const RadarJob& job_;
  double time_;
  std::int64_t gap_;  ///< Between the pixels that are checked.
  std::vector<long double> exact_;
  std::vector<Configuration> ways_;
};

Settings changed(Settings settings, const Settings& changes) {
  if (changes.backend) settings.backend = changes.backend;
  if (changes.precision) settings.precision = changes.precision;
  if (changes.threads) settings.threads = changes.threads;
  return settings;
}

}  // namespace

void compare_radar(const CommonOptions& common, const RadarOptions& options) {
  const Settings settings = radar_settings(common.settings);
  const DeviceInfo& chosen = info(open_device(settings));
  Comparison comparison(options.job, options.time.value_or(3.21));
  comparison.add_host_loop();
  if (!chosen.id.starts_with("reference:"))
    comparison.add("reference", changed(settings, {.backend = "reference"}), true);
  comparison.add("eager", settings, false);
  if (chosen.threads > 1) comparison.add("compiled", changed(settings, {.threads = 1}), true);

  std::vector<std::string> devices{chosen.id};
  for (const BackendStatus& backend : list_backends(settings)) {
    if (backend.name == "reference" || backend.devices.empty() ||
        chosen.id.starts_with(backend.name + ":"))
      continue;
    devices.push_back(backend.devices.front().id);
  }
  for (const std::string& device : devices) {
    comparison.add("compiled", changed(settings, {.backend = device}), true);
    if (settings.precision != float32)
      comparison.add("compiled", changed(settings, {.backend = device, .precision = float32}),
                     true);
  }
  comparison.print(common.json);
}

}  // namespace bk::cli
