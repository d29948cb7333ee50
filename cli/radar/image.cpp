// bk radar image.

#include <fmt/core.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "heat_map.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "radar/image.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

/// Of pixel `number` along either axis.
double coordinate_of(const workloads::ImageGrid& grid, std::int64_t number) {
  const std::int64_t from_centre = number - grid.size / 2;
  return static_cast<double>(from_centre) * grid.spacing;
}

void save_image_png(const ImageOptions& options, const Tensor& magnitude) {
  const workloads::ImageGrid& grid = options.imaging.grid;
  const auto axis = [&](const char* label) {
    return HeatAxis{label, coordinate_of(grid, 0), grid.spacing};
  };
  save_png(options.out,
           draw({.values = 20 * log10(magnitude / max(magnitude)),
                 .x = axis("x (m)"),
                 .y = axis("y (m)"),
                 .scale = {.low = -options.dynamic_range, .high = 0}}),
           heat_palette(HeatColours::grey));
}

}  // namespace

void form_radar_image(const CommonOptions& common, const ImageOptions& options) {
  check_extension("--out", options.out, {".png", ".npy"});
  check_output("--out", options.out);
  const Backend backend(resolve(common.settings, {.precision = float32}));
  const workloads::PhaseHistory history =
      options.files.empty() ? workloads::made_phase_history(backend)
                            : workloads::load_phase_history(backend, options.files);
  workloads::RadarImage result;
  const double seconds = seconds_of([&] {
    Progress progress;
    workloads::ImagingOptions chosen = options.imaging;
    chosen.share_pulses = true;
    chosen.progress = [&](double done, double entropy) {
      progress.update(std::llround(100 * done), 100,
                      std::isnan(entropy) ? "" : fmt::format(", entropy {:.4f}", entropy));
    };
    result = workloads::form_image(backend, history, chosen);
  });
  if (distributed::rank() != 0) return;

  const Tensor magnitude = abs(result.image);
  if (!options.out.empty()) {
    save_outputs([&] {
      extension_of(options.out) == ".npy" ? save_npy(options.out, result.image)
                                          : save_image_png(options, magnitude);
    });
  }
  const workloads::ImageGrid& grid = options.imaging.grid;
  const auto brightest = argmax(flatten(magnitude)).item<std::int64_t>();
  const double x = coordinate_of(grid, brightest % grid.size),
               y = coordinate_of(grid, brightest / grid.size);
  const auto peak = max(magnitude).item<double>();
  if (common.json) {
    Json summary{{"backend", info(backend).id},
                 {"precision", backend.all_type()},
                 {"ranks", distributed::size()},
                 {"pulses", history.samples.shape(0)},
                 {"frequencies", history.samples.shape(1)},
                 {"size", grid.size},
                 {"spacing", grid.spacing},
                 {"entropy", result.entropy},
                 {"peak", {{"x", x}, {"y", y}, {"magnitude", peak}}},
                 {"seconds", seconds},
                 {"out", options.out.empty() ? Json() : Json(options.out.string())}};
    if (options.imaging.autofocus) {
      summary["initial_entropy"] = result.initial_entropy;
      summary["iterations"] = result.iterations;
      summary["phases"] = result.phases.to_vector<double>();
    }
    return print_json(summary);
  }
  std::cout << fmt::format("{}{} pulses of {} frequencies onto {} x {} pixels, {} m apart\n",
                           options.files.empty() ? "A made scene: " : "", history.samples.shape(0),
                           history.samples.shape(1), grid.size, grid.size, grid.spacing);
  if (options.imaging.autofocus)
    std::cout << fmt::format("Autofocus took {} iterations, from an entropy of {:.4f}\n",
                             result.iterations, result.initial_entropy);
  std::cout << fmt::format(
      "The entropy is {:.4f}, and the brightest pixel is {:.4g} at x = {:.6g} m, y = {:.6g} m\nIt "
      "took {} in {} on {}\n",
      result.entropy, peak, x, y, format_seconds(seconds), backend.all_type(), info(backend).id);
  if (!options.out.empty()) std::cout << "wrote " << options.out.string() << '\n';
}

}  // namespace bk::cli
