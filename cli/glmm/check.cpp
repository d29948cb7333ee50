// bk glmm check: four ways to the model's gradient, with their errors and times.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bk/bk.hpp"
#include "commands.hpp"
#include "report.hpp"
#include "scalar_tape.hpp"

namespace bk::cli {
namespace {

using Vector = std::vector<double>;

constexpr std::array methods{"scalar tape", "eager tape", "compiled", "analytic"};
constexpr std::array method_keys{"scalar_tape", "eager_tape", "compiled", "analytic"};
constexpr std::size_t compiled_method = 2;
/// Each difference costs a pass over the data, so a larger model has a sample of its group effects
/// checked.
constexpr std::size_t max_effects_checked = 256;

struct GradientComparison {
  std::int64_t groups = 0;
  double log_density = 0;
  std::array<Vector, methods.size()> gradients = {};
  std::array<double, methods.size()> errors = {};
  std::array<double, methods.size()> seconds = {};
};

/// Differences need float64, whatever the precision that is being checked.
void measure_errors(Device& device, const Vector& theta, GradientComparison& study) {
  const Backend precise(device, float64);
  const workloads::GlmmData data = workloads::glmm_generated_data(precise, study.groups);
  const auto density =
      compile([&](const Tensor& x) { return workloads::glmm_log_density(precise, data, x); });
  const std::size_t first_effect = data.predictors.shape(1) + 1,
                    stride = (study.groups - 1) / max_effects_checked + 1;
  Vector moved = theta;
  for (std::size_t i = 0; i < theta.size(); ++i) {
    if (i >= first_effect && i + 1 < theta.size() && (i - first_effect) % stride != 0) continue;
    const double step = 1e-6 * (std::abs(theta[i]) + 1e-3);
    const auto at = [&](double offset) {
      moved[i] = theta[i] + offset;
      return density(wrap(std::span(moved), {-1}, precise)).item<double>();
    };
    const double slope = (at(step) - at(-step)) / (2 * step);
    moved[i] = theta[i];
    for (std::size_t method = 0; method < methods.size(); ++method) {
      const double error = std::abs(study.gradients[method][i] - slope) / (std::abs(slope) + 1e-6);
      if (std::isnan(error) || error > study.errors[method]) study.errors[method] = error;
    }
  }
}

GradientComparison run_study(const Backend& backend, std::int64_t groups) {
  const workloads::GlmmData data = workloads::glmm_generated_data(backend, groups);
  const Tensor theta = workloads::glmm_test_point(backend, data);
  const Vector point = theta.to_vector<double>();
  const auto eager = value_and_grad(
      [&](const Tensor& x) { return workloads::glmm_log_density(backend, data, x); });
  const auto compiled = compile(eager);
  const auto analytic =
      compile([&](const Tensor& x) { return workloads::glmm_gradient(backend, data, x); });

  GradientComparison study{.groups = groups, .log_density = compiled(theta).first.item<double>()};
  ScalarTape tape(data);
  study.seconds[0] = median_seconds([&] { tape.evaluate(point, study.gradients[0]); });
  const auto measure = [&](std::size_t method, auto gradient) {
    study.gradients[method] = gradient().template to_vector<double>();
    study.seconds[method] = median_seconds([&] {
      gradient();
      synchronize(backend);
    });
  };
  measure(1, [&] { return eager(theta).second; });
  measure(compiled_method, [&] { return compiled(theta).second; });
  measure(3, [&] { return analytic(theta); });
  measure_errors(backend, point, study);
  return study;
}

void print_tables(const std::vector<GradientComparison>& studies) {
  Row heading{"groups"};
  heading.insert(heading.end(), methods.begin(), methods.end());
  std::vector<Row> errors{heading}, times{heading};
  for (const GradientComparison& study : studies) {
    errors.push_back({std::to_string(study.groups)});
    times.push_back(errors.back());
    for (std::size_t method = 0; method < methods.size(); ++method) {
      errors.back().push_back(fmt::format("{:.1e}", study.errors[method]));
      times.back().push_back(
          format_seconds(study.seconds[method]) +
          (method == 0 ? "" : fmt::format(" ({:.2f}x)", study.seconds[0] / study.seconds[method])));
    }
  }
  std::cout << "\nLargest relative error against central differences\n";
  print_table(errors);
  std::cout << "\nMedian time of a gradient, and speed beside the scalar tape\n";
  print_table(times);
}

}  // namespace

void check_glmm(const CommonOptions& common, std::optional<std::int64_t> groups) {
  const Backend backend(resolve(common.settings, {.precision = float64}));
  std::vector<GradientComparison> studies;
  for (const std::int64_t size :
       groups ? std::vector{*groups} : std::vector<std::int64_t>{2, 4, 8, 16, 32})
    studies.push_back(run_study(backend, size));
  const GradientComparison& last = studies.back();
  if (!common.json) {
    std::cout << fmt::format(
        "glmm: {} on {}. With {} groups, the log density at the test point is {:.15g}\n",
        backend.all_type(), info(backend).id, last.groups, last.log_density);
    return print_tables(studies);
  }
  Json sizes = Json::array();
  for (const GradientComparison& study : studies) {
    Json size{{"groups", study.groups}};
    for (std::size_t method = 0; method < methods.size(); ++method)
      size[method_keys[method]] = {{"error", study.errors[method]},
                                   {"seconds", study.seconds[method]}};
    sizes.push_back(size);
  }
  print_json({{"backend", info(backend).id},
              {"precision", backend.all_type()},
              {"groups", last.groups},
              {"logp", last.log_density},
              {"gradient", last.gradients[compiled_method]},
              {"sizes", sizes}});
}

}  // namespace bk::cli
