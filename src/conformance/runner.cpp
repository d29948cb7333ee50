// Runs each trial on a device and on the reference backend, and compares the results.

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>

#include "bk/conformance.hpp"
#include "src/conformance/cases.hpp"
#include "src/conformance/guarded_device.hpp"
#include "src/conformance/transforms.hpp"

namespace bk::conformance {
namespace {

struct Trial {
  std::string op;
  std::string name;
  /// Says what is wrong, or is empty.
  std::function<std::string(Device& device, Device& reference, std::uint64_t seed)> check;
};

/// The two big forms run in these alone, since the reference backend is slow.
constexpr DTypes dtypes_of_big_forms = only(bool_) | only(int32) | precisions | only(complex64);

/// Each trial has its own, so that it can be repeated alone.
std::uint64_t seed_of(const std::string& name, std::uint64_t seed) {
  for (const char c : name) seed = (seed ^ static_cast<unsigned char>(c)) * 0x100000001b3U;
  return seed;
}

std::string check_values(const Case& source, DType dtype, Form form, Device& device,
                         Device& reference, std::uint64_t seed) {
  Operands trusted(reference, dtype, form, seed);
  const Tensors trusted_operands = source.operands(trusted);
  std::optional<Tensor> expected;
  try {
    expected = source.run(Backend(reference, precision_for(dtype)), trusted_operands);
  } catch (const ValueError&) {
    // An op such as max has no meaning over no elements, and must refuse them on every backend.
    if (form != Form::empty) throw;
  }

  Operands checked(device, dtype, form, seed);
  const Tensors operands = source.operands(checked);
  for (const bool compiled : {false, true}) {
    if (compiled && source.under == TransformChecks::eager_only) break;
    const Backend backend(device, precision_for(dtype));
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

std::vector<Trial> matching_trials(const std::string& filter) {
  std::vector<Trial> trials;
  const auto add = [&](const std::string& use, DType dtype, std::string_view form, auto check) {
    Trial trial{use.substr(0, use.find('.')), fmt::format("{}/{}/{}", use, name(dtype), form), {}};
    for (const char* text : {trial.op.c_str(), use.c_str(), trial.name.c_str()}) {
      if (fnmatch(filter.c_str(), text, 0) != 0) continue;
      trial.check = std::move(check);
      return trials.push_back(std::move(trial));
    }
  };
  for (const Case& source : all_cases()) {
    for (const DType dtype : all_dtypes) {
      if ((source.dtypes & only(dtype)) == 0) continue;
      for (std::size_t number = 0; number < form_names.size(); ++number) {
        const auto form = static_cast<Form>(number);
        if (form >= Form::large && (dtypes_of_big_forms & only(dtype)) == 0) continue;
        add(source.name, dtype, form_names[number],
            std::bind_front(check_values, std::cref(source), dtype, form));
      }
      if (real_dtype(dtype) != float64 || source.under >= TransformChecks::neither) continue;
      add(source.name, dtype, "vmap", std::bind_front(check_vmap, std::cref(source), dtype));
      if (source.under == TransformChecks::vmap_only) continue;
      add(source.name, dtype, "gradient",
          std::bind_front(check_gradient, std::cref(source), dtype, 1));
      add(source.name, dtype, "hessian",
          std::bind_front(check_gradient, std::cref(source), dtype, 2));
    }
  }
  for (const KnownGradient& known : known_gradients()) {
    add("grad." + known.name, known.dtype, "known",
        [&known](Device& device, Device& reference, std::uint64_t) {
          return check_known(known, device, reference);
        });
  }
  std::ranges::stable_sort(trials, {}, &Trial::op);
  return trials;
}

/// A pair's trials stay together, since they share their kernels.
void keep_sample(std::vector<Trial>& trials, const Options& options) {
  std::map<std::string, std::string> first_pairs;
  std::erase_if(trials, [&](const Trial& trial) {
    const std::string pair = trial.name.substr(0, trial.name.rfind('/'));
    return first_pairs.try_emplace(trial.op, pair).first->second != pair &&
           seed_of(pair, options.seed) % options.sample != 0;
  });
}

}  // namespace

const Cases& all_cases() {
  static const Cases cases = [] {
    Cases all;
    for (const auto family :
         {creation_cases, conversion_cases, elementwise_cases, reduction_cases, arrangement_cases,
          product_cases, fourier_cases, control_cases, linalg_cases, search_cases}) {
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
  names.insert(std::ranges::lower_bound(names, "grad"), "grad");
  return names;
}

std::vector<OpResult> run(Device& device, const Options& options) {
  if (options.sample < 1) throw ValueError("conformance: sample must be at least 1");
  std::vector<Trial> trials = matching_trials(options.filter);
  keep_sample(trials, options);
  if (trials.empty())
    throw ValueError(fmt::format("the filter \"{}\" matches no op and no trial", options.filter));
  GuardedDevice& guarded = GuardedDevice::around(device);
  Device& reference = open_device({.backend = "reference"});

  std::vector<OpResult> results;
  std::int64_t done = 0;
  for (const Trial& trial : trials) {
    if (results.empty() || results.back().op != trial.op) results.push_back({.op = trial.op});
    const auto start = std::chrono::steady_clock::now();
    std::string problem;
    try {
      problem = trial.check(guarded, reference, seed_of(trial.name, options.seed));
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
