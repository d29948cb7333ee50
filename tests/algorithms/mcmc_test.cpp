#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <sstream>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using mcmc::sample_nuts;
using mcmc::summarize;
using mcmc::Summary;

const Backend& backend() {
  static const Backend chosen(tuned_backends().front() == "cpu" ? "cpu" : "reference", float64);
  return chosen;
}

Tensor standard(const Tensor& x) { return -0.5 * sum(x * x); }

/// Autoregressive chains, each shifted and widened beyond the last, and rounded to make ties.
struct Series {
  Tensor draws() const {
    std::minstd_rand random(1);
    std::vector<double> values;
    for (int chain = 0; chain < chains; ++chain) {
      double x = 0;
      for (int i = 0; i < length; ++i) {
        x = memory * x + random() / 2147483647.0 - 0.5;
        const double value = x * (1 + spread * chain) + shift * chain;
        values.push_back(levels > 0 ? std::floor(value * levels) : value);
      }
    }
    return asarray(values, {chains, length}, backend());
  }

  int chains, length;
  double memory, shift, spread, levels;
};

TEST(Summaries, AreThoseOfArviZ) {
  // From ArviZ 0.23.4's rhat and ess, and NumPy.
  const std::vector<std::pair<Series, std::vector<Complex>>> cases{
      {{4, 1000, 0.5, 0, 0, 0},
       {0.0117299690633, 0.329197765155, -0.530177407154, 0.0156243321835, 0.557666722453,
        1.00419299337, 1315.14775148, 2123.71681646}},
      {{4, 501, 0.95, 0.3, 0, 0},
       {0.401638360188, 0.943364182451, -1.16069540673, 0.402922703473, 1.88395780428,
        1.16385885722, 24.8522154023, 59.98897244}},
      {{3, 200, -0.7, 0, 1, 0},
       {-0.00690040368308, 0.857883232047, -1.44623503384, -0.0117858813347, 1.45620767841,
        1.13546460981, 1666.89075023, 60.6313706072}},
      {{2, 300, 0.3, 0, 0, 4},
       {-0.531666666667, 1.26556970044, -2, -1, 2, 1.0004285856, 317.066760509, 443.50680935}},
      {{4, 9, 0, 0, 0, 0},
       {0.0857420580525, 0.296818218937, -0.411581060459, 0.0870742400117, 0.466947447726,
        1.01744936511, 48.1647993062, 48.1647993062}},
      {{2, 40, 0.9, 5, 0, 0},
       {2.63206121229, 2.12103538058, -0.382975778306, 2.76406131627, 5.40857995197, 2.26395560751,
        3.09816418546, 20.5934155264}},
  };
  for (const auto& [series, expected] : cases) {
    const Summary s = summarize(series.draws()).at(0);
    EXPECT_TRUE(holds(
        asarray({s.mean, s.sd, s.q5, s.median, s.q95, s.r_hat, s.ess_bulk, s.ess_tail}, backend()),
        expected, 1e-7))
        << series.length;
  }
}

TEST(Summaries, AreNaNWhereTheyHaveNoMeaning) {
  const std::vector<Summary> found =
      summarize(stack({backend().bk_ones({2, 10}), backend().bk_ones({2, 10}) * nan}, -1));
  EXPECT_EQ(found[0].median, 1);
  EXPECT_TRUE(std::isnan(found[0].r_hat) && std::isnan(found[1].ess_bulk));
  EXPECT_TRUE(std::isnan(summarize(backend().bk_random_normal({4, 3})).at(0).ess_tail));
  EXPECT_ERROR(ValueError, summarize(backend().bk_ones({5})), "[chains, draws, ...]");
}

/// Within four Monte Carlo errors, taking the moments from the draws themselves.
void expect_means(const Tensor& draws, const std::vector<double>& expected) {
  const std::vector<Summary> found = summarize(draws);
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_LT(found[i].r_hat, 1.01) << i;
    EXPECT_NEAR(found[i].mean, expected[i], 4 * found[i].sd / std::sqrt(found[i].ess_bulk)) << i;
  }
}

TEST(Nuts, SamplesACorrelatedGaussianOfUnlikeScales) {
  const Tensor scales = asarray({1e-2, 1.0, 1e3}, backend());
  const auto density = [&](const Tensor& x) {
    const Tensor z = x / scales;
    return standard(stack({z[0] - 1, (z[1] - 0.8 * z[2]) / 0.6, z[2]}));
  };
  const auto moments = [&](const Tensor& x) {
    const Tensor z = x / scales;
    return concat({z, z * z, expand_dims(z[1] * z[2])});
  };
  const mcmc::Samples samples =
      sample_nuts(density, backend().bk_zeros({3}), {.draws = 2500, .keep = moments});
  expect_means(samples.draws, {1, 0, 0, 2, 1, 1, 0.8});
  // With no mass matrix, a transition would take the most steps allowed.
  double steps = 0, acceptance = 0;
  for (const mcmc::Transition& transition : samples.transitions[0]) {
    steps += transition.steps / 2500.0;
    acceptance += transition.acceptance / 2500;
    EXPECT_FALSE(transition.diverged);
  }
  EXPECT_LT(steps, 15);
  EXPECT_NEAR(acceptance, 0.86, 0.1);
}

TEST(Nuts, SamplesASkewedDensityInFloat32) {
  // The log of a standard exponential.
  const auto moments = OF_X(stack({x, exp(x), astype(x < 0, float32)}));
  const mcmc::Samples samples = sample_nuts(OF_X(x - exp(x)), backend().bk_zeros({}, float32),
                                            {.draws = 5000, .keep = moments});
  expect_means(samples.draws, {-std::numbers::egamma, 1, 1 - std::exp(-1)});
}

TEST(Nuts, CountsAStepOverAnEdgeAsADivergence) {
  const mcmc::Samples samples =
      sample_nuts(OF_X(where(x > 0, standard(x), -inf)), backend().bk_ones({}), {.draws = 4000});
  expect_means(samples.draws, {std::sqrt(2 / std::numbers::pi)});
  EXPECT_GT(std::ranges::count_if(samples.transitions[0], &mcmc::Transition::diverged), 100);
}

TEST(Nuts, AShortWarmupLeavesAUsableStep) {
  for (const int warmup : {19, 20, 25, 40}) {
    const mcmc::Samples samples = sample_nuts(OF_X(sum(standard(x))), backend().bk_ones({3}),
                                              {.warmup = warmup, .draws = 200});
    for (const auto& chain : samples.transitions)
      EXPECT_EQ(std::ranges::count_if(chain, &mcmc::Transition::diverged), 0) << warmup;
  }
}

TEST(Nuts, RepeatsFromItsSeedAtAnyNumberOfThreads) {
  const auto draws = [](std::uint64_t seed, int threads) {
    return sample_nuts(
               standard, backend().bk_zeros({2, 2}),
               {.chains = 3, .warmup = 60, .draws = 20, .seed = seed, .parallel_chains = threads})
        .draws;
  };
  const Tensor first = draws(7, 1);
  EXPECT_EQ(first.shape(), Shape(3, 20, 2, 2));
  EXPECT_TRUE(all(first == draws(7, 3)).item<bool>());
  EXPECT_FALSE(any(first == draws(7 + (1ULL << 32), 3)).item<bool>());
  EXPECT_FALSE(any(first[0] == first[1]).item<bool>());
}

TEST(Nuts, RepeatsWhatItsFunctionsDrawAtAnyNumberOfThreads) {
  const RandomStream stream;
  const auto noise = [&] { return stream.normal({}, float64, backend()); };
  const auto draws = [&](const mcmc::Function& density, mcmc::NutsOptions options) {
    stream.seed(5);
    options.warmup = 30;
    options.draws = 200;
    options.keep = OF_X(stack({x, noise(), noise()}));
    return sample_nuts(density, backend().bk_zeros({}), options).draws;
  };
  const Tensor together = draws(standard, {.parallel_chains = 4});
  // One call finds the shape of what is kept, and then the chains draw one after another.
  stream.seed(5);
  Tensors expected;
  for (int i = 0; i < 2 * (1 + 4 * 200); ++i) expected.push_back(noise());
  EXPECT_TRUE(holds(slice_axis(together, 2, {1, 3}),
                    slice_axis(stack(expected), 0, {.start = 2}).to_vector<Complex>(), 1e-13));
  EXPECT_TRUE(all(together[3] == draws(standard, {.chains = 1, .first_chain = 3})).item<bool>());

  const auto noisy = OF_X(standard(x) + 0.01 * noise());
  EXPECT_TRUE(all(draws(noisy, {.parallel_chains = 4}) == draws(noisy, {.parallel_chains = 1}))
                  .item<bool>());
}

TEST(Nuts, DoesNotClimbIntoTheNeckOfAFunnel) {
  // From the origin, the log density rises by 11,250 on the way to v = -450.
  const auto funnel = [](const Tensor& x) {
    const Tensor v = x[0];
    return standard(v / 3) - 50 * v + standard(slice_axis(x, 0, {.start = 1}) * exp(-v / 2));
  };
  const mcmc::Samples samples =
      sample_nuts(funnel, backend().bk_zeros({101}),
                  {.warmup = 1, .draws = 1, .jitter = 0, .keep = OF_X(x[0])});
  EXPECT_GT(min(samples.draws).item<double>(), -100);
}

TEST(Nuts, WarnsOfEachReasonForDoubt) {
  const auto warnings = [](const mcmc::Function& density, const mcmc::NutsOptions& options,
                           DType dtype = float64) {
    std::string all;
    for (const std::string& warning : sample_nuts(density, backend().bk_ones({}, dtype), options)
                                          .warnings({.max_depth = options.max_depth}))
      all += warning + '\n';
    return all;
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  const auto large = OF_X(9e6 * x - 3e7 * logaddexp(x, 0));
  EXPECT_EQ(warnings(large, {.draws = 4000}), "");
  EXPECT_EQ(warnings(standard, {.draws = 4000, .keep = OF_X(stack({x, x * 0}))}, float32), "");
  EXPECT_PRED2(has, warnings(large, {.draws = 100}, float32), "its precision is too low");
  EXPECT_PRED2(has, warnings(OF_X(standard(abs(x) - 30)), {.chains = 16}), "R-hat is above 1.01");
  EXPECT_PRED2(has, warnings(standard, {.draws = 20}), "ESS is under 400");
  EXPECT_PRED2(has, warnings(OF_X(where(x > 0, standard(x), -inf)), {}), "raise target_acceptance");
  EXPECT_PRED2(has, warnings(standard, {.draws = 8, .keep = OF_X(broadcast_to(x, {2500}))}),
               "for 834 of 834 sampled parameters");
  EXPECT_PRED2(has, warnings(standard, {.max_depth = 1}), "the most steps allowed");
}

TEST(Nuts, StartsEachChainWhereItIsTold) {
  // No chain crosses between the modes at -30 and 30.
  const auto density = OF_X(standard(abs(x) - 30));
  const Tensor origin = backend().bk_zeros({2}, float32);
  const Tensor starts = asarray({30, 30, -30, 30, 30, -30}, {3, 2}, backend());
  const Tensor draws = sample_nuts(density, origin, {.chains = 3, .starts = starts}).draws;
  EXPECT_LT(max(abs(mean(draws, 1) - starts)).item<double>(), 0.3);
  EXPECT_ERROR(ValueError, sample_nuts(density, origin, {.starts = starts}),
               "starts must be [4, 2], a point for each chain");
  EXPECT_ERROR(
      ValueError,
      sample_nuts(OF_X(log(x[0]) - x[0] - abs(x[1])), origin, {.chains = 3, .starts = starts}),
      "not finite at starts[1]");
}

TEST(Summaries, ArePrintedToTheDigitsThatTheirSdWarrants) {
  const std::vector<Summary> summaries{
      {251.4051, 6.8246, 240.2, 251.43, 262.6, 1.0012, 1234.4, 987},
      {3e-9, 1e-9, 1e-9, 3e-9, 5e-9, nan, 5, 6}};
  EXPECT_EQ(
      mcmc::summary_table(summaries, std::vector<std::string>{"a", "b\nc"}),
      "parameter  mean      sd        5%        50%       95%       R-hat  bulk ESS  tail ESS\n"
      "a          251.4     6.8       240.2     251.4     262.6     1.001  1234      987\n"
      "b c        3.00e-09  1.00e-09  1.00e-09  3.00e-09  5.00e-09  nan    5         6\n");
  EXPECT_ERROR(ValueError, mcmc::summary_table(summaries, std::vector<std::string>{"a"}),
               "1 names are given for 2");
}

TEST(Nuts, PrintsItsFirstParametersAndItsWarnings) {
  const mcmc::Samples samples = sample_nuts(standard, backend().bk_zeros({3}), {.draws = 20});
  const std::vector<std::string> names{"a", "b", "c"};
  std::string expected = "4 chains of 20 draws\n";
  expected += mcmc::summary_table(std::span<const Summary>(summarize(samples.draws)).first(2),
                                  std::span(names).first(2));
  expected += "and 1 more\n";
  for (const std::string& warning : samples.warnings({.names = names}))
    expected += "warning: " + warning + '\n';
  EXPECT_EQ(samples.summary({.names = names}, 2), expected);
  std::ostringstream printed;
  printed << samples;
  EXPECT_NE(printed.str().find("\n2  "), std::string::npos);
  EXPECT_NE(printed.str().find("warning: the bulk or tail ESS is under 400"), std::string::npos);
}

TEST(Nuts, RunsOnEveryBackend) {
  const auto draws = [](const std::string& name) {
    return sample_nuts(standard, Backend(name, float64).bk_zeros({2}),
                       {.chains = 2, .warmup = 0, .draws = 10})
        .draws;
  };
  for (const std::string& name : tuned_backends())
    EXPECT_TRUE(holds(draws(name), draws("reference").to_vector<Complex>(), 1e-9));
}

TEST(Nuts, FailsWithTheCause) {
  const Tensor origin = backend().bk_zeros({2});
  EXPECT_ERROR(ValueError, sample_nuts(OF_X(sum(log(x - 10))), origin),
               "not finite at any of 100 points");
  EXPECT_ERROR(ValueError, sample_nuts(OF_X(0 * sum(x)), origin), "flat");
  EXPECT_ERROR(ValueError, sample_nuts(OF_X(x), origin), "must give a scalar");
  EXPECT_ERROR(TypeError, sample_nuts(standard, astype(origin, int32)), "int32[2]");
  EXPECT_ERROR(ValueError, sample_nuts(standard, origin, {.chains = 0}), "at least 1");
  EXPECT_ERROR(ValueError, sample_nuts(standard, origin, {.max_rank = 0}), "from 1 to 256");
  EXPECT_ERROR(MemoryError, sample_nuts(standard, origin, {.chains = 1000, .draws = INT32_MAX}),
               "host's memory");
  const auto stop = [](std::int64_t, std::int64_t) { throw std::runtime_error("enough"); };
  EXPECT_ERROR(std::runtime_error,
               sample_nuts(standard, origin, {.warmup = INT32_MAX, .progress = stop}), "enough");
}

}  // namespace
}  // namespace bk::test
