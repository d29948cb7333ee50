// The distributions of one real number.

#include "src/stats/definition.hpp"

namespace bk::stats {
namespace {

using std::numbers::ln2;

/// A symmetric distribution with the location 0 and the scale 1. `p` has the parameters of its
/// shape first.
struct Standard {
  /// The terms of the log density that vary with z, and the rest, which is computed only once.
  Tensor (*kernel)(In z, Given p);
  Tensor (*constant)(Given p);
  Tensor (*draw)(const Variates& source, Given p);
};

constexpr Standard standard_normal{[](In z, Given) { return -0.5 * square(z); },
                                   [](Given) { return Tensor(-0.5 * log_two_pi); },
                                   [](const Variates& source, Given) { return source.normal(); }};

constexpr Standard standard_t{
    [](In z, Given p) { return -0.5 * (p[0] + 1) * log1p_square(z * (1 / sqrt(p[0]))); },
    [](Given p) { return log_rising(0.5 * p[0], 0.5) - 0.5 * (log(p[0]) + log_pi); },
    [](const Variates& source, Given p) {
      const Tensor z = source.normal();
      return z * exp(0.5 * (log(0.5 * p[0]) - source.log_gamma(0.5 * p[0])));
    }};

constexpr Standard standard_cauchy{
    [](In z, Given) { return -log1p_square(z); }, [](Given) { return Tensor(-log_pi); },
    [](const Variates& source, Given) { return 1 / tan(std::numbers::pi * source.uniform()); }};

constexpr Standard standard_laplace{[](In z, Given) { return -abs(z); },
                                    [](Given) { return Tensor(-ln2); },
                                    [](const Variates& source, Given) {
                                      const Tensor u = source.uniform();
                                      return copysign(log(2 * minimum(u, 1 - u)), u - 0.5);
                                    }};

constexpr Standard standard_logistic{[](In z, Given) {
                                       // Unlike `abs`, this keeps the curvature at 0.
                                       const Tensor left = where(z < 0, z, -z);
                                       return left - 2 * softplus(left);
                                     },
                                     [](Given) { return Tensor(0.0); },
                                     [](const Variates& source, Given) {
                                       const Tensor u = source.uniform();
                                       return log(u) - log1p(-u);
                                     }};

/// `constant` is added to the family's own.
Tensor scaled_log_density(const Standard& standard, In deviation, Given p, double constant) {
  // With one scale for many values, this takes one division in all.
  const Tensor z = deviation * (1 / p.back());
  return standard.kernel(z, p) + (standard.constant(p) + constant - log(p.back()));
}

Distribution located(std::string_view name, const Standard& standard,
                     std::vector<Argument> arguments, In location, In scale) {
  const std::size_t at = arguments.size();
  arguments.push_back({"location", location});
  arguments.push_back({"scale", scale, Range::scale});
  return Distribution(
      {name, std::move(arguments),
       [&standard, at](In x, Given p) { return scaled_log_density(standard, x - p[at], p, 0); },
       [&standard, at](const Variates& source, Given p) {
         return p[at] + p.back() * standard.draw(source, p);
       }});
}

Outside below_zero(In x, Given /*p*/) { return {(x < 0) | isinf(x), 1}; }
Outside up_to_zero(In x, Given /*p*/) { return {(x <= 0) | isinf(x), 1}; }

Distribution folded(std::string_view name, const Standard& standard,
                    std::vector<Argument> arguments, In scale) {
  arguments.push_back({"scale", scale, Range::scale});
  return Distribution(
      {name, std::move(arguments),
       [&standard](In x, Given p) { return scaled_log_density(standard, x, p, ln2); },
       [&standard](const Variates& source, Given p) {
         return p.back() * abs(standard.draw(source, p));
       },
       below_zero});
}

Tensor gamma_log_density(In x, In shape, In rate) {
  return times_log(shape - 1, x) - rate * x + (shape * log(rate) - lgamma(shape));
}

}  // namespace

Distribution normal(In location, In scale) {
  return located("normal", standard_normal, {}, location, scale);
}

Distribution student_t(In degrees, In location, In scale) {
  return located("student_t", standard_t, {{"degrees", degrees, Range::scale}}, location, scale);
}

Distribution cauchy(In location, In scale) {
  return located("cauchy", standard_cauchy, {}, location, scale);
}

Distribution laplace(In location, In scale) {
  return located("laplace", standard_laplace, {}, location, scale);
}

Distribution logistic(In location, In scale) {
  return located("logistic", standard_logistic, {}, location, scale);
}

Distribution half_normal(In scale) { return folded("half_normal", standard_normal, {}, scale); }

Distribution half_student_t(In degrees, In scale) {
  return folded("half_student_t", standard_t, {{"degrees", degrees, Range::scale}}, scale);
}

Distribution half_cauchy(In scale) { return folded("half_cauchy", standard_cauchy, {}, scale); }

Distribution log_normal(In location, In scale) {
  return Distribution(
      {"log_normal",
       {{"location", location}, {"scale", scale, Range::scale}},
       [](In x, Given p) {
         const Tensor y = log(x);
         return scaled_log_density(standard_normal, y - p[0], p, 0) - y;
       },
       [](const Variates& source, Given p) { return exp(p[0] + p[1] * source.normal()); },
       up_to_zero});
}

Distribution exponential(In rate) {
  return Distribution({"exponential",
                       {{"rate", rate, Range::positive}},
                       [](In x, Given p) { return log(p[0]) - p[0] * x; },
                       [](const Variates& source, Given p) { return source.exponential() / p[0]; },
                       below_zero});
}

Distribution gamma(In shape, In rate) {
  return Distribution(
      {"gamma",
       {{"shape", shape, Range::positive}, {"rate", rate, Range::positive}},
       [](In x, Given p) { return gamma_log_density(x, p[0], p[1]); },
       [](const Variates& source, Given p) { return exp(source.log_gamma(p[0])) / p[1]; },
       below_zero});
}

Distribution inverse_gamma(In shape, In scale) {
  return Distribution(
      {"inverse_gamma",
       {{"shape", shape, Range::positive}, {"scale", scale, Range::positive}},
       [](In x, Given p) {
         return (p[0] * log(p[1]) - lgamma(p[0])) - (p[0] + 1) * log(x) - p[1] / x;
       },
       [](const Variates& source, Given p) { return p[1] * exp(-source.log_gamma(p[0])); },
       up_to_zero});
}

Distribution chi_square(In degrees) {
  return Distribution(
      {"chi_square",
       {{"degrees", degrees, Range::positive}},
       [](In x, Given p) { return gamma_log_density(x, 0.5 * p[0], 0.5); },
       [](const Variates& source, Given p) { return 2 * exp(source.log_gamma(0.5 * p[0])); },
       below_zero});
}

Distribution weibull(In shape, In scale) {
  return Distribution(
      {"weibull",
       {{"shape", shape, Range::positive}, {"scale", scale, Range::positive}},
       [](In x, Given p) {
         const Tensor at_zero = x == 0, log_scale = log(p[1]);
         const Tensor power = exp(p[0] * (log(replaced(x, at_zero, p[1])) - log_scale));
         return times_log(p[0] - 1, x) - replaced(power, at_zero, 0) +
                (log(p[0]) - p[0] * log_scale);
       },
       [](const Variates& source, Given p) { return p[1] * exp(log(source.exponential()) / p[0]); },
       below_zero});
}

Distribution uniform(In low, In high) {
  return Distribution({.name = "uniform",
                       .arguments = {{"low", low}, {"high", high}},
                       // The first term gives the result the shape of x, and passes on a NaN.
                       .log_density = [](In x, Given p) { return 0 * x - log(p[1] - p[0]); },
                       .draw = [](const Variates& source,
                                  Given p) { return p[0] + (p[1] - p[0]) * source.uniform(); },
                       .outside =
                           [](In x, Given p) {
                             return Outside{(x < p[0]) | (x > p[1]), p[0]};
                           },
                       .requirement =
                           [](Given p) {
                             return Requirement{"low must be below high, and both finite",
                                                !((p[0] < p[1]) & isfinite(p[1] - p[0]))};
                           }});
}

Distribution beta(In a, In b) {
  return Distribution({"beta",
                       {{"a", a, Range::positive}, {"b", b, Range::positive}},
                       [](In x, Given p) {
                         return times_log(p[0] - 1, x) + times_log1p(p[1] - 1, -x) -
                                log_beta(p[0], p[1]);
                       },
                       [](const Variates& source, Given p) {
                         const Tensor first = source.log_gamma(p[0]);
                         return sigmoid(first - source.log_gamma(p[1]));
                       },
                       [](In x, Given) {
                         return Outside{(x < 0) | (x > 1), 0.5};
                       }});
}

}  // namespace bk::stats
