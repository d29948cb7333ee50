#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bk/device.hpp"

/// Checks a backend against the reference one. Link bk::conformance. docs/backends.md says what is
/// checked, and to what tolerance.
namespace bk::conformance {

/// Which trials `run` takes.
struct Options {
  /// A shell pattern for an op, "sum", or for trials, "sum.last/float32/*".
  std::string filter = "*";
  std::uint64_t seed = 1;  ///< Of the random operands.
  /// Called after each trial, with the number done and the total.
  std::function<void(std::int64_t, std::int64_t)> progress = {};
  /// Runs only one in so many of each op's pairs of case and dtype, for a quick look. Its first
  /// always runs.
  int sample = 1;
};

/// Whether the backend did an op's work itself, or declined some and left it to the library.
enum class Served : std::uint8_t { natively, decomposed, through_host };

/// A trial that failed, with a `message` that says how.
struct Failure {
  std::string trial;  ///< As a filter, it picks this trial alone.
  std::string message;
};

/// How the `trials` of one `op` went: how it was `served`, its `failures`, and the `seconds` taken.
struct OpResult {
  std::string op = {};
  int trials = 0;
  Served served = Served::natively;
  std::vector<Failure> failures = {};
  double seconds = 0;
};

/// The name of every op and method, in alphabetical order.
BK_API std::vector<std::string> ops();

/// A filter that matches nothing is a ValueError.
BK_API std::vector<OpResult> run(Device& device, const Options& options = {});

}  // namespace bk::conformance
