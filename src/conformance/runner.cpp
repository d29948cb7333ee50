#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "bk/conformance.hpp"
#include "src/conformance/cases.hpp"
#include "src/conformance/guarded_device.hpp"

namespace bk::conformance {
namespace {

struct Trial {
  const Case* source;
  DType dtype;
  Form form;
  std::string name;
};

/// The two big forms run in these alone, since the reference backend is slow.
constexpr DTypes dtypes_of_big_forms = only(bool_) | only(int32) | precisions | only(complex64);

std::vector<Trial> matching_trials(const std::string& filter) {
  const auto matches = [&](const std::string& name) {
    return fnmatch(filter.c_str(), name.c_str(), 0) == 0;
  };
  std::vector<Trial> trials;
  for (const Case& source : all_cases()) {
    const bool whole_case = matches(source.op()) || matches(source.name);
    for (const DType dtype : all_dtypes) {
      for (std::size_t number = 0; number < form_names.size() && (source.dtypes & only(dtype)) != 0;
           ++number) {
        const auto form = static_cast<Form>(number);
        if (form >= Form::large && (dtypes_of_big_forms & only(dtype)) == 0) continue;
        std::string trial = fmt::format("{}/{}/{}", source.name, name(dtype), form_names[number]);
        if (whole_case || matches(trial))
          trials.push_back({&source, dtype, form, std::move(trial)});
      }
    }
  }
  return trials;
}

/// Each trial has its own, so that it can be repeated alone.
std::uint64_t seed_of(const Trial& trial, std::uint64_t seed) {
  for (const char c : trial.name) seed = (seed ^ static_cast<unsigned char>(c)) * 0x100000001b3U;
  return seed;
}

/// Says what is wrong, or is empty.
std::string check(const Trial& trial, Device& device, Device& reference, std::uint64_t seed) {
  const Case& source = *trial.source;
  Operands trusted(reference, trial.dtype, trial.form, seed);
  const Tensors trusted_operands = source.operands(trusted);
  std::optional<Tensor> expected;
  try {
    expected = source.run(Backend(reference, precision_for(trial.dtype)), trusted_operands);
  } catch (const ValueError&) {
    // An op such as max has no meaning over no elements, and must refuse them on every backend.
    if (trial.form != Form::empty) throw;
  }

  Operands checked(device, trial.dtype, trial.form, seed);
  const Tensors operands = source.operands(checked);
  for (const bool compiled : {false, true}) {
    const Backend backend(device, precision_for(trial.dtype));
    const auto eager = [&](const Tensors& x) { return source.run(backend, x); };
    std::string problem;
    try {
      const Tensor result = compiled ? compile(eager)(operands) : eager(operands);
      problem = expected ? difference(result, *expected, source.accuracy, trusted_operands)
                         : "empty operands are not refused";
    } catch (const ValueError& error) {
      if (expected) problem = error.what();
    }
    for (std::size_t i = 0; i < checked.buffers().size() && problem.empty(); ++i) {
      if (!difference(checked.buffers()[i], trusted.buffers()[i], Accuracy::exact).empty())
        problem = fmt::format("operand {} was changed", i);
    }
    if (!problem.empty()) return (compiled ? "compiled: " : "eager: ") + problem;
  }
  return {};
}

}  // namespace

const Cases& all_cases() {
  static const Cases cases = [] {
    Cases all;
    for (const auto family : {creation_cases, elementwise_cases, reduction_cases, arrangement_cases,
                              product_cases, fourier_cases}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    std::ranges::stable_sort(all, {}, &Case::op);
    return all;
  }();
  return cases;
}

std::vector<std::string> ops() {
  std::vector<std::string> names;
  for (const Case& source : all_cases()) {
    if (names.empty() || names.back() != source.op()) names.push_back(source.op());
  }
  return names;
}

std::vector<OpResult> run(Device& device, const Options& options) {
  const std::vector<Trial> trials = matching_trials(options.filter);
  if (trials.empty())
    throw ValueError(fmt::format("the filter \"{}\" matches no op and no trial", options.filter));
  GuardedDevice& guarded = GuardedDevice::around(device);
  Device& reference = open_device({.backend = "reference"});

  std::vector<OpResult> results;
  std::int64_t done = 0;
  for (const Trial& trial : trials) {
    if (results.empty() || results.back().op != trial.source->op())
      results.push_back({.op = trial.source->op()});
    const auto start = std::chrono::steady_clock::now();
    std::string problem;
    try {
      problem = check(trial, guarded, reference, seed_of(trial, options.seed));
    } catch (const std::exception& error) {
      problem = std::string("an exception: ") + error.what();
    }
    const GuardedDevice::Findings findings = guarded.take_findings();
    if (!findings.damage.empty()) problem = findings.damage;

    OpResult& result = results.back();
    ++result.trials;
    result.served = std::max(result.served, findings.served);
    result.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (!problem.empty()) result.failures.push_back({trial.name, problem});
    if (options.progress) options.progress(++done, std::ssize(trials));
  }
  return results;
}

}  // namespace bk::conformance
