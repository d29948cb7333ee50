// The C++ interface of bk::stats, on each backend. tests/python has the sweeps against SciPy.

#include <cmath>
#include <functional>
#include <numbers>

#include "bk/distributions.hpp"
#include "bk/posterior.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(Stats);

TEST_P(Stats, DensitiesAndTheirGradientsWithinAndOutsideTheSupport) {
  const auto both = [](const Tensor& rate, const Tensor& x) {
    const auto total = [&](const Tensor& r) {
      const Tensor each = stats::gamma(3, r).log_density(x);
      return std::pair(sum(each), each);
    };
    const auto [values, gradient] = value_and_grad(total)(rate);
    return std::pair(values.second, gradient);
  };
  const auto [values, gradient] = run(both, make({2, 2}), make({1, -1}));
  EXPECT_TRUE(holds(values, {std::log(4) - 2, -inf}, 1e-14));
  EXPECT_TRUE(holds(gradient, {0.5, 0}, 1e-14));
}

TEST_P(Stats, ABatchOfNormalVectorsHasTheGradientOfItsCovariance) {
  const Tensor x = make({1, 0});
  const auto density = [&](const Tensor& covariance) {
    return stats::multivariate_normal(0, covariance).log_density(x);
  };
  // The precision is [[2, -1], [-1, 2]] / 3.
  const auto [value, gradient] = run(vmap(value_and_grad(density)), make({2, 1, 1, 2}, {1, 2, 2}));
  EXPECT_TRUE(holds(value, {-1. / 3 - std::log(2 * std::numbers::pi * std::sqrt(3))}, 1e-14));
  EXPECT_TRUE(holds(gradient, {-1. / 9, 1. / 18, 1. / 18, -5. / 18}, 1e-14));
}

TEST_P(Stats, DrawsByRejectionHaveTheirMoments) {
  constexpr int count = 2000;
  const RandomStream stream(3);
  const Tensor counts =
      run(OF_X(stats::negative_binomial(x, 2).draw(stream, {.shape = count, .dtype = float64})),
          make({4}, {}));
  const double variance = 4 + 4. * 4 / 2;
  EXPECT_NEAR(mean(counts).item<double>(), 4, 4 * std::sqrt(variance / count));
  // The kurtosis is about 6.
  EXPECT_NEAR(var(counts).item<double>(), variance, 4 * variance * std::sqrt(5. / count));
}

TEST_P(Stats, APointGivesNamedValuesAndTheirJacobian) {
  const stats::Parameters parameters(
      {{"top", stats::positive()},
       {"below", stats::bounded(0, [](const stats::Values& p) { return p.at("top"); })},
       {"shares", stats::simplex(3)},
       {"factor", stats::correlation_factor(2)}});
  const auto [values, log_jacobian] = run(
      [&](const Tensor& point) {
        const auto [p, jacobian] = parameters.constrain(point);
        return std::pair(concat({flatten(p.at("below")), p.at("shares"), p.at("factor")[1]}),
                         jacobian);
      },
      make({std::log(3), 0, 0, 0, std::atanh(0.6)}));
  EXPECT_TRUE(holds(values, {1.5, 1. / 3, 1. / 3, 1. / 3, 0.6, 0.8}, 1e-14));
  EXPECT_TRUE(holds(log_jacobian, {std::log(3 * 0.75 / 27 * 0.64)}, 1e-14));
}

stats::Posterior gamma_and_shares(const stats::PosteriorOptions& options) {
  return {{{"rate", stats::positive()}, {"shares", stats::simplex(2)}},
          [](const stats::Values& p) {
            return stats::gamma(3, 2).log_density(p.at("rate")) +
                   stats::dirichlet(asarray({2.0, 4.0})).log_density(p.at("shares"));
          },
          options};
}

TEST(Posterior, DrawsAreNamedAndHaveTheirMeans) {
  const auto inverse = [](const stats::Values& p) {
    return stats::Values{{"time", 1 / p.at("rate")}};
  };
  const stats::NamedSamples samples = gamma_and_shares({.derived = inverse}).sample({.chains = 2});
  EXPECT_EQ(samples["shares"].shape(), Shape(2, 1000, 2));
  EXPECT_TRUE(allclose(samples["time"] * samples["rate"], 1).item<bool>());
  const std::vector<mcmc::Summary> found = mcmc::summarize(samples.draws);
  const std::vector<double> expected{1.5, 1. / 3, 2. / 3};
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(found[i].mean, expected[i], 4 * found[i].sd / std::sqrt(found[i].ess_bulk));
  EXPECT_ERROR(ValueError, samples["other"], "no variable \"other\"");

  const TemporaryFolder folder;
  const auto files = mcmc::save_cmdstan_csv(folder / "draws.csv", samples, samples.variables);
  EXPECT_NE(read_file(files.paths[0]).find(",rate,shares.1,shares.2,time\n"), std::string::npos);
}

TEST(Posterior, TheModeHasNoJacobian) {
  const stats::Mode mode = gamma_and_shares({.initial = {{"rate", 9}}}).maximize();
  EXPECT_TRUE(holds(mode.values.at("rate"), {1}, 1e-6));
  EXPECT_TRUE(holds(mode.values.at("shares"), {0.25, 0.75}, 1e-6));
  EXPECT_NEAR(mode.log_density, std::log(4 * 20 * 0.25 * std::pow(0.75, 3)) - 2, 1e-10);
}

TEST(Posterior, MistakesAreNamed) {
  EXPECT_ERROR(ValueError, stats::normal({}, 1), "normal: location is absent");
  EXPECT_ERROR(ValueError, stats::Parameters({{"a", stats::real()}, {"a", stats::positive()}}),
               "\"a\" is declared twice");
  EXPECT_ERROR(ValueError, gamma_and_shares({.initial = {{"rate", -1}}}).sample(),
               "\"rate\" is outside its domain");
  EXPECT_ERROR(ValueError, gamma_and_shares({.derived = std::identity()}).sample(),
               "has a parameter's name");
  const auto vector = [](const stats::Values& p) { return p.at("a"); };
  EXPECT_ERROR(ValueError, stats::Posterior({{"a", stats::real(2)}}, vector).maximize(),
               "must be a scalar");
}

}  // namespace
}  // namespace bk::test
