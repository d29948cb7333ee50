// bk radar detect. Each frame is read, searched, reported and drawn before the next, so a
// recording of any length takes the same memory.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "heat_map.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "radar/commands.hpp"
#include "report.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

using workloads::DetectedFrame;
using workloads::Detection;

/// The frames of a file that the options choose.
class Recording {
 public:
  Recording(const CommonOptions& common, const DetectOptions& options) : path_(options.file) {
    // The file's precision is the default, so its header is read before there is a backend.
    const NpyReader file(path_, Backend("reference"));
    const Shape& shape = file.shape();
    const std::string contents =
        fmt::format("{} holds {}{}", path_.string(), name(file.dtype()), to_string(shape));
    if (shape.size() != 3 && shape.size() != 4)
      throw FileError(contents +
                      ", which is neither a frame [chirps, channels, samples] nor a recording "
                      "[frames, chirps, channels, samples]");
    if (!is_complex(file.dtype()))
      throw FileError(contents + ", which is real, but the samples must be complex (I + iQ)");
    if (std::ranges::count(shape, 0) != 0) throw FileError(contents + ", which is empty");
    const std::int64_t frames = shape.size() == 4 ? shape[0] : 1;
    first = options.frame.value_or(0);
    count = options.frame ? 1 : frames;
    if (first >= frames)
      throw UsageError(fmt::format("--frame: {}, whose last frame is {}", contents, frames - 1));
    backend.emplace(resolve(common.settings, {.precision = real_dtype(file.dtype())}));
    if (shape.size() == 4) reader_.emplace(path_, *backend);
    frame_shape = {shape.end()[-3], shape.end()[-2], shape.end()[-1]};
  }

  bool is_one_frame() const { return !reader_; }
  Tensor frame(std::int64_t number) {
    return reader_ ? reader_->layer(number) : load_npy(path_, *backend);
  }

  std::optional<Backend> backend;
  Shape frame_shape;
  std::int64_t first = 0;
  std::int64_t count = 0;

 private:
  std::filesystem::path path_;
  std::optional<NpyReader> reader_;
};

/// Prints the detections as they come: as rows of a table, or as the first member of a JSON object.
class DetectionPrinter {
 public:
  DetectionPrinter(bool json, bool numbered) : json_(json), numbered_(numbered) {}

  void add(std::int64_t frame, const Detection& target) {
    if (json_) {
      std::cout << (count_ == 0 ? "{\n  \"detections\": [\n    " : ",\n    ")
                << Json({{"frame", frame},
                         {"range", target.range},
                         {"velocity", target.velocity},
                         {"angle", target.angle},
                         {"snr_db", target.snr_db},
                         {"power_db", target.power_db}})
                       .dump();
    } else {
      if (count_ == 0)
        std::cout << (numbered_ ? "frame  " : "")
                  << "range (m)  velocity (m/s)  angle (deg)  SNR (dB)  power (dB)\n";
      std::cout << fmt::format("{}{:9.3f}  {:14.3f}  {:>11}  {:8.1f}  {:10.1f}\n",
                               numbered_ ? fmt::format("{:5}  ", frame) : "", target.range,
                               target.velocity,
                               std::isnan(target.angle) ? "-" : fmt::format("{:.1f}", target.angle),
                               target.snr_db, target.power_db);
    }
    ++count_;
  }

  /// Ends the JSON object with the members of `rest`.
  void finish(const Json& rest) const {
    std::cout << (count_ == 0 ? "{\n  \"detections\": []," : "\n  ],")
              << rest.dump(2, ' ', false, Json::error_handler_t::replace).substr(1) << '\n';
  }

  std::int64_t count() const { return count_; }

 private:
  bool json_;
  bool numbered_;
  std::int64_t count_ = 0;
};

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Draws range-Doppler maps. The first sets the colour scale, so that an animation does not
/// flicker.
class MapPainter {
 public:
  MapPainter(const workloads::FmcwRadar& radar, bool numbered)
      : radar_(radar), numbered_(numbered) {}

  Picture operator()(std::int64_t number, const DetectedFrame& frame) {
    const std::int64_t chirps = frame.power.shape(0), samples = frame.power.shape(1),
                       still_row = chirps / 2;
    const Tensor decibels = 10 * log10(fft::fftshift(frame.power, 0) + 1e-37);
    if (!scale_) {
      // From just under the noise to the strongest cell, with room for targets that come later.
      const auto top = max(decibels).item<double>();
      const double low = std::max(median(decibels).item<double>() - 3, top - 100);
      scale_ = {"Power (dB)", low, std::max(top, low + 40)};
    }
    const double step = velocity_bin(radar_, chirps);
    const std::string found = counted(std::ssize(frame.detections), "detection");
    HeatMap map{
        .values = decibels,
        .x = {"Range (m)", 0, range_bin(radar_, samples), samples > 768 ? 1024 : 768},
        .y = {"Velocity (m/s, receding)", -step * static_cast<double>(still_row), step, 512},
        .scale = *scale_,
        .title = numbered_ ? fmt::format("Frame {}: {}", number, found) : found};
    for (const Detection& target : frame.detections)
      map.marks.push_back({target.range, target.velocity});
    return draw(map);
  }

 private:
  workloads::FmcwRadar radar_;
  bool numbered_;
  std::optional<HeatScale> scale_;
};

/// The files of --out. Either may be empty.
struct DetectOutputs {
  std::filesystem::path table, picture;
};

DetectOutputs checked_outputs(const DetectOptions& options) {
  DetectOutputs outputs;
  for (const std::filesystem::path& path : options.out) {
    check_extension("--out", path, {".csv", ".png", ".gif"});
    std::filesystem::path& own = extension_of(path) == ".csv" ? outputs.table : outputs.picture;
    if (!own.empty()) throw UsageError("--out: it takes at most one .csv and one picture");
    check_output("--out", own = path);
  }
  return outputs;
}

/// The library's refusals of options come as errors of the command line.
workloads::Detector detector_for(const Backend& backend, const DetectOptions& options) {
  try {
    return {backend, options.radar, options.detection};
  } catch (const ValueError& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

void detect_targets(const CommonOptions& common, const DetectOptions& options) {
  const DetectOutputs outputs = checked_outputs(options);
  Recording recording(common, options);
  if (extension_of(outputs.picture) == ".png" && recording.count > 1)
    throw UsageError("--out: a .png holds one frame; use a .gif, or choose one with --frame");
  const Backend& backend = *recording.backend;
  const workloads::Detector detector = detector_for(backend, options);
  DetectionPrinter printer(common.json, !recording.is_one_frame());
  MapPainter paint(options.radar, !recording.is_one_frame());
  Progress progress;
  // On a terminal the rows show the progress, and a bar would come between them.
  const bool shows_bar = isatty(STDOUT_FILENO) == 0;
  double seconds = 0;

  const auto search = [&](std::int64_t number, std::ostream* csv) {
    const Tensor samples = recording.frame(number);
    DetectedFrame frame;
    try {
      seconds += seconds_of([&] { frame = detector(samples); });
    } catch (const ValueError& error) {
      throw FileError(fmt::format("{}{}: {}", options.file.string(),
                                  recording.is_one_frame() ? "" : fmt::format(", frame {}", number),
                                  error.what()));
    }
    for (const Detection& target : frame.detections) {
      printer.add(number, target);
      if (csv == nullptr) continue;
      *csv << fmt::format("{},{:.8g},{:.8g},{},{:.6g},{:.6g}\n", number, target.range,
                          target.velocity,
                          std::isnan(target.angle) ? "" : fmt::format("{:.6g}", target.angle),
                          target.snr_db, target.power_db);
    }
    shows_bar ? progress.update(number + 1 - recording.first, recording.count)
              : Progress::stop_if_interrupted();
    return frame;
  };
  const auto search_all = [&](std::ostream* csv) {
    const auto picture = [&](std::int64_t i) {
      return paint(recording.first + i, search(recording.first + i, csv));
    };
    if (outputs.picture.empty()) {
      for (std::int64_t i = 0; i < recording.count; ++i) search(recording.first + i, csv);
    } else if (extension_of(outputs.picture) == ".png") {
      save_png(outputs.picture, picture(0), heat_palette(HeatColours::colour));
    } else {
      save_gif(outputs.picture, {recording.count, picture, 10}, heat_palette(HeatColours::colour));
    }
  };
  write_together([&] {
    if (outputs.table.empty()) return search_all(nullptr);
    write_atomically(outputs.table, [&](std::ostream& csv) {
      search_all(&(csv << "frame,range,velocity,angle,snr_db,power_db\n"));
    });
  });

  const Shape& shape = recording.frame_shape;
  const double metres = range_bin(options.radar, shape[2]),
               speed = velocity_bin(options.radar, shape[0]);
  if (common.json) {
    Json written = Json::array();
    for (const std::filesystem::path& path : options.out) written.push_back(path.string());
    return printer.finish({{"frames", recording.count},
                           {"chirps", shape[0]},
                           {"channels", shape[1]},
                           {"samples", shape[2]},
                           {"range_bin", metres},
                           {"velocity_bin", speed},
                           {"backend", info(backend).id},
                           {"precision", backend.all_type()},
                           {"seconds", seconds},
                           {"out", written}});
  }
  std::cout << fmt::format("{} in {} of {}, with bins of {:.4g} m and {:.4g} m/s: {} in {} on {}\n",
                           counted(printer.count(), "detection"), counted(recording.count, "frame"),
                           fmt::join(shape, " x "), metres, speed, format_seconds(seconds),
                           backend.all_type(), info(backend).id);
  for (const std::filesystem::path& path : options.out)
    std::cout << "wrote " << path.string() << '\n';
}

}  // namespace bk::cli
