#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "bk/distributed.hpp"
#include "commands.hpp"
#include "values.hpp"

/// Declaring commands and their options. CLI11 is slow to compile, so few files include this.
namespace bk::cli {

/// An option whose text goes to `take`.
template <class Take>
CLI::Option* add_option(CLI::App& command, const std::string& name, const std::string& value_name,
                        const std::string& help, const Take& take) {
  return command.add_option_function<std::string>(name, take, help)->type_name(value_name);
}

/// An option that sets `count`.
template <class Count>
CLI::Option* add_count(CLI::App& command, const std::string& name, const std::string& help,
                       Count& count, std::int64_t least, std::int64_t most) {
  return add_option(command, name, "N", help, [=, &count](const std::string& text) {
    count = parse_count(name, text, least, most);
  });
}

/// For a command that ranks cannot share.
inline void on_first_rank(CLI::App& command, const std::function<void()>& action) {
  command.callback([action] {
    if (distributed::rank() == 0) action();
  });
}

/// A subcommand of `parent`, with the options that every command has.
inline CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                             CommonOptions& common) {
  CLI::App& command = *parent.add_subcommand(name, help);
  Settings& settings = common.settings;
  add_option(command, "--backend", "NAME", "cpu, reference, cuda:0, auto or a module's name",
             [&](const std::string& text) { settings.backend = text; });
  add_option(command, "--precision", "DTYPE", "float32 or float64",
             [&](const std::string& text) { settings.precision = parse_precision(text); });
  add_option(command, "--threads", "N", "The most threads to use; 0 means one for each core",
             [&](const std::string& text) {
               settings.threads = static_cast<int>(parse_count("--threads", text, 0, 1024));
             });
  command.add_flag("--json", common.json, "Print one JSON object");
  return command;
}

/// Adds `bk radar` and its subcommands.
void add_radar(CLI::App& program, CommonOptions& common);

}  // namespace bk::cli
