#include "src/algorithms/mass_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "src/algorithms/standard_normal.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using mcmc::MassMatrix;

const Backend& in_double() {
  static const Backend chosen(tuned_backends().front() == "cpu" ? "cpu" : "reference", float64);
  return chosen;
}

Tensor gaussian_table(std::int64_t rows, std::int64_t columns, std::uint64_t seed) {
  const RandomStream stream;
  stream.seed(seed);
  return stream.normal({rows, columns}, float64, in_double());
}

Tensor unit_matrix(std::int64_t size) {
  const Tensor places = arange(size, int64, in_double());
  return astype(expand_dims(places, 1) == places, float64);
}

detail::Covariance estimated(MassMatrix kind, const Tensor& draws, const Tensor& gradients) {
  detail::CovarianceWindow window(kind, 32, draws.shape(1), draws.shape(0));
  for (std::int64_t i = 0; i < draws.shape(0); ++i)
    window.add(draws[i].to_vector<double>(), gradients[i].to_vector<double>());
  return std::move(window).estimate(std::vector<double>(draws.shape(1), 7));
}

Tensor as_matrix(const detail::Covariance& covariance) {
  const std::int64_t size = std::ssize(covariance.variances);
  const Tensor scales = sqrt(asarray(covariance.variances, in_double()));
  const Tensor axes = asarray(covariance.axes.directions, {-1, size}, in_double());
  const Tensor excess = asarray(covariance.axes.variances, in_double()) - 1;
  return (unit_matrix(size) + matmul(matrix_transpose(axes) * excess, axes)) * scales *
         expand_dims(scales, 1);
}

Tensor scatter_of(const Tensor& rows) {
  const Tensor centred = rows - mean(rows, 0);
  return matmul(matrix_transpose(centred), centred);
}

TEST(MassMatrix, TheDiagonalOfIndependentGaussiansIsExactFromTwoDraws) {
  const Tensor draws = asarray({50.0, 1e-3, 2.0, 49.0, -4e-3, 2.0}, {2, 3}, in_double());
  const Tensor gradients = (3 - draws) / asarray({1e6, 1e-4, 1.0}, in_double());
  // The last has not moved, and keeps what it had.
  EXPECT_TRUE(holds(asarray(estimated(MassMatrix::diagonal, draws, gradients).variances) /
                        asarray({1e6, 1e-4, 7.0}),
                    {1, 1, 1}, 1e-6));
}

TEST(MassMatrix, TheVarianceEstimateIgnoresTheGradients) {
  const Tensor draws = gaussian_table(200, 3, 1);
  EXPECT_TRUE(holds(asarray(estimated(MassMatrix::variance, draws, draws).variances, in_double()),
                    (sum(square(draws - mean(draws, 0)), 0) / 199).to_vector<Complex>(), 1e-12));
}

TEST(MassMatrix, ACorrelatedGaussianIsExactFromDrawsThatAreNotItsOwn) {
  const Tensor scales = asarray({1e-3, 1.0, 1.0, 50.0, 1e4}, in_double());
  const Tensor root = gaussian_table(5, 5, 2), precision = matmul(root, matrix_transpose(root));
  const Tensor standard = 10 + exp(gaussian_table(24, 5, 3));
  const Tensor found = as_matrix(
      estimated(MassMatrix::low_rank, standard * scales, -matmul(standard, precision) / scales));
  EXPECT_TRUE(holds(matmul(found / scales / expand_dims(scales, 1), precision),
                    unit_matrix(5).to_vector<Complex>(), 1e-6));
}

TEST(MassMatrix, ForAnyDensityItSolvesTheEquationOfLeastDivergence) {
  const Tensor draws = matmul(gaussian_table(200, 6, 4), gaussian_table(6, 6, 5));
  const Tensor gradients = tanh(roll(draws, 1, 1)) - draws * square(draws);
  const Tensor found = as_matrix(estimated(MassMatrix::low_rank, draws, gradients));
  EXPECT_TRUE(holds(matmul(matmul(found, scatter_of(gradients)), found) / 200,
                    (scatter_of(draws) / 200).to_vector<Complex>(), 1e-6));
}

/// A Gaussian of sd 30 along one diagonal, 1/30 along another, and 1 across them.
struct Spiked {
  Tensor whitened(const Tensor& x) const {
    return x + wide * sum(x * wide, -1, {.keepdims = true}) * (1.0 / 30 - 1) +
           narrow * sum(x * narrow, -1, {.keepdims = true}) * (30 - 1);
  }

  std::int64_t size;
  Tensor wide = in_double().bk_ones({size}) / std::sqrt(size);
  Tensor narrow = wide * cos(std::numbers::pi * arange(size, float64, in_double()));
};

/// Of all the chains.
double mean_steps(const mcmc::Samples& samples) {
  double steps = 0, count = 0;
  for (const auto& chain : samples.transitions) {
    for (const mcmc::Transition& transition : chain) steps += transition.steps;
    count += static_cast<double>(chain.size());
  }
  return steps / count;
}

/// Each element of a draw is a standard Gaussian, to four Monte Carlo errors in two moments.
void expect_standard(const Tensor& draws) {
  for (const auto& [power, expected] : {std::pair{1, 0}, {2, 1}}) {
    for (const mcmc::Summary& s : mcmc::summarize(pow(draws, power)))
      EXPECT_NEAR(s.mean, expected, 4 * s.sd / std::sqrt(std::min(s.ess_bulk, 2000.0))) << power;
  }
}

TEST(MassMatrix, TheLowRankPartFindsAFewAxesAmongMany) {
  const Spiked spiked{200};
  const auto sampled = [&](MassMatrix kind, std::int64_t draws) {
    const auto keep = [&](const Tensor& x) {
      const Tensor z = spiked.whitened(x);
      return stack({sum(z * spiked.wide), sum(z * spiked.narrow), z[0], z[77]});
    };
    return mcmc::sample_nuts(OF_X(-sum(square(spiked.whitened(x))) / 2), spiked.wide,
                             {.chains = 2, .draws = draws, .keep = keep, .mass_matrix = kind});
  };
  const mcmc::Samples samples = sampled(MassMatrix::automatic, 2000);
  expect_standard(samples.draws);
  EXPECT_LT(mean_steps(samples), 8);
  EXPECT_GT(mean_steps(sampled(MassMatrix::diagonal, 20)), 40);
}

TEST(MassMatrix, EachKindSamplesACorrelatedGaussianOfUnlikeScales) {
  const Tensor mixing = (unit_matrix(4) + 0.5) * asarray({1e-4, 1.0, 30.0, 1e5}, in_double());
  const auto whitened = OF_X(matmul(mixing, x) - 2);
  for (const MassMatrix kind : {MassMatrix::variance, MassMatrix::diagonal, MassMatrix::low_rank}) {
    const mcmc::Samples samples =
        mcmc::sample_nuts(OF_X(-sum(square(whitened(x))) / 2), in_double().bk_zeros({4}),
                          {.keep = whitened, .mass_matrix = kind});
    expect_standard(samples.draws);
    // Once it is white, three steps turn a trajectory.
    EXPECT_EQ(mean_steps(samples) < 3.1, kind == MassMatrix::low_rank);
  }
}

TEST(MassMatrix, HeavyTailsAreSampledAsWellAsAGaussians) {
  // Student's t with 2 degrees of freedom, whose distribution function has a closed form.
  const auto keep = OF_X(astype(x > asarray({0.0, 1.0, 4.0}, in_double()), float64));
  const mcmc::Samples samples = mcmc::sample_nuts(
      OF_X(-1.5 * sum(log(2 + x * x))), in_double().bk_zeros({3}), {.draws = 10'000, .keep = keep});
  const std::vector<mcmc::Summary> found = mcmc::summarize(samples.draws);
  for (const auto& [i, bound] : {std::pair{0, 0.0}, {1, 1.0}, {2, 4.0}}) {
    EXPECT_NEAR(found[i].mean, 0.5 - bound / (2 * std::sqrt(2 + bound * bound)),
                4 * found[i].sd / std::sqrt(found[i].ess_bulk));
  }
}

TEST(MassMatrix, EachKindRepeatsOnAnyThreadsAndUnderCombine) {
  const Spiked spiked{50};
  const auto density = OF_X(-sum(square(spiked.whitened(x))) / 2);
  for (const MassMatrix kind : {MassMatrix::variance, MassMatrix::diagonal, MassMatrix::low_rank}) {
    mcmc::NutsOptions options{.chains = 3, .warmup = 150, .draws = 5, .max_depth = 6};
    options.mass_matrix = kind;
    const auto draws = [&](int at_once, const mcmc::Function& term) {
      options.parallel_chains = at_once;
      return mcmc::sample_nuts(term, spiked.wide, options).draws;
    };
    EXPECT_TRUE(all(draws(1, density) == draws(3, density)).item<bool>());
    options.combine = OF_X(x);
    const Tensor whole = draws(1, density);
    options.combine = OF_X(2 * x);
    EXPECT_TRUE(all(whole == draws(3, OF_X(density(x) / 2))).item<bool>());
  }
}

TEST(MassMatrix, AdaptsOnEveryBackend) {
  for (const std::string& name : tuned_backends()) {
    const auto density = OF_X(-(square(x[0]) + square(100 * (x[1] - x[0]))) / 2);
    const mcmc::Samples samples = mcmc::sample_nuts(density, Backend(name, float64).bk_zeros({2}),
                                                    {.chains = 1, .warmup = 100, .draws = 100});
    EXPECT_LT(mean_steps(samples), 4) << name;
    EXPECT_NEAR(mcmc::summarize(samples.draws)[1].sd, 1, 0.4) << name;
  }
}

TEST(Momenta, AreGaussianIntoTheTails) {
  std::mt19937_64 random(1);
  std::vector<double> values(2'000'000);
  detail::draw_standard_normal(values, random);
  const auto count = static_cast<double>(values.size());
  for (const double bound : {-4.0, -3.0, -1.0, -0.1, 0.0, 0.3, 2.0, 3.6, 3.9}) {
    const double share = std::erfc(bound / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(std::ranges::count_if(values, [&](double x) { return x > bound; }), count * share,
                4 * std::sqrt(count * share * (1 - share)))
        << bound;
  }
}

}  // namespace
}  // namespace bk::test
