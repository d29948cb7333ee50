#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "../options.hpp"
#include "command.hpp"

/// The options of bk glmm fit that go with --formula.
namespace bk::cli {

inline void add_prior_options(CLI::App& fit, workloads::MixedPriors& priors) {
  for (const auto& [name, scale, help] :
       {std::tuple("--prior-intercept", &priors.intercept,
                   "The sd of its normal prior (default 5)"),
        {"--prior-coefficient", &priors.coefficient, "The sd of each one's prior (default 2.5)"},
        {"--prior-sd", &priors.sd, "The scale of each group sd's half-normal prior (default 2.5)"},
        {"--prior-lkj", &priors.lkj, "The shape of the correlations' LKJ prior (default 2)"},
        {"--prior-dispersion", &priors.dispersion,
         "The half-normal's scale for the residual sd, or 1 / sqrt(shape) (default 1)"}}) {
    add_option(fit, name, "X", help, [flag = name, value = scale](const std::string& text) {
      *value = parse_number(flag, text);
      if (*value <= 0) throw UsageError(std::string(flag) + ": " + text + " is not above 0");
    });
  }
}

/// `fit` has its other options already.
inline void add_formula_options(CLI::App& fit, FormulaOptions& options) {
  auto* formula =
      fit.add_option("--formula", options.formula, "As in lme4: \"y ~ x + (1 + x | g) + (1 | h)\"")
          ->type_name("FORMULA")
          ->needs("file")
          ->excludes("--response", "--group", "--predictors", "--priors");
  const std::size_t first = fit.get_options().size();
  add_option(fit, "--family", "NAME",
             "gaussian (the default), binomial, probit, poisson, negative-binomial or gamma",
             [&](const std::string& text) { options.family = text; });
  fit.add_option("--link", options.link, "For the binomial family: logit (the default) or probit")
      ->type_name("NAME");
  add_option(fit, "--method", "NAME", "How to fit (default nuts)", [&](const std::string& text) {
    options.fit.method = workloads::method_named(text);
  })->transform(CLI::IsMember({"nuts", "reml", "ml"}, CLI::ignore_case));
  add_count(fit, "--iterations", "The most that reml or ml takes (default 200)",
            options.fit.iterations, 1, INT32_MAX);
  add_prior_options(fit, options.fit.priors);
  fit.add_flag("--log-lik", options.log_likelihoods,
               "Add each row's log-likelihood to the draws, for LOO")
      ->needs("--out");
  fit.add_flag("--group-effects", options.prints_groups, "Print each group's effects too");
  auto* predict = fit.add_option("--predict", options.predict, "Predict the rows of this CSV file")
                      ->type_name("FILE");
  fit.add_flag("--population", options.population, "Predict without the group effects")
      ->needs(predict);
  fit.add_option("--predictions", options.predictions, "Write them here, and not to the screen")
      ->type_name("FILE.csv")
      ->needs(predict);
  fit.add_option("--residuals", options.residuals, "Write each row's fitted value and residuals")
      ->type_name("FILE.csv");
  const std::vector<CLI::Option*> all = fit.get_options();
  for (std::size_t i = first; i < all.size(); ++i) all[i]->needs(formula);
}

/// Refuses a file with no model, and an option that the method would ignore.
inline void check_choice_of_model(const CLI::App& fit, const FormulaOptions& options) {
  const auto given = [&](const char* name) { return fit.count(name) > 0; };
  if (!given("--formula")) {
    for (const char* name : {"--response", "--group"}) {
      if (given("file") && !given(name))
        throw UsageError(std::string("file requires ") + name + ", or else --formula. See --help");
    }
  } else if (options.fit.method == workloads::Method::nuts) {
    if (given("--iterations"))
      throw UsageError("--iterations is for --method reml and ml. Use --warmup and --draws");
  } else {
    if (given("--out"))
      throw UsageError(
          "--out writes the draws of --method nuts. See --json, --predictions and --residuals");
    for (const char* name :
         {"--shard", "--chains", "--warmup", "--draws", "--target-acceptance", "--prior-intercept",
          "--prior-coefficient", "--prior-sd", "--prior-lkj", "--prior-dispersion"}) {
      if (given(name)) throw UsageError(std::string(name) + " is only for --method nuts");
    }
  }
}

}  // namespace bk::cli
