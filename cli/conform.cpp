// bk conform, with its reports as text, JSON and JUnit XML.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "bk/conformance.hpp"
#include "commands.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "report.hpp"

namespace bk::cli {
namespace {

using conformance::Failure;
using conformance::OpResult;
using conformance::Served;

/// A broken backend fails most trials of an op alike. The JSON and JUnit reports have them all.
constexpr std::size_t failures_printed = 3;

std::string shell_quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

class Report {
 public:
  Report(std::vector<OpResult> results, DeviceInfo device, std::uint64_t seed)
      : results_(std::move(results)), device_(std::move(device)), seed_(seed) {
    for (const OpResult& result : results_) {
      ++(!result.failures.empty()            ? failed_
         : result.served != Served::natively ? by_default_
                                             : passed_);
      trials_ += result.trials;
      seconds_ += result.seconds;
    }
  }

  int failed() const { return failed_; }

  void print() const {
    std::vector<Row> rows{{"op", "trials", "result"}};
    for (const OpResult& result : results_)
      rows.push_back({result.op, std::to_string(result.trials), verdict(result)});
    print_table(rows);
    for (const OpResult& result : results_) {
      for (std::size_t i = 0; i < std::min(result.failures.size(), failures_printed); ++i)
        std::cout << '\n' << account(result.failures[i]) << '\n';
    }
    std::cout << fmt::format(
        "\n{}: {} passed, {} served by a default, {} failed ({} trials, seed {}, {})\n", device_.id,
        passed_, by_default_, failed_, trials_, seed_, format_seconds(seconds_));
  }

  Json json() const {
    Json ops = Json::array();
    for (const OpResult& result : results_) {
      Json failures = Json::array();
      for (const Failure& failure : result.failures)
        failures.push_back({{"trial", failure.trial},
                            {"message", failure.message},
                            {"command", command(failure)}});
      const char* status = !result.failures.empty()            ? "failed"
                           : result.served != Served::natively ? "default"
                                                               : "passed";
      ops.push_back({{"op", result.op},
                     {"status", status},
                     {"served", served(result)},
                     {"trials", result.trials},
                     {"failures", failures}});
    }
    return {{"backend", device_.id}, {"seed", seed_},
            {"passed", passed_},     {"served_by_default", by_default_},
            {"failed", failed_},     {"trials", trials_},
            {"seconds", seconds_},   {"ops", ops}};
  }

  void write_junit(std::ostream& stream) const {
    const std::string suite = xml_escaped(device_.id);
    stream << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
           << fmt::format("<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" time=\"{:.3f}\">\n",
                          suite, results_.size(), failed_, seconds_);
    for (const OpResult& result : results_) {
      stream << fmt::format("  <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">", suite,
                            result.op, result.seconds);
      if (!result.failures.empty()) {
        stream << fmt::format("<failure message=\"{}\">", verdict(result));
        for (const Failure& failure : result.failures)
          stream << xml_escaped(account(failure)) << '\n';
        stream << "</failure>";
      } else if (result.served != Served::natively) {
        stream << "<system-out>" << verdict(result) << "</system-out>";
      }
      stream << "</testcase>\n";
    }
    stream << "</testsuite>\n";
  }

 private:
  static const char* served(const OpResult& result) {
    return result.served == Served::natively     ? "natively"
           : result.served == Served::decomposed ? "decomposed"
                                                 : "through the host";
  }

  static std::string verdict(const OpResult& result) {
    if (!result.failures.empty())
      return fmt::format("FAILED {} of {}", result.failures.size(), result.trials);
    return result.served == Served::natively
               ? "passed"
               : fmt::format("served by a default: {}", served(result));
  }

  std::string command(const Failure& failure) const {
    return fmt::format("bk conform --backend {} --threads {} --seed {} --filter {}",
                       shell_quoted(device_.id), device_.threads, seed_,
                       shell_quoted(failure.trial));
  }

  std::string account(const Failure& failure) const {
    return fmt::format("{}: {}\n  {}", failure.trial, failure.message, command(failure));
  }

  std::vector<OpResult> results_;
  DeviceInfo device_;
  std::uint64_t seed_;
  int passed_ = 0;
  int by_default_ = 0;
  int failed_ = 0;
  int trials_ = 0;
  double seconds_ = 0;
};

std::vector<OpResult> run_with_progress(Device& device, const ConformOptions& options) {
  Progress progress;
  return conformance::run(
      device, {options.filter, options.seed,
               [&](std::int64_t done, std::int64_t total) { progress.update(done, total); }});
}

}  // namespace

void run_conform(const CommonOptions& common, const ConformOptions& options) {
  check_output("--junit", options.junit);
  Device& device = open_device(common.settings);
  const Report report(run_with_progress(device, options), info(device), options.seed);
  common.json ? print_json(report.json()) : report.print();
  if (!options.junit.empty()) {
    save_outputs([&] {
      write_atomically(options.junit, [&](std::ostream& stream) { report.write_junit(stream); });
    });
  }
  if (report.failed() > 0)
    throw Error(fmt::format("{} fails the conformance of {} op{}", info(device).id, report.failed(),
                            report.failed() == 1 ? "" : "s"));
}

}  // namespace bk::cli
