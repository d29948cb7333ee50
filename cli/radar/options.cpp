// The options of bk radar and its subcommands. Each command's callbacks own what they fill in.

#include "../options.hpp"

#include <memory>

#include "radar/commands.hpp"
#include "radar/image.hpp"

namespace bk::cli {
namespace {

/// The options of `bk radar` itself, which runs when no subcommand is named.
void add_field(CLI::App& command, const CommonOptions& common) {
  struct Given {
    RadarOptions options;
    Shape size{200, 200};
    int array_count = 5;
    std::vector<std::string> sources;
  };
  const auto given = std::make_shared<Given>();
  add_option(command, "--size", "WxH", "Pixels (default 200x200)",
             [given](const std::string& text) { given->size = parse_size(text); });
  auto* source = command
                     .add_option("--source", given->sources,
                                 "A source's row, column and phase rate; repeat for more")
                     ->type_name("Y,X,PHASE")
                     ->allow_extra_args(false);
  add_option(command, "--array", "N",
             "A line of N sources at the middle of the left edge (default 5)",
             [given](const std::string& text) {
               given->array_count = static_cast<int>(parse_count("--array", text, 1, 1 << 20));
             })
      ->excludes(source);
  add_option(
      command, "--time", "T", "The time of the one frame, or of the first of --frames",
      [given](const std::string& text) { given->options.time = parse_number("--time", text); });
  auto* frames = add_option(command, "--frames", "N",
                            "Default: 1 with --time, .png or .npy; 100 for a .gif; else 10000",
                            [given](const std::string& text) {
                              given->options.frames = parse_count("--frames", text, 1, INT32_MAX);
                            });
  add_option(
      command, "--step", "DT", "The time between frames (default 0.01)",
      [given](const std::string& text) { given->options.step = parse_number("--step", text); });
  auto* out = add_option(command, "--out", "FILE", "Write .npy, .png or an animated .gif",
                         [given](const std::string& text) { given->options.out = text; });
  auto* compare = command.add_flag("--compare")
                      ->description("Time every way to compute one frame here, with its error")
                      ->excludes(out, frames);
  auto* explain = command.add_flag("--explain")
                      ->description("Show the compiled kernel, and run nothing")
                      ->excludes(out, frames, compare);
  command.callback([&command, &common, given, compare, explain] {
    if (!command.get_subcommands().empty()) return;
    given->options.job = workloads::line_array(given->size[0], given->size[1],
                                               given->sources.empty() ? given->array_count : 0);
    for (const std::string& text : given->sources)
      given->options.job.sources.push_back(parse_source(text));
    if ((*compare || *explain) && distributed::rank() != 0) return;
    (*compare ? compare_radar : *explain ? explain_radar : run_radar)(common, given->options);
  });
}

/// "N" for both axes, or "RxD".
workloads::CfarReach parse_reach(std::string_view option, std::string_view text) {
  const auto count = [&](std::string_view part) {
    return static_cast<int>(parse_count(option, part, 0, 1 << 20));
  };
  const std::size_t cross = text.find_first_of("xX");
  const int range = count(text.substr(0, cross));
  return {range, cross == std::string_view::npos ? range : count(text.substr(cross + 1))};
}

/// An option that sets `value` to a number above 0.
CLI::Option* add_positive(CLI::App& command, const std::string& name, const std::string& unit,
                          const std::string& help, double& value) {
  const std::string first = name.substr(0, name.find(','));
  return add_option(command, name, unit, help, [first, &value](const std::string& text) {
    value = parse_number(first, text);
    if (value <= 0) throw UsageError(first + ": " + text + " is not positive");
  });
}

void add_image(CLI::App& radar, CommonOptions& common) {
  CLI::App& command = add_command(
      radar, "image",
      "Form the image of a synthetic-aperture radar's echoes, by default in float32", common);
  const auto given = std::make_shared<ImageOptions>();
  workloads::ImagingOptions& imaging = given->imaging;
  command
      .add_option("files", given->files,
                  ".npz files of samples, frequencies, positions and reference_ranges, or Gotcha's "
                  ".mat files. With none, a made scene")
      ->type_name("FILE");
  add_count(command, "--size", "Pixels on each side (default 512)", imaging.grid.size, 1,
            workloads::ImageGrid::max_size);
  add_positive(command, "--spacing", "METRES", "From a pixel to the next (default 0.2)",
               imaging.grid.spacing);
  add_option(command, "--window", "NAME",
             "Taper the frequencies and the pulses, as by taylor or kaiser,4 (default none)",
             [&](const std::string& text) { imaging.window = parse_window(text); });
  auto* autofocus = command.add_flag("--autofocus", imaging.autofocus,
                                     "Find the phase of each pulse that makes the entropy least");
  add_count(command, "--iterations", "The most that autofocus takes (default 100)",
            imaging.iterations, 0, INT32_MAX)
      ->needs(autofocus);
  add_positive(command, "--dynamic-range", "DB", "From white to black in a picture (default 60)",
               given->dynamic_range);
  add_option(command, "--out", "FILE", "Write a .png in decibels, or the complex image as .npy",
             [given](const std::string& text) { given->out = text; });
  command.callback([&common, given] { form_radar_image(common, *given); });
}

void add_detect(CLI::App& radar, CommonOptions& common) {
  CLI::App& command = add_command(radar, "detect",
                                  "Find the targets in the frames of a chirp-sequence (FMCW) "
                                  "radar, by default in the file's precision",
                                  common);
  const auto given = std::make_shared<DetectOptions>();
  workloads::DetectionOptions& detection = given->detection;
  command
      .add_option(
          "file", given->file,
          "A .npy of complex [chirps, channels, samples], or [frames, chirps, channels, samples]")
      ->type_name("CUBE")
      ->required();
  add_positive(command, "--carrier", "HZ", "The carrier frequency", given->radar.carrier)
      ->required();
  add_positive(command, "--slope", "HZ_PER_S", "How fast a chirp's frequency rises",
               given->radar.slope)
      ->required();
  add_positive(command, "--sample-rate", "HZ", "Complex samples a second", given->radar.sample_rate)
      ->required();
  add_positive(command, "--chirp-period", "S", "From a chirp to the next of the same transmitter",
               given->radar.chirp_period)
      ->required();
  add_count(command, "--transmitters",
            "That take turns, each with the next share of the channels (default 1)",
            given->radar.transmitters, 1, 1024);
  add_option(command, "--window", "NAME",
             "Over samples and chirps, such as hamming or kaiser,8 (default hann)",
             [&](const std::string& text) { detection.window = parse_window(text); });
  add_option(command, "--cfar", "KIND", "Ordered-statistic (the default) or cell-averaging",
             [&](const std::string& text) {
               detection.cfar.kind = text == "os" ? workloads::CfarKind::ordered_statistic
                                                  : workloads::CfarKind::cell_averaging;
             })
      ->check(CLI::IsMember({"os", "ca"}));
  add_positive(command, "--false-alarm-rate,--pfa", "P", "For each cell of noise (default 1e-8)",
               detection.cfar.false_alarm_rate);
  add_option(command, "--guard", "N|RxD",
             "Range and Doppler bins on each side of a cell that CFAR leaves out (default 2)",
             [&](const std::string& text) { detection.cfar.guard = parse_reach("--guard", text); });
  add_option(
      command, "--training", "N|RxD", "Those beyond, from which it judges the noise (default 4)",
      [&](const std::string& text) { detection.cfar.training = parse_reach("--training", text); });
  add_positive(command, "--rank", "SHARE",
               "Of the ordered statistic among the training cells (default 0.75)",
               detection.cfar.rank);
  add_option(command, "--angles", "METHOD", "How the angles in a cell are found (default beam)",
             [&](const std::string& text) {
               using enum workloads::AngleMethod;
               detection.angles = text == "beam" ? beam : text == "mvdr" ? mvdr : music;
             })
      ->check(CLI::IsMember({"beam", "mvdr", "music"}));
  add_count(command, "--targets-per-cell", "The most (default 3)", detection.targets_per_cell, 1,
            8);
  add_positive(command, "--dynamic-range", "DB",
               "How far a target may lie below the strongest in its cell (default 15)",
               detection.dynamic_range);
  add_count(command, "--frame", "Use only this frame of a recording, counted from 0", given->frame,
            0, INT64_MAX);
  command
      .add_option(
          "--out", given->out,
          "Write the detections as .csv, or the map as .png or an animated .gif; repeat for both")
      ->type_name("FILE")
      ->allow_extra_args(false);
  on_first_rank(command, [&common, given] { detect_targets(common, *given); });
}

}  // namespace

void add_radar(CLI::App& program, CommonOptions& common) {
  CLI::App& radar = add_command(
      program, "radar", "Compute the interference field of a phased array, by default in float64",
      common);
  radar.require_subcommand(0, 1);
  const std::size_t common_count = radar.get_options().size();
  add_field(radar, common);
  add_image(radar, common);
  add_detect(radar, common);

  // The field's options mean nothing to a subcommand, so they may not come before one.
  const std::vector<CLI::Option*> options = radar.get_options();
  for (CLI::App* subcommand : radar.get_subcommands({})) {
    for (std::size_t i = common_count; i < options.size(); ++i) subcommand->excludes(options[i]);
  }
}

}  // namespace bk::cli
