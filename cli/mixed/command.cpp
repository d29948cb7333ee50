#include "command.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "bk/distributed.hpp"
#include "bk/io.hpp"
#include "glmm/fit.hpp"
#include "glmm/sampling.hpp"
#include "glmm/screening.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

using workloads::FormulaDesign;
using workloads::Method;
using workloads::MixedModel;

/// What goes to standard error, and into --json.
struct Remarks {
  void note(const std::string& text) {
    std::cerr << "bk: note: " << notes.emplace_back(text) << '\n';
  }
  void warn(const std::string& text) {
    std::cerr << "bk: warning: " << warnings.emplace_back(text) << '\n';
  }

  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// For a step whose every fault is in the command line.
template <class Step>
auto as_usage(const Step& step) {
  try {
    return step();
  } catch (const ValueError& error) {
    throw UsageError(error.what());
  }
}

void check_formula_outputs(const GlmmFitOptions& shared, const FormulaOptions& options) {
  check_fit_outputs(shared);
  // Each file that the command uses, with the option that names it.
  std::vector<std::pair<std::string, std::filesystem::path>> files{{"the data", shared.file},
                                                                   {"--predict", options.predict}};
  const std::size_t inputs = files.size();
  for (int chain = 0; chain < shared.sampler.chains && !shared.out.empty(); ++chain)
    files.emplace_back("--out", mcmc::cmdstan_chain_path(shared.out, chain));
  for (const auto& [option, path] :
       {std::pair("--predictions", options.predictions), {"--residuals", options.residuals}}) {
    check_extension(option, path, {".csv"});
    check_output(option, path);
    files.emplace_back(option, path);
  }
  std::map<std::filesystem::path, std::string> users;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& [option, path] = files[i];
    if (path.empty()) continue;
    std::error_code unknown;
    const auto [other, added] = users.emplace(
        std::filesystem::weakly_canonical(std::filesystem::absolute(path), unknown), option);
    if (!added && !unknown && i >= inputs)
      throw UsageError(fmt::format("{}: {} is also the file of {}, and would be replaced", option,
                                   path.string(), other->second));
  }
}

Table read_columns(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
                   const std::string& encoding, bool sharded) {
  if (columns.empty())
    throw UsageError(fmt::format("{}: the model uses none of its columns", path.string()));
  try {
    return workloads::load_model_table(
        path, columns, {.encoding = encoding, .encoding_flag = "--encoding", .sharded = sharded});
  } catch (const UnknownEncodingError& error) {
    throw UsageError(error.what());
  }
}

/// Looks for gross outliers in the columns that enter the model as they are.
void screen_columns(const Table& table, const FormulaDesign& design, bool chose_family,
                    Remarks& remarks) {
  const workloads::MixedDesign& data = design.rows().design;
  for (const ColumnSpec& spec : design.formula().columns()) {
    const TableColumn& column = table.at(spec.name);
    const auto names_it = [&](const std::string& name) {
      return name == spec.name || name == '`' + spec.name + '`';
    };
    const bool is_response =
        names_it(design.response_name()) && data.family == workloads::Family::gaussian;
    if (column.type != ColumnType::numbers ||
        !(is_response || std::ranges::any_of(data.coefficients, names_it)))
      continue;
    std::vector<double> all =
        (table.sharded ? distributed::all_gather(column.values) : column.values)
            .to_vector<double>();
    if (is_response && !chose_family) {
      if (const auto note = response_note(column.name, all)) remarks.note(*note + ": see --family");
    }
    if (const auto warning = outlier_warning(table, column, std::move(all))) remarks.warn(*warning);
  }
}

/// The file's text is let go before the fit.
FormulaDesign design_of_file(const Backend& backend, const GlmmFitOptions& shared,
                             const FormulaOptions& options, Remarks& remarks) {
  const workloads::Formula formula = as_usage([&] { return workloads::Formula(options.formula); });
  const workloads::Family family = as_usage(
      [&] { return workloads::family_named(options.family.value_or("gaussian"), options.link); });
  const Table table = read_columns(shared.file, formula.columns(), shared.encoding, shared.shard);
  FormulaDesign design(backend, formula, table, family);
  for (const std::string& note : design.rows().notes) remarks.note(note);
  screen_columns(table, design, options.family.has_value(), remarks);
  return design;
}

MixedModel fit_with_progress(const FormulaDesign& design, workloads::MixedOptions options) {
  Progress progress;
  options.progress = [](std::int64_t, double) { Progress::stop_if_interrupted(); };
  options.sampler.progress = [&](std::int64_t done, std::int64_t all) {
    progress.update(done, all);
  };
  options.share_chains = true;
  options.spell_option = flag_of;
  return fit_mixed_model(design, options);
}

void write_rows(const std::filesystem::path& path, const char* header,
                const std::vector<std::int64_t>& lines,
                std::initializer_list<const std::vector<double>*> columns) {
  write_atomically(path, [&](std::ostream& out) {
    out << header << '\n';
    for (std::size_t row = 0; row < lines.size(); ++row) {
      std::string text = std::to_string(lines[row]);
      for (const std::vector<double>* column : columns) text += fmt::format(",{}", (*column)[row]);
      out << text << '\n';
    }
  });
}

void print_predictions(const workloads::Predictions& predictions) {
  std::vector<Row> rows{{"line", "prediction", "2.5%", "97.5%"}};
  for (std::size_t i = 0; i < predictions.lines.size(); ++i) {
    Row& row = rows.emplace_back(Row{std::to_string(predictions.lines[i])});
    const double spread = (predictions.upper[i] - predictions.lower[i]) / 4;
    for (const double value : {predictions.estimate[i], predictions.lower[i], predictions.upper[i]})
      row.push_back(format_beside(value, spread));
  }
  std::cout << '\n';
  print_table(rows);
}

Json report_json(const MixedModel& model, const workloads::MixedOptions& options,
                 const Remarks& remarks) {
  const Backend& backend = model.design.backend();
  const bool sampled = model.method == Method::nuts;
  Json report{{"backend", info(backend).id},
              {"precision", sampled ? backend.all_type() : name(float64)},
              {"ranks", distributed::size()},
              {"notes", remarks.notes},
              {"warnings", remarks.warnings}};
  for (const std::string& warning : model.warnings) report["warnings"].push_back(warning);
  if (sampled) {
    const workloads::MixedPriors& priors = options.priors;
    report.update({{"priors",
                    {{"intercept", priors.intercept},
                     {"coefficient", priors.coefficient},
                     {"sd", priors.sd},
                     {"lkj", priors.lkj},
                     {"dispersion", priors.dispersion}}},
                   {"chains", options.sampler.chains},
                   {"warmup", options.sampler.warmup},
                   {"draws", options.sampler.draws},
                   {"seed", options.sampler.seed}});
  }
  Json fit = model_json(model);
  for (const auto& field : fit.items()) report[field.key()] = std::move(field.value());
  return report;
}

/// The ranks of a sharded fit all call it, and the first writes.
std::vector<std::string> write_results(const MixedModel& model,
                                       const workloads::Predictions& predictions,
                                       const GlmmFitOptions& shared,
                                       const FormulaOptions& options) {
  std::vector<std::string> written;
  workloads::Residuals residuals;
  if (!options.residuals.empty() || !shared.plot.empty()) residuals = model.residuals();
  if (!shared.out.empty()) {
    const mcmc::CmdStanFiles files = model.save_draws(shared.out, options.log_likelihoods);
    for (const std::string& text : files.warnings) std::cerr << "bk: warning: " << text << '\n';
    written.assign(files.paths.begin(), files.paths.end());
  }
  if (distributed::rank() != 0) return {};
  if (!options.predictions.empty())
    write_rows(written.emplace_back(options.predictions),
               "line,estimate,lower,upper,linear_predictor", predictions.lines,
               {&predictions.estimate, &predictions.lower, &predictions.upper,
                &predictions.linear_predictor});
  if (!options.residuals.empty())
    write_rows(written.emplace_back(options.residuals), "line,observed,fitted,residual,pearson",
               residuals.lines,
               {&residuals.observed, &residuals.fitted, &residuals.residual, &residuals.pearson});
  if (!shared.plot.empty())
    write_atomically(written.emplace_back(shared.plot),
                     [&](std::ostream& out) { out << model_plot(model, residuals); });
  return written;
}

}  // namespace

void fit_formula(const CommonOptions& common, const GlmmFitOptions& shared,
                 const FormulaOptions& options) {
  workloads::MixedOptions fit = options.fit;
  fit.sampler = shared.sampler;
  const bool sampled = fit.method == Method::nuts, is_first = distributed::rank() == 0;
  if (!sampled && !is_first) return;
  check_formula_outputs(shared, options);
  const Backend backend = sampled ? share_threads(common.settings, shared.shard, fit.sampler)
                                  : Backend(resolve(common.settings, {.precision = float64}));
  Remarks remarks;
  const FormulaDesign design = design_of_file(backend, shared, options, remarks);
  // glibc would keep the pages of the file's text, and add the fit's to them.
  malloc_trim(0);
  if (options.log_likelihoods)
    workloads::check_log_likelihood_size(fit.sampler.chains * fit.sampler.draws,
                                         design.rows().count);
  // A fault in the new data shows before the fit, which may be long.
  std::optional<workloads::DesignRows> new_rows;
  if (!options.predict.empty() && is_first) {
    const bool groups = !options.population;
    new_rows = design.new_rows(
        read_columns(options.predict, design.predictors(groups), shared.encoding, false), groups);
    for (const std::string& note : new_rows->notes)
      remarks.note(options.predict.string() + ": " + note);
  }

  const MixedModel model = fit_with_progress(design, fit);
  if (!is_first && !shared.shard) return;
  const workloads::Predictions predictions =
      new_rows ? model.predict(*new_rows) : workloads::Predictions();
  const bool prints_predictions = new_rows && options.predictions.empty();

  // The figures come first, so that a file that cannot be written does not lose them.
  if (common.json) {
    Json report = report_json(model, fit, remarks);
    if (prints_predictions) report["predictions"] = predictions_json(predictions);
    print_json(report);
  } else {
    std::cout << model.summary() << (options.prints_groups ? model.group_summary() : "");
    if (prints_predictions) print_predictions(predictions);
  }
  std::cout.flush();
  for (const std::string& warning : model.warnings) remarks.warn(warning);

  std::vector<std::string> written;
  save_outputs([&] { written = write_results(model, predictions, shared, options); });
  for (const std::string& file : written)
    (common.json ? std::cerr : std::cout) << "wrote " << file << '\n';
}

}  // namespace bk::cli
