// The distributions of one count.

#include "src/stats/definition.hpp"

namespace bk::stats {
namespace {

Distribution of_counts(Distribution::Definition definition) {
  definition.is_discrete = true;
  return Distribution(std::move(definition));
}

Outside no_count(In k, Given /*p*/) { return {is_no_count(k), 0}; }

/// The stand-in is all of the trials or none, whichever cannot have a probability of 0.
Outside beyond_trials(In k, In trials, In mostly_succeeds) {
  return {is_no_count(k) | (k > trials), where(mostly_succeeds, trials, 0)};
}

Tensor logit_of(In probability) { return log(probability) - log1p(-probability); }

/// A Poisson count whose rate has a gamma distribution.
Tensor draw_negative_binomial(const Variates& source, In log_mean, In shape) {
  const Tensor fixed = stop_gradient(shape);
  return source.poisson(log_mean - log(fixed) + source.log_gamma(fixed));
}

/// The logarithm of the binomial coefficient in the negative binomial's probability of k.
Tensor log_multisets(In shape, In k) { return log_rising(shape, k) - lgamma(k + 1); }

}  // namespace

Distribution bernoulli(In probability) {
  return of_counts(
      {"bernoulli",
       {{"probability", probability, Range::probability}},
       [](In k, Given p) { return times_log(k, p[0]) + times_log1p(1 - k, -p[0]); },
       [](const Variates& source, Given p) { return astype(source.uniform() < p[0], float64); },
       [](In k, Given p) { return beyond_trials(k, 1, p[0] > 0.5); }});
}

Distribution bernoulli_logit(In logit) {
  return of_counts({"bernoulli_logit",
                    {{"logit", logit}},
                    [](In k, Given p) { return -softplus((1 - 2 * k) * p[0]); },
                    [](const Variates& source, Given p) {
                      const Tensor succeeds = logit_of(source.uniform()) < p[0];
                      return where(isnan(p[0]), p[0], astype(succeeds, float64));
                    },
                    [](In k, Given p) { return beyond_trials(k, 1, p[0] > 0); }});
}

Distribution binomial(In trials, In probability) {
  return of_counts(
      {"binomial",
       {{"trials", trials, Range::count}, {"probability", probability, Range::probability}},
       [](In k, Given p) {
         return times_log(k, p[1]) + times_log1p(p[0] - k, -p[1]) + log_choose(p[0], k);
       },
       [](const Variates& source, Given p) { return source.binomial(p[0], logit_of(p[1])); },
       [](In k, Given p) { return beyond_trials(k, p[0], p[1] > 0.5); }});
}

Distribution binomial_logit(In trials, In logit) {
  return of_counts({"binomial_logit",
                    {{"trials", trials, Range::count}, {"logit", logit}},
                    [](In k, Given p) {
                      // In terms of the rarer outcome, nothing cancels.
                      const Tensor common = p[1] > 0, log_odds = where(common, -p[1], p[1]);
                      return times(where(common, p[0] - k, k), log_odds) -
                             p[0] * softplus(log_odds) + log_choose(p[0], k);
                    },
                    [](const Variates& source, Given p) { return source.binomial(p[0], p[1]); },
                    [](In k, Given p) { return beyond_trials(k, p[0], p[1] > 0); }});
}

Distribution poisson(In rate) {
  return of_counts({"poisson",
                    {{"rate", rate, Range::not_negative}},
                    [](In k, Given p) { return times_log(k, p[0]) - p[0] - lgamma(k + 1); },
                    [](const Variates& source, Given p) { return source.poisson(log(p[0])); },
                    no_count});
}

Distribution poisson_log(In log_rate) {
  return of_counts({"poisson_log",
                    {{"log_rate", log_rate}},
                    [](In k, Given p) { return times(k, p[0]) - exp(p[0]) - lgamma(k + 1); },
                    [](const Variates& source, Given p) { return source.poisson(p[0]); },
                    no_count});
}

Distribution negative_binomial(In mean, In shape) {
  return of_counts({"negative_binomial",
                    {{"mean", mean, Range::not_negative}, {"shape", shape, Range::positive}},
                    [](In k, Given p) {
                      const Tensor odds = p[0] / p[1];
                      return times_log(k, odds) - (p[1] + k) * log1p(odds) + log_multisets(p[1], k);
                    },
                    [](const Variates& source, Given p) {
                      return draw_negative_binomial(source, log(p[0]), p[1]);
                    },
                    no_count});
}

Distribution negative_binomial_log(In log_mean, In shape) {
  return of_counts(
      {"negative_binomial_log",
       {{"log_mean", log_mean}, {"shape", shape, Range::positive}},
       [](In k, Given p) {
         const Tensor log_odds = p[0] - log(p[1]);
         return times(k, log_odds) - (p[1] + k) * softplus(log_odds) + log_multisets(p[1], k);
       },
       [](const Variates& source, Given p) { return draw_negative_binomial(source, p[0], p[1]); },
       no_count});
}

}  // namespace bk::stats
