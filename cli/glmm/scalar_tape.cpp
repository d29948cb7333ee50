#include "scalar_tape.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bk::cli {

ScalarTape::ScalarTape(const workloads::GlmmData& data)
    : response_(data.response.to_vector<double>()),
      predictors_(data.predictors.to_vector<double>()),
      group_(data.group.to_vector<std::int64_t>()) {}

double ScalarTape::evaluate(const std::vector<double>& theta, std::vector<double>& gradient) {
  struct Var {
    double value;
    std::uint32_t node;
  };
  const std::size_t n = response_.size(), k = predictors_.size() / n, groups = theta.size() - k - 2;
  nodes_.resize(3 * theta.size() + n * (2 * k + 4) + 32);
  Node* const nodes = nodes_.data();
  auto count = static_cast<std::uint32_t>(theta.size());

  const auto binary = [&](double value, Var a, double by_a, Var b, double by_b) {
    nodes[count] = {a.node, b.node, by_a, by_b};
    return Var{value, count++};
  };
  // A node that names itself has no second operand.
  const auto unary = [&](double value, Var a, double by_a) {
    return binary(value, a, by_a, {0, count}, 0);
  };
  const auto parameter = [&](std::size_t i) {
    return Var{theta[i], static_cast<std::uint32_t>(i)};
  };
  const auto add = [&](Var a, Var b) { return binary(a.value + b.value, a, 1, b, 1); };
  const auto divide = [&](Var a, Var b) {
    return binary(a.value / b.value, a, 1 / b.value, b, -a.value / (b.value * b.value));
  };
  const auto scale = [&](double factor, Var a) { return unary(factor * a.value, a, factor); };
  const auto square = [&](Var a) { return unary(a.value * a.value, a, 2 * a.value); };
  const auto exp = [&](Var a) { return unary(std::exp(a.value), a, std::exp(a.value)); };
  const auto sum = [&](std::size_t terms, auto term) {
    Var total = term(0);
    for (std::size_t i = 1; i < terms; ++i) total = add(total, term(i));
    return total;
  };

  const Var log_tau = parameter(k), log_sigma = parameter(k + groups + 1);
  const Var tau2 = square(exp(log_tau)), sigma = exp(log_sigma);
  const Var of_beta = sum(k, [&](std::size_t j) { return square(parameter(j)); });
  const Var of_u = sum(groups, [&](std::size_t j) { return square(parameter(k + 1 + j)); });
  const Var of_residuals = sum(n, [&](std::size_t i) {
    const Var mean =
        add(sum(k, [&](std::size_t j) { return scale(predictors_[i * k + j], parameter(j)); }),
            parameter(k + 1 + group_[i]));
    return square(unary(response_[i] - mean.value, mean, -1));
  });
  const Var squares = add(add(scale(1.0 / 25, add(of_beta, tau2)), divide(of_u, tau2)),
                          divide(of_residuals, square(sigma)));
  const Var density = add(add(scale(-0.5, squares), scale(-1, sigma)),
                          add(scale(1.0 - groups, log_tau), scale(1.0 - n, log_sigma)));

  adjoints_.assign(count, 0);
  double* const adjoints = adjoints_.data();
  adjoints[density.node] = 1;
  for (std::uint32_t i = count; i-- > theta.size();) {
    const double adjoint = adjoints[i];
    adjoints[nodes[i].first] += nodes[i].by_first * adjoint;
    if (nodes[i].second != i) adjoints[nodes[i].second] += nodes[i].by_second * adjoint;
  }
  gradient.assign(adjoints, adjoints + theta.size());
  return density.value + std::log(2.0) - (k + 1.0) * std::log(5.0) -
         (n + k + groups + 1.0) / 2 * std::log(2 * std::numbers::pi);
}

}  // namespace bk::cli
