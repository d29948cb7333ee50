#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "pictures.hpp"
#include "progress.hpp"
#include "radar_frames.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

std::int64_t frame_count(const RadarOptions& options, const std::string& format) {
  if (!options.out.empty() && format != ".npy" && format != ".png" && format != ".gif") {
    throw UsageError("--out: " + options.out.string() + " must end in .npy, .png or .gif");
  }
  if (format == ".png" && options.frames.value_or(1) > 1)
    throw UsageError("--out: a .png holds one frame; use .gif or .npy with --frames");
  if (options.frames) return *options.frames;
  return format == ".gif" && !options.time ? 100 : options.time || !options.out.empty() ? 1 : 10000;
}

}  // namespace

void run_radar(const CommonOptions& common, const RadarOptions& options) {
  const std::string format = extension_of(options.out);
  const std::int64_t frames = frame_count(options, format);
  const workloads::RadarJob& job = options.job;
  const Backend backend(radar_settings(common.settings));
  const auto field = compile(radar_frames(backend, job));
  const auto limit = static_cast<double>(job.sources.size());

  double seconds = 0;
  {
    Progress progress;
    const auto frame = [&](std::int64_t number) {
      Tensor result;
      seconds += seconds_of([&] {
        result = field(options.time.value_or(0) + static_cast<double>(number) * options.step);
        synchronize(backend);
      });
      progress.update(number + 1, frames);
      return result;
    };
    if (format == ".gif") {
      save_gif(options.out, {job.height, job.width}, limit, frames, frame);
    } else if (format == ".png") {
      save_png(options.out, frame(0), limit);
    } else if (format == ".npy") {
      options.frames ? save_npy(options.out, frames, frame) : save_npy(options.out, frame(0));
    } else {
      for (std::int64_t number = 0; number < frames; ++number) frame(number);
    }
  }

  const double rate = static_cast<double>(frames) / seconds;
  if (common.json) {
    return print_json({{"backend", info(backend).id},
                       {"precision", backend.all_type()},
                       {"threads", info(backend).threads},
                       {"width", job.width},
                       {"height", job.height},
                       {"sources", job.sources.size()},
                       {"frames", frames},
                       {"seconds", seconds},
                       {"frames_per_second", rate},
                       {"out", options.out.empty() ? Json() : Json(options.out.string())}});
  }
  std::cout << fmt::format(
      "radar: {} x {} pixels, {} source{}, {} on {}\n{} frame{} in {}: {:.1f} frames a second\n",
      job.width, job.height, job.sources.size(), job.sources.size() == 1 ? "" : "s",
      backend.all_type(), info(backend).id, frames, frames == 1 ? "" : "s", format_seconds(seconds),
      rate);
  if (!options.out.empty()) std::cout << "wrote " << options.out.string() << '\n';
}

void explain_radar(const CommonOptions& common, const RadarOptions& options) {
  const CompileReport report =
      compile(radar_frames(Backend(radar_settings(common.settings)), options.job)).report(0.0);
  if (!common.json) {
    std::cout << report;
    return;
  }
  print_json({{"launches", report.launches},
              {"kernels", report.kernels},
              {"result_bytes", report.result_bytes},
              {"workspace_bytes", report.workspace_bytes},
              {"moved_bytes", report.moved_bytes},
              {"listing", report.listing}});
}

}  // namespace bk::cli
