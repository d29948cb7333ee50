// The options of bk radar and its subcommands. Each command's callbacks own what they fill in.

#include "../options.hpp"

#include <memory>

#include "radar/commands.hpp"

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

}  // namespace

void add_radar(CLI::App& program, CommonOptions& common) {
  CLI::App& radar = add_command(
      program, "radar", "Compute the interference field of a phased array, by default in float64",
      common);
  radar.require_subcommand(0, 1);
  const std::size_t common_count = radar.get_options().size();
  add_field(radar, common);

  // The field's options mean nothing to a subcommand, so they may not come before one.
  const std::vector<CLI::Option*> options = radar.get_options();
  for (CLI::App* subcommand : radar.get_subcommands({})) {
    for (std::size_t i = common_count; i < options.size(); ++i) subcommand->excludes(options[i]);
  }
}

}  // namespace bk::cli
