// A fitted model as JSON. What is not known, such as a singular term's standard error, is null.

#include <nlohmann/json.hpp>

#include "command.hpp"
#include "glmm/fit.hpp"

namespace bk::cli {
namespace {

/// Gives the estimates their fields, one after another in the order of a draw.
class EstimateWriter {
 public:
  explicit EstimateWriter(const workloads::MixedModel& model) : summaries_(model.summaries) {}

  Json list(const std::vector<workloads::Estimate>& estimates) {
    Json list = Json::array();
    for (const workloads::Estimate& estimate : estimates) {
      Json& entry = list.emplace_back();
      entry["name"] = estimate.name;
      entry["estimate"] = estimate.estimate;
      entry["standard_error"] = estimate.standard_error;
      entry["lower"] = estimate.lower;
      entry["upper"] = estimate.upper;
      if (!summaries_.empty()) add_summary(entry, summaries_[next_++]);
    }
    return list;
  }

 private:
  std::span<const mcmc::Summary> summaries_;
  std::size_t next_ = 0;
};

}  // namespace

Json model_json(const workloads::MixedModel& model) {
  const workloads::DesignRows& rows = model.design.rows();
  Json groups = Json::object();
  for (const workloads::RandomTerm& term : rows.design.terms)
    groups[term.group] = term.levels.size();
  Json report{{"formula", model.design.formula().text()},
              {"family", family_name(rows.design.family)},
              {"link", link_name(rows.design.family)},
              {"method", method_name(model.method)},
              {"observations", rows.count},
              {"dropped_rows", rows.dropped},
              {"groups", groups},
              {"codings", model.design.codings()},
              {"aliased", model.design.aliased()},
              {"converged", model.converged},
              {"singular", model.singular},
              {"separated", model.separated},
              {"seconds", model.seconds}};
  if (model.method == workloads::Method::nuts) {
    report["divergences"] = model.divergences;
  } else {
    report["iterations"] = model.iterations;
    report["log_likelihood"] = model.log_likelihood;
    report["aic"] = model.aic;
    report["bic"] = model.bic;
  }
  EstimateWriter writer(model);
  report["parameters"] = writer.list(model.fixed_effects);
  report["variance_components"] = writer.list(model.variance_components);
  Json& effects = report["group_effects"] = Json::array();
  for (const auto& [group, coefficient, levels] : model.group_effects) {
    effects.push_back({{"group", group}, {"coefficient", coefficient}});
    effects.back()["levels"] = writer.list(levels);
  }
  return report;
}

Json predictions_json(const workloads::Predictions& predictions) {
  Json list = Json::array();
  for (std::size_t i = 0; i < predictions.lines.size(); ++i)
    list.push_back({{"line", predictions.lines[i]},
                    {"estimate", predictions.estimate[i]},
                    {"lower", predictions.lower[i]},
                    {"upper", predictions.upper[i]},
                    {"linear_predictor", predictions.linear_predictor[i]}});
  return list;
}

}  // namespace bk::cli
