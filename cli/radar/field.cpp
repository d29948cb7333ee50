// bk radar with no subcommand: the interference field.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "field_frames.hpp"
#include "outputs.hpp"
#include "pictures.hpp"
#include "progress.hpp"
#include "radar/commands.hpp"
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

using Frames = std::function<Tensor(std::int64_t)>;

/// The seconds that they take. Ranks meet now and then, and so learn of a failure.
double discard_frames(const Backend& backend, std::int64_t count, const Frames& frame_at) {
  constexpr std::int64_t meetings = 16;
  const Slice own = distributed::share(count);
  Progress progress;
  distributed::barrier();
  return seconds_of([&] {
    for (std::int64_t meeting = 1, done = 0, length = *own.stop - *own.start; meeting <= meetings;
         ++meeting) {
      for (; done < length * meeting / meetings; ++done) {
        frame_at(*own.start + done);
        synchronize(backend);
        progress.update(count * (done + 1) / length, count);
      }
      distributed::barrier();
    }
  });
}

/// The same, without the time of writing. The ranks make a frame each in turn, and rank 0 writes
/// them.
double save_frames(const RadarOptions& options, const Backend& backend, std::int64_t count,
                   const Frames& frame_at) {
  const Shape shape{options.job.height, options.job.width};
  const auto limit = static_cast<double>(options.job.sources.size());
  double seconds = 0;
  Progress progress;
  Tensor turn;
  const auto frame = [&](std::int64_t number) {
    const std::int64_t place = number % distributed::size(), own = number + distributed::rank();
    if (place == 0) {
      turn = {};
      seconds += seconds_of([&] {
        turn = distributed::all_gather(own < count ? expand_dims(frame_at(own))
                                                   : backend.bk_zeros({0, shape[0], shape[1]}));
        synchronize(backend);
      });
    }
    progress.update(number + 1, count);
    return turn[place];
  };
  const std::string format = extension_of(options.out);
  if (distributed::rank() != 0) {
    for (std::int64_t number = 0; number < count; ++number) frame(number);
  } else if (format == ".gif") {
    save_gif(options.out, shape, limit, count, frame);
  } else if (format == ".png") {
    save_png(options.out, frame(0), limit);
  } else {
    options.frames ? save_npy(options.out, count, frame) : save_npy(options.out, frame(0));
  }
  return seconds;
}

}  // namespace

void run_radar(const CommonOptions& common, const RadarOptions& options) {
  const std::string format = extension_of(options.out);
  const std::int64_t frames = frame_count(options, format);
  check_output("--out", options.out);
  const workloads::RadarJob& job = options.job;
  const Backend backend(radar_settings(common.settings));
  const auto field = compile(radar_frames(backend, job));

  const auto frame_at = [&](std::int64_t number) {
    return field(options.time.value_or(0) + static_cast<double>(number) * options.step);
  };
  const double seconds = format.empty() ? discard_frames(backend, frames, frame_at)
                                        : save_frames(options, backend, frames, frame_at);

  const double rate = static_cast<double>(frames) / seconds;
  if (common.json) {
    return print_json({{"backend", info(backend).id},
                       {"precision", backend.all_type()},
                       {"threads", info(backend).threads},
                       {"ranks", distributed::size()},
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
