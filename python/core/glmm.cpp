// What bktensor.glmm stands on.

#include <nanobind/stl/tuple.h>

#include "bk/workloads/mixed_model.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

using workloads::Estimate;
using workloads::MixedModel;

/// Its name, its numbers or indices, and its labels if it has any.
using GivenColumn = std::tuple<std::string, Operand, std::optional<std::vector<std::string>>>;

Table table_of(const std::vector<GivenColumn>& columns, int64_t rows) {
  Table table;
  table.rows = rows;
  Device& host = open_device({.backend = "reference"});
  for (const auto& [name, values, labels] : columns)
    table.columns.push_back({name, labels ? ColumnType::labels : ColumnType::numbers,
                             tensor_of(values.object, &host),
                             labels.value_or(std::vector<std::string>())});
  return table;
}

/// The lines and then the columns, as tensors, which NumPy takes at once.
Tensors row_tensors(const std::vector<int64_t>& lines,
                    std::initializer_list<const std::vector<double>*> columns) {
  Device& host = open_device({.backend = "reference"});
  Tensors tensors{asarray(lines, host)};
  for (const std::vector<double>* column : columns) tensors.push_back(asarray(*column, host));
  return tensors;
}

void bind_fitted_model(nb::module_& module) {
  const auto unlocked = nb::call_guard<Unlocked>();
  nb::class_<Estimate>(module, "Estimate").def_prop_ro("fields", [](const Estimate& e) {
    return std::tuple(e.name, e.estimate, e.standard_error, e.lower, e.upper);
  });
  nb::class_<workloads::GroupEffects>(module, "GroupEffects")
      .def_ro("group", &workloads::GroupEffects::group)
      .def_ro("coefficient", &workloads::GroupEffects::coefficient)
      .def_ro("levels", &workloads::GroupEffects::levels);
  using Fitted = const MixedModel&;
  nb::class_<MixedModel>(module, "MixedModel")
      .def_ro("fixed_effects", &MixedModel::fixed_effects)
      .def_ro("variance_components", &MixedModel::variance_components)
      .def_ro("group_effects", &MixedModel::group_effects)
      .def_ro("warnings", &MixedModel::warnings)
      .def_ro("converged", &MixedModel::converged)
      .def_ro("singular", &MixedModel::singular)
      .def_ro("separated", &MixedModel::separated)
      .def_ro("log_likelihood", &MixedModel::log_likelihood)
      .def_ro("aic", &MixedModel::aic)
      .def_ro("bic", &MixedModel::bic)
      .def_ro("divergences", &MixedModel::divergences)
      .def_ro("seconds", &MixedModel::seconds)
      .def_prop_ro("covariance", [](Fitted self) { return self.covariance; })
      .def_prop_ro("draws", [](Fitted self) { return self.samples.draws; })
      .def_prop_ro("notes", [](Fitted self) { return self.design.rows().notes; })
      .def_prop_ro("observations", [](Fitted self) { return self.design.rows().count; })
      .def_prop_ro("dropped_rows", [](Fitted self) { return self.design.rows().dropped; })
      .def_prop_ro("aliased", [](Fitted self) { return self.design.aliased(); })
      .def_prop_ro("model_matrix", [](Fitted self) { return self.design.rows().design.fixed; })
      .def("predictors", [](Fitted self, bool groups) { return self.design.predictors(groups); })
      .def("summary", &MixedModel::summary)
      .def("group_summary", &MixedModel::group_summary)
      .def("log_likelihood_draws", &MixedModel::log_likelihood_draws, unlocked)
      .def(
          "predict",
          [](Fitted self, const Table& table, bool groups) {
            const workloads::Predictions p = self.predict(table, groups);
            return row_tensors(p.lines, {&p.estimate, &p.lower, &p.upper, &p.linear_predictor});
          },
          unlocked)
      .def(
          "residuals",
          [](Fitted self) {
            const workloads::Residuals r = self.residuals();
            return row_tensors(r.lines, {&r.observed, &r.fitted, &r.residual, &r.pearson});
          },
          unlocked)
      .def(
          "save_draws",
          [](Fitted self, const std::string& path, bool log_likelihoods) {
            const mcmc::CmdStanFiles files = self.save_draws(path, log_likelihoods);
            return std::pair(std::vector<std::string>(files.paths.begin(), files.paths.end()),
                             files.warnings);
          },
          unlocked);
}

}  // namespace

void bind_mixed_models(nb::module_ module) {
  nb::class_<ColumnSpec>(module, "ColumnSpec")
      .def_ro("name", &ColumnSpec::name)
      .def_prop_ro("is_labels",
                   [](const ColumnSpec& self) { return self.type == ColumnType::labels; });
  bind_fitted_model(module);
  module.def("columns_of",
             [](std::string_view text) { return workloads::Formula(text).columns(); });
  module.def("table_of", table_of);
  module.def(
      "load_table",
      [](const std::string& path, const std::vector<ColumnSpec>& columns,
         const std::string& encoding) {
        return workloads::load_model_table(path, columns, {.encoding = encoding});
      },
      nb::call_guard<Unlocked>());
  module.def(
      "fit",
      [](const Backend& backend, const std::string& formula, const Table& table,
         const std::string& family, const std::string& link, const std::string& method,
         const std::tuple<double, double, double, double, double>& priors, int64_t iterations,
         int chains, int64_t warmup, int64_t draws, std::uint64_t seed, double target_acceptance,
         int max_depth) {
        const auto& [intercept, coefficient, sd, lkj, dispersion] = priors;
        const workloads::MixedOptions options{
            .method = workloads::method_named(method),
            .iterations = iterations,
            .progress = [](int64_t, double) { check_signals(); },
            .priors = {intercept, coefficient, sd, lkj, dispersion},
            .sampler = {.chains = chains,
                        .warmup = warmup,
                        .draws = draws,
                        .seed = seed,
                        .target_acceptance = target_acceptance,
                        .max_depth = max_depth,
                        .progress = [](int64_t, int64_t) { check_signals(); }}};
        return fit_mixed_model(backend, formula, table, workloads::family_named(family, link),
                               options);
      },
      nb::call_guard<Unlocked>());
}

}  // namespace bk::python
