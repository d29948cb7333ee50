#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bk/workloads/mixed_model.hpp"
#include "commands.hpp"
#include "report.hpp"

/// bk glmm fit --formula.
namespace bk::cli {

/// What it takes beside the options that both models have.
struct FormulaOptions {
  std::string formula;
  std::optional<std::string> family;
  std::string link;
  workloads::MixedOptions fit;
  bool log_likelihoods = false;
  bool prints_groups = false;
  std::filesystem::path predict;
  bool population = false;
  std::filesystem::path predictions;
  std::filesystem::path residuals;
};

void fit_formula(const CommonOptions& common, const GlmmFitOptions& shared,
                 const FormulaOptions& options);

/// The fields of --json that come from the fit itself.
Json model_json(const workloads::MixedModel& model);
Json predictions_json(const workloads::Predictions& predictions);

/// As SVG: the fixed effects, the group effects, the residuals, and under NUTS the traces.
std::string model_plot(const workloads::MixedModel& model, const workloads::Residuals& residuals);

}  // namespace bk::cli
