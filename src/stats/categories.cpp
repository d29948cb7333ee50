// The distributions over categories, which run along the last axis of a parameter.

#include "bk/control.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/search.hpp"
#include "bk/ops/shape.hpp"
#include "src/stats/definition.hpp"

namespace bk::stats {
namespace {

Tensor proportions(In weights) { return weights / sum(weights, -1, {.keepdims = true}); }

Requirement some_weight(Given p) {
  return {"the weights must not all be 0", all(p.back() == 0, -1)};
}

/// table[..., k], where the batch of the table broadcasts with k. It is NaN where k is.
Tensor entry_at(Tensor table, In k) {
  const Tensor missing = isnan(k);
  Tensor index = astype(k, int64);
  if (table.ndim() == 1) return replaced(take(table, index), missing, k);
  index = expand_dims(index, -1);
  while (table.ndim() < index.ndim()) table = expand_dims(table);
  while (index.ndim() < table.ndim()) index = expand_dims(index);
  return replaced(squeeze(take_along_axis(table, index), -1), missing, k);
}

Outside no_category(In k, Given p) {
  return {is_no_count(k) | (k >= p[0].shape(-1)), astype(argmax(p[0], -1), k.dtype())};
}

Tensor draw_category(const Variates& source, In weights) {
  const Tensor totals = cumulative_sum(stop_gradient(weights));
  const Tensor whole = squeeze(slice_axis(totals, -1, {-1}), -1), level = source.uniform() * whole;
  const Tensor index =
      totals.ndim() == 1 ? searchsorted(totals, level) : sum(totals < expand_dims(level, -1), -1);
  return where(isnan(whole), whole, astype(index, float64));
}

Outside no_partition(In k, Given p) {
  return {any(is_no_count(k), -1) | (abs(sum(k, -1) - p[0]) > 0), 0};
}

/// From each category's count times its log probability.
Tensor multinomial_log_density(In k, In trials, In terms) {
  return sum(terms, -1) + (lgamma(trials + 1) - sum(lgamma(k + 1), -1));
}

/// Each category in turn takes a binomial share of the trials that are left.
Tensor draw_partition(const Variates& source, In trials, In weights) {
  const Tensor own = moveaxis(stop_gradient(weights), -1, 0);
  const Tensor onward = flip(cumulative_sum(flip(own, 0), 0), 0);
  const Tensor logits = where(own == 0, -HUGE_VAL, log(own) - log(maximum(onward - own, 0)));
  const auto share = [&](In left, In logit) {
    const Tensor taken = source.binomial(left, logit);
    return std::pair(left - taken, taken);
  };
  const Tensor all_trials = full(source.shape, stop_gradient(trials), float64, source.device);
  return moveaxis(scan(share, all_trials, logits).second, 0, -1);
}

}  // namespace

Distribution categorical(In weights) {
  last_size("categorical", "weights", weights);
  return Distribution(
      {.name = "categorical",
       .arguments = {{"weights", weights, Range::not_negative, 1}},
       // The logarithm comes last, so that a weight of 0 that is not taken has a finite gradient.
       .log_density = [](In k, Given p) { return log(entry_at(proportions(p[0]), k)); },
       .draw = [](const Variates& source, Given p) { return draw_category(source, p[0]); },
       .outside = no_category,
       .is_discrete = true,
       .requirement = some_weight});
}

Distribution categorical_logit(In logits) {
  last_size("categorical_logit", "logits", logits);
  return Distribution(
      {.name = "categorical_logit",
       .arguments = {{"logits", logits, Range::any, 1}},
       .log_density = [](In k, Given p) { return entry_at(log_softmax(p[0]), k); },
       .draw = [](const Variates& source, Given p) { return draw_category(source, softmax(p[0])); },
       .outside = no_category,
       .is_discrete = true});
}

Distribution multinomial(In trials, In weights) {
  return Distribution(
      {.name = "multinomial",
       .arguments = {{"trials", trials, Range::count},
                     {"weights", weights, Range::not_negative, 1}},
       .log_density =
           [](In k, Given p) {
             return multinomial_log_density(k, p[0], times_log(k, proportions(p[1])));
           },
       .draw = [](const Variates& source, Given p) { return draw_partition(source, p[0], p[1]); },
       .outside = no_partition,
       .is_discrete = true,
       .event_shape = {last_size("multinomial", "weights", weights)},
       .requirement = some_weight});
}

Distribution multinomial_logit(In trials, In logits) {
  return Distribution(
      {.name = "multinomial_logit",
       .arguments = {{"trials", trials, Range::count}, {"logits", logits, Range::any, 1}},
       .log_density =
           [](In k, Given p) {
             return multinomial_log_density(k, p[0], times(k, log_softmax(p[1])));
           },
       .draw = [](const Variates& source,
                  Given p) { return draw_partition(source, p[0], softmax(p[1])); },
       .outside = no_partition,
       .is_discrete = true,
       .event_shape = {last_size("multinomial_logit", "logits", logits)}});
}

Distribution dirichlet(In concentration) {
  return Distribution(
      {.name = "dirichlet",
       .arguments = {{"concentration", concentration, Range::positive, 1}},
       .log_density =
           [](In x, Given p) {
             return sum(times_log(p[0] - 1, x), -1) +
                    (lgamma(sum(p[0], -1)) - sum(lgamma(p[0]), -1));
           },
       .draw = [](const Variates& source,
                  Given p) { return softmax(source.with_axis(p[0].shape(-1)).log_gamma(p[0])); },
       .outside =
           [](In x, Given) {
             return Outside{any(x < 0, -1) | (abs(sum(x, -1) - 1) > unit_tolerance(x.dtype())), 1};
           },
       .event_shape = {last_size("dirichlet", "concentration", concentration)}});
}

}  // namespace bk::stats
