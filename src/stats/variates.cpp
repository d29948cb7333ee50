#include "src/stats/variates.hpp"

#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "bk/control.hpp"
#include "bk/custom_vjp.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "src/stats/special.hpp"

namespace bk::stats {
namespace {

/// Candidates, and whether each is rejected.
using Proposal = std::pair<Tensor, Tensor>;

/// For each element, the first candidate that is not rejected.
Tensor first_accepted(const Variates& source, const std::function<Proposal()>& propose) {
  // No method here rejects over half of its candidates, so only bad parameters reach this.
  constexpr std::int64_t max_rounds = 100;
  const auto again = [&](const Proposal& last) {
    const auto [candidate, rejected] = propose();
    return Proposal(where(last.second, candidate, last.first), last.second & rejected);
  };
  const Proposal none(zeros(source.shape, float64, source.device),
                      ones(source.shape, bool_, source.device));
  return while_loop([](const Proposal& last) { return any(last.second); }, again, none,
                    {.max_steps = max_rounds})
      .first;
}

/// For a shape of at least 1, by the method of Marsaglia and Tsang (2000).
Tensor log_gamma_by_rejection(const Variates& source, In shape) {
  const Tensor d = shape - 1. / 3, spread = 1 / sqrt(9 * d);
  const auto propose = [&] {
    const Tensor z = source.normal(), step = spread * z, log_cube = 3 * log1p(step);
    const Tensor log_ratio = 0.5 * square(z) + d * (log_cube - expm1(log_cube));
    return Proposal(log_cube, (step <= -1) | (log(source.uniform()) > log_ratio));
  };
  return log(d) + first_accepted(source, propose);
}

/// How y, the logarithm of a gamma variable, moves with a shape a of at least 1 while its quantile
/// stays the same. With y's density f and mean m, that is the integral of |t - m| f(t) / f(y) over
/// the tail beyond y. The trapezoid rule takes it, in steps that grow double exponentially.
Tensor log_gamma_slope(In shape, In y) {
  constexpr int nodes = 96;
  constexpr double first = -3.5, spacing = 1. / 12;
  std::vector<double> distances, weights;
  for (int node = 0; node < nodes; ++node) {
    const double t = first + spacing * node;
    distances.push_back(std::exp(t - std::exp(-t)));
    weights.push_back(spacing * distances.back() * (1 + std::exp(-t)));
  }
  const Tensor centre = grad([](In a) { return sum(lgamma(a)); })(shape);
  const Tensor a = expand_dims(shape, -1), x = expand_dims(exp(y), -1);
  const Tensor offset = expand_dims(y - centre, -1);
  const Tensor width = stop_gradient(where(offset < 0, -1, 1) / (abs(a - x) + sqrt(x)));
  const Tensor step = width * asarray(distances, y.device());
  return sum(
      (offset + step) * exp(a * step - x * expm1(step)) * width * asarray(weights, y.device()), -1);
}

/// Poisson's or the binomial distribution, as the two methods below need it.
struct CountLaw {
  Tensor mean;
  Tensor variance;
  Tensor most;
  Tensor probability_of_zero;
  /// The probability of count + 1 over that of count.
  std::function<Tensor(In count)> next_ratio;
  /// A count's log probability less that of the mode.
  std::function<Tensor(In count)> log_ratio;
};

/// The first count at which the distribution function reaches `level`. It takes a cheap step for
/// each count up to the greatest that is drawn.
Tensor count_by_inversion(const CountLaw& law, In level) {
  // Only rounding, or a bad parameter, goes on for this long.
  constexpr std::int64_t max_count = 64;
  struct Search {
    Tensor tried, probability, total, count;
    BK_FIELDS(tried, probability, total, count)
  };
  const auto advance = [&](const Search& at) {
    const Tensor next = at.probability * law.next_ratio(at.tried);
    return Search{at.tried + 1, next, at.total + next, at.count + (level > at.total)};
  };
  const Search start{zeros({}, float64, level.device()), law.probability_of_zero,
                     law.probability_of_zero, zeros_like(level)};
  const Search end = while_loop([&](const Search& at) { return any(level > at.total); }, advance,
                                start, {.max_steps = max_count});
  return minimum(end.count, law.most);
}

/// Small means by inversion, and the rest by Stadlober's (1990) ratio of uniforms.
Tensor draw_count(const Variates& source, const CountLaw& law) {
  using std::numbers::e;
  const Tensor small = law.mean < 10, large = !small;
  const Tensor half_width = sqrt(2 / e * (law.variance + 0.5)) + (1.5 - std::sqrt(3 / e));
  const Tensor by_rejection = first_accepted(source, [&] {
    const Tensor height = source.uniform();
    const Tensor count = floor(law.mean + 0.5 + half_width * (2 * source.uniform() - 1) / height);
    const Tensor beyond = (count < 0) | (count > law.most);
    return Proposal(count, large & (beyond | (2 * log(height) > law.log_ratio(count))));
  });
  return where(small, count_by_inversion(law, where(small, source.uniform(), 0)), by_rejection);
}

}  // namespace

Variates Variates::with_axis(std::int64_t size) const {
  Variates wider = *this;
  wider.shape.push_back(size);
  return wider;
}

Tensor Variates::uniform() const {
  return maximum(stream.uniform(shape, float64, device), 0x1p-54);
}

Tensor Variates::normal() const { return stream.normal(shape, float64, device); }

Tensor Variates::exponential() const { return -log(uniform()); }

Tensor Variates::log_gamma(In gamma_shape) const {
  // A variable of the shape a is one of the shape a + 1, times a uniform one to the power 1 / a.
  const Tensor small = gamma_shape < 1;
  const Tensor raised = broadcast_to(where(small, gamma_shape + 1, gamma_shape), shape);
  const auto moving_with =
      custom_vjp([](In /*a*/, In y) { return y; },
                 [](In a, In /*y*/, In result, In gradient) {
                   return std::tuple(gradient * log_gamma_slope(a, result), Tensor());
                 });
  const Tensor y = moving_with(raised, log_gamma_by_rejection(*this, stop_gradient(raised)));
  return y - where(small, exponential() / gamma_shape, 0);
}

Tensor Variates::poisson(In log_rate) const {
  const Tensor logarithm = stop_gradient(log_rate), rate = exp(logarithm), mode = floor(rate);
  const auto log_ratio = [&](In count) {
    return (count - mode) * logarithm - log_rising(mode + 1, count - mode);
  };
  return draw_count(*this, {rate, rate, HUGE_VAL, exp(-rate),
                            [&](In count) { return rate / (count + 1); }, log_ratio});
}

Tensor Variates::binomial(In trials, In logit) const {
  // It counts the rarer outcome.
  const Tensor n = stop_gradient(trials), log_odds = -abs(stop_gradient(logit));
  const Tensor p = sigmoid(log_odds), mode = floor((n + 1) * p);
  const auto next_ratio = [&](In count) { return exp(log_odds) * (n - count) / (count + 1); };
  const auto log_ratio = [&](In count) {
    const Tensor more = count - mode;
    return more * log_odds - log_rising(mode + 1, more) - log_rising(n - mode + 1, -more);
  };
  const Tensor rarer =
      draw_count(*this, {n * p, n * p * (1 - p), n, exp(n * log1p(-p)), next_ratio, log_ratio});
  return where(logit > 0, n - rarer, rarer);
}

}  // namespace bk::stats
