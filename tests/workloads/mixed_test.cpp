// Estimating mixed models from their designs, against dense formulas and plain loops.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bk/workloads/mixed_fit.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;
using std::int64_t;

const double log_two_pi = std::log(2 * std::numbers::pi);

class Mixed : public testing::TestWithParam<std::string> {
 protected:
  Tensor normal(const Shape& shape) const { return random.normal(shape, float64, backend); }
  Tensor rows_of(int64_t count) const { return arange(count, int64, backend); }

  /// An intercept, and `slopes` columns of noise that are far from centred.
  Tensor columns(int64_t rows, int64_t slopes) const {
    return concat({backend.bk_ones({rows, 1}), 3 + 2 * normal({rows, slopes})}, 1);
  }

  RandomTerm term(const Tensor& level, int64_t slopes = 0) const {
    return {"g", std::vector<std::string>(max(level).item<int64_t>() + 1),
            std::vector<std::string>(slopes + 1), level, columns(level.size(), slopes)};
  }

  /// Its response is the linear predictor for effects that are drawn here, plus noise.
  MixedDesign design(const std::vector<RandomTerm>& terms, int64_t rows, double noise = 0.5) const {
    MixedDesign made{
        .response = {}, .fixed = columns(rows, 1), .coefficients = {"1", "x"}, .terms = terms};
    made.response = matmul(made.fixed, asarray({0.2, 0.1}, backend)) + noise * normal({rows});
    for (const RandomTerm& own : terms) {
      const int64_t width = own.columns.shape(1);
      const Tensor effects =
          normal({own.levels.size(), width}) * where(rows_of(width) == 0, 0.8, 0.2);
      made.response += sum(take(effects, own.level) * own.columns, 1);
    }
    return made;
  }

  const Backend backend{GetParam(), float64};
  const RandomStream random{5};
};
INSTANTIATE_TEST_SUITE_P(, Mixed, testing::ValuesIn(tuned_backends()),
                         [](const auto& test) { return test.param; });

Tensor covariance_of(const MixedParameters::Term& term) {
  return outer(term.sds, term.sds) * term.correlation;
}

/// That of a Gaussian response, as one dense matrix.
Tensor marginal_covariance(const MixedDesign& design, const MixedParameters& at) {
  Tensor total =
      square(at.dispersion) * eye(design.response.size(), float64, design.response.device());
  for (std::size_t i = 0; i < design.terms.size(); ++i) {
    const RandomTerm& term = design.terms[i];
    total += where(
        expand_dims(term.level, 1) == term.level,
        matmul(matmul(term.columns, covariance_of(at.terms[i])), matrix_transpose(term.columns)),
        0);
  }
  return total;
}

double dense_log_likelihood(const MixedDesign& design, const MixedParameters& at, bool restricted) {
  const Tensor factor = linalg::cholesky(marginal_covariance(design, at));
  const Tensor x = linalg::solve_triangular(factor, design.fixed, {.lower = true});
  const Tensor y = linalg::solve_triangular(factor, design.response, {.lower = true});
  const Tensor information = matmul(matrix_transpose(x), x);
  const Tensor residuals = y - matmul(x, linalg::solve(information, matmul(y, x)));
  Tensor deviance = y.size() * log_two_pi + 2 * sum(log(diagonal(factor))) + sum(square(residuals));
  if (restricted) deviance += linalg::slogdet(information).logabsdet - x.shape(1) * log_two_pi;
  return -0.5 * deviance.item<double>();
}

void check_against_dense(const Backend& backend, const MixedDesign& design, bool restricted) {
  const LikelihoodFit fit = maximize_likelihood(backend, design, {.restricted = restricted});
  EXPECT_TRUE(fit.converged);
  EXPECT_NEAR(dense_log_likelihood(design, fit.estimates, restricted), fit.log_likelihood, 1e-5);
  for (std::size_t i = 0; i <= design.terms.size(); ++i) {
    for (const double change : {0.99, 1.01}) {
      MixedParameters moved = fit.estimates;
      (i < design.terms.size() ? moved.terms[i].sds : moved.dispersion) *= change;
      EXPECT_LT(dense_log_likelihood(design, moved, restricted), fit.log_likelihood + 1e-7) << i;
    }
  }

  // Henderson's predictions of the last term's effects, and their variances given beta.
  const Tensor precision = linalg::inv(marginal_covariance(design, fit.estimates));
  const RandomTerm& last = design.terms.back();
  const Tensor prior = covariance_of(fit.estimates.terms.back());
  const Tensor with_rows = where(expand_dims(last.level, 1) == 1, matmul(last.columns, prior), 0);
  const Tensor gain = matmul(precision, with_rows);
  const auto near = [](const Tensor& a, const Tensor& b) {
    return compare(a, b, {.relative = 1e-6, .absolute = 1e-8}).equal;
  };
  EXPECT_TRUE(near(fit.estimates.terms.back().effects[1],
                   matmul(design.response - matmul(design.fixed, fit.estimates.beta), gain)));
  EXPECT_TRUE(near(square(fit.effect_sds.back()[1]), diagonal(prior) - sum(gain * with_rows, 0)));
  EXPECT_TRUE(near(fit.covariance, linalg::inv(matmul(matrix_transpose(design.fixed),
                                                      matmul(precision, design.fixed)))));
}

TEST_P(Mixed, FitsCrossedSlopesAsTheDenseFormulaDoes) {
  const Tensor row = rows_of(120);
  const MixedDesign crossed =
      design({term(row % 7, 1), term(floor_divide(row, 8), 1), term(row % 7)}, 120);
  for (const bool restricted : {false, true}) check_against_dense(backend, crossed, restricted);
}

TEST_P(Mixed, FitsThinlyCrossedAndNestedFactorsAsTheDenseFormulaDoes) {
  if (GetParam() != "cpu") GTEST_SKIP() << "the dense formula is too slow on a simulator";
  // These make the Schur complement from pairs: dense, and then sparse.
  const Tensor row = rows_of(600), longer = rows_of(1100);
  check_against_dense(backend, design({term(floor_divide(row, 3)), term(row * 37 % 101)}, 600),
                      true);
  check_against_dense(
      backend, design({term(floor_divide(longer, 2)), term(floor_divide(longer, 4))}, 1100), false);
}

TEST_P(Mixed, InvertsALargeDenseRemainderInBlocks) {
  if (GetParam() != "cpu") GTEST_SKIP() << "the dense formula is too slow on a simulator";
  const Tensor row = rows_of(1600);
  const Tensor shuffled = argsort(normal({1600}));
  check_against_dense(backend, design({term(floor_divide(row, 4)), term(shuffled % 390)}, 1600),
                      false);
}

TEST_P(Mixed, GivesTheAnalysisOfVarianceOfABalancedDesignOrSaysThatItIsSingular) {
  constexpr int64_t groups = 6, each = 5;
  const Tensor noise = normal({groups, each}), within = noise - mean(noise, 1, {.keepdims = true});
  const Tensor means = normal({groups, 1});
  for (const double spread : {2.0, 0.05}) {
    const MixedDesign balanced{.response = flatten(within + spread * means),
                               .fixed = columns(groups * each, 0),
                               .coefficients = {"1"},
                               .terms = {term(floor_divide(rows_of(groups * each), each))}};
    const LikelihoodFit fit = maximize_likelihood(backend, balanced, {.restricted = true});
    const double residual = sum(square(within)).item<double>() / (groups * (each - 1));
    const double between =
        var(spread * means).item<double>() * groups / (groups - 1) - residual / each;
    EXPECT_TRUE(fit.converged);
    EXPECT_EQ(fit.singular[0], spread < 1);
    EXPECT_TRUE(holds(fit.estimates.terms[0].sds, {std::sqrt(std::max(between, 0.0))}, 1e-4));
    if (between < 0) continue;
    EXPECT_TRUE(holds(fit.estimates.dispersion, {std::sqrt(residual)}, 1e-4));
    EXPECT_TRUE(holds(fit.standard_errors.dispersion,
                      {std::sqrt(residual / (2 * groups * (each - 1)))}, 1e-3));
  }
}

/// The textbook log densities, without a binomial's coefficient.
double log_density(Family family, double y, double eta, double shape) {
  const double mu = std::exp(eta);
  switch (family) {
    case Family::binomial: return y * eta - std::log1p(mu);
    case Family::binomial_probit:
      return std::log(0.5 * std::erfc((1 - 2 * y) * eta / std::numbers::sqrt2));
    case Family::poisson: return y * eta - mu - std::lgamma(y + 1);
    case Family::negative_binomial:
      return std::lgamma(y + shape) - std::lgamma(shape) - std::lgamma(y + 1) +
             shape * std::log(shape / (shape + mu)) + y * std::log(mu / (shape + mu));
    default:
      return shape * std::log(shape / mu) + (shape - 1) * std::log(y) - shape * y / mu -
             std::lgamma(shape);
  }
}

/// Laplace's approximation for one random intercept, a level at a time, with derivatives by
/// differences. `at` is beta, the sd and the shape.
double laplace_by_hand(const MixedDesign& design, const std::vector<double>& at) {
  const auto y = design.response.to_vector<double>(), x = design.fixed.to_vector<double>();
  const auto level = design.terms[0].level.to_vector<int64_t>();
  double total = 0;
  for (int64_t own = 0; own < std::ssize(design.terms[0].levels); ++own) {
    const auto joint = [&](double u) {
      double sum = -0.5 * u * u;
      for (std::size_t i = 0; i < y.size(); ++i)
        sum += level[i] == own ? log_density(design.family, y[i],
                                             at[0] + at[1] * x[2 * i + 1] + at[2] * u, at[3])
                               : 0;
      return sum;
    };
    constexpr double h = 3e-4;
    double u = 0, curvature = 1;
    for (int step = 0; step < 40; ++step) {
      curvature = (2 * joint(u) - joint(u + h) - joint(u - h)) / (h * h);
      u += std::clamp((joint(u + h) - joint(u - h)) / (2 * h * curvature), -0.5, 0.5);
    }
    total += joint(u) - 0.5 * std::log(curvature);
  }
  return total;
}

TEST_P(Mixed, MaximisesLaplacesApproximationOfEachFamily) {
  using enum Family;
  for (const Family family : {binomial, binomial_probit, poisson, negative_binomial, gamma}) {
    SCOPED_TRACE(static_cast<int>(family));
    MixedDesign made = design({term(rows_of(160) % 8)}, 160, 0.9);
    made.family = family;
    made.response = family == gamma ? exp(made.response)
                    : family == poisson || family == negative_binomial
                        ? floor(exp(made.response))
                        : astype(made.response > 0.5, float64);
    const LikelihoodFit fit = maximize_likelihood(backend, made);
    std::vector<double> best =
        concat({fit.estimates.beta, fit.estimates.terms[0].sds}).to_vector<double>();
    best.push_back(has_dispersion(family) ? fit.estimates.dispersion.item<double>() : 1);
    EXPECT_TRUE(fit.converged && fit.separated.empty());
    const double top = laplace_by_hand(made, best);
    EXPECT_NEAR(top, fit.log_likelihood, 1e-4);
    for (int64_t i = 0; i < fit.parameter_count; ++i) {
      std::vector<double> up = best, down = best;
      up[i] += 0.01;
      down[i] -= 0.01;
      // The distance to the top of the parabola, in standard errors.
      const double above = laplace_by_hand(made, up), below = laplace_by_hand(made, down);
      EXPECT_LT(std::abs(above - below) / (2 * std::sqrt(2 * top - above - below)), 0.005) << i;
    }
  }
}

TEST_P(Mixed, NamesTheFixedEffectThatSeparates) {
  MixedDesign made = design({term(rows_of(90) % 6)}, 90, 2);
  const Tensor treated = rows_of(90) < 20;
  made.family = Family::binomial;
  made.response = astype((made.response > 0) | treated, float64);
  made.fixed = concat({made.fixed, astype(expand_dims(treated, 1), float64)}, 1);
  made.coefficients.emplace_back("treated");
  for (const bool restricted : {false, true})
    EXPECT_EQ(maximize_likelihood(backend, made, {.restricted = restricted}).separated,
              std::vector<int64_t>{2});
}

TEST_P(Mixed, OneFarRowThatAgreesChangesNothingAndIsNoSeparation) {
  MixedDesign made = design({term(rows_of(120) % 6)}, 120, 1);
  const Tensor x = matrix_transpose(made.fixed)[1];
  made.family = Family::binomial;
  made.response = where(rows_of(120) == 0, 1, astype(made.response + 0.5 * x > 2, float64));
  const auto with_first_row = [&](double value) {
    made.fixed = stack({ones_like(x), where(rows_of(120) == 0, value, x)}, 1);
    return maximize_likelihood(backend, made);
  };
  const LikelihoodFit near = with_first_row(200), far = with_first_row(999'999);
  EXPECT_TRUE(far.converged && far.separated.empty());
  EXPECT_NEAR(far.log_likelihood, near.log_likelihood, 1e-5);
  EXPECT_LT(
      max(abs(far.estimates.beta - near.estimates.beta) / near.standard_errors.beta).item<double>(),
      0.01);
  EXPECT_LT(max(abs(far.standard_errors.beta / near.standard_errors.beta - 1)).item<double>(),
            0.01);

  made.response = astype(x > 3, float64);
  EXPECT_FALSE(with_first_row(x[0].item<double>()).separated.empty());
}

TEST_P(Mixed, SaysWhenTheFixedEffectsLeaveNothingToTellAVariance) {
  MixedDesign made = design({term(rows_of(60) % 3), term(rows_of(60) % 10)}, 60);
  made.fixed = astype(expand_dims(rows_of(60) % 3, 1) == rows_of(3), float64);
  made.coefficients.resize(3);
  EXPECT_EQ(maximize_likelihood(backend, made, {.restricted = true}).unidentified,
            (std::vector{true, false}));
}

TEST_P(Mixed, SaysWhenASlopeIsConstantWithinItsGroups) {
  MixedDesign made = design({term(rows_of(200) % 20)}, 200);
  made.terms[0].columns = stack({backend.bk_ones({200}), astype(rows_of(200) % 2, float64)}, 1);
  made.terms[0].coefficients.resize(2);
  const LikelihoodFit fit = maximize_likelihood(backend, made);
  EXPECT_TRUE(fit.unidentified[0] || fit.singular[0]);
}

TEST_P(Mixed, ReachesTheOptimumWhereTheGroupsDifferAboutAsMuchAsByChance) {
  // A balanced design, whose rows are 1 above or below their group's mean. Its likelihood has a
  // closed form, which is nearly quartic in the groups' sd. `ratio` is that of the mean squares.
  for (const auto& [groups, size, ratio] :
       {std::tuple(70, 10, 1.0), {70, 10, 1.01}, {10, 4, 0.995}, {20, 6, 0.9975}}) {
    const int rows = groups * size;
    const double within = size / (size - 1.0), between = ratio * within;
    const Tensor level = floor_divide(rows_of(rows), size);
    const auto signs = [](const Tensor& i) { return astype(i % 2 * 2 - 1, float64); };
    const LikelihoodFit fit = maximize_likelihood(
        backend,
        {.response = signs(rows_of(rows)) + signs(level) * std::sqrt(between / size),
         .fixed = columns(rows, 0),
         .coefficients = {"1"},
         .terms = {term(level)}},
        {.restricted = false});
    const double pooled = 1 + between / size;
    const double log_determinant =
        ratio > 1 ? (rows - groups) * std::log(within) + groups * std::log(between)
                  : rows * std::log(pooled);
    EXPECT_TRUE(fit.converged);
    EXPECT_NEAR(fit.log_likelihood, -0.5 * (rows * (log_two_pi + 1) + log_determinant), 2e-6)
        << ratio;
    EXPECT_TRUE(ratio == 1 || fit.singular[0] == (ratio < 1)) << ratio;
  }
}

TEST_P(Mixed, SaysWhenItRunsOutOfIterations) {
  const MixedDesign made = design({term(rows_of(100) % 10, 1)}, 100, 0.01);
  EXPECT_FALSE(maximize_likelihood(backend, made, {.iterations = 1}).converged);
}

TEST_P(Mixed, RefusesWhatCannotBeFitted) {
  const MixedDesign good = design({term(rows_of(30) % 5)}, 30);
  const auto fit = [&](const std::function<void(MixedDesign&)>& spoil) {
    MixedDesign bad = good;
    spoil(bad);
    maximize_likelihood(backend, bad);
  };
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.family = Family::poisson; }),
               "a count must be a whole number");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.family = Family::binomial; }), "must be 0 or 1");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.response = d.response / 0; }),
               "response has NaN or an infinity");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.fixed = ones_like(d.fixed); }), "rank-deficient");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.response = sum(d.fixed, 1); }),
               "fit the response exactly");
  EXPECT_ERROR(ValueError, fit([&](auto& d) { d.terms = {term(rows_of(30))}; }), "has one row");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.terms[0].level += 1; }), "among its 5 levels");
  EXPECT_ERROR(ValueError, fit([](auto& d) { d.response = astype(d.terms[0].level, float64); }),
               "no residual variance");
  EXPECT_ERROR(ValueError, MixedPosterior(backend, good, {.sd = 0}),
               "the prior \"sd\" must be positive");
}

/// The parameters that are free, as one vector.
Tensor free_parameters(const MixedParameters& at) {
  Tensors parts{at.beta, expand_dims(at.dispersion)};
  for (const MixedParameters::Term& term : at.terms) {
    parts.insert(parts.end(), {term.sds, flatten(term.effects)});
    for (int64_t row = 1; row < term.sds.size(); ++row)
      parts.push_back(slice(term.correlation[row], {{0, row}}));
  }
  return concat(parts);
}

/// The model and the priors as they are documented, up to a constant.
Tensor log_joint(const MixedDesign& design, const MixedPriors& priors, const MixedParameters& at) {
  const Tensor unit = std(design.response), x = matrix_transpose(design.fixed)[1];
  Tensor predictor = matmul(design.fixed, at.beta);
  Tensor total =
      -0.5 * (square((mean(predictor) - mean(design.response)) / (priors.intercept * unit)) +
              square(at.beta[1] * std(x) / (priors.coefficient * unit)) +
              square(at.dispersion / (priors.dispersion * unit)));
  for (std::size_t i = 0; i < design.terms.size(); ++i) {
    const MixedParameters::Term& term = at.terms[i];
    const Tensor &columns = design.terms[i].columns, covariance = covariance_of(term);
    predictor += sum(take(term.effects, design.terms[i].level) * columns, 1);
    total += (priors.lkj - 1) * linalg::slogdet(term.correlation).logabsdet -
             0.5 * sum(mean(square(columns), 0) * square(term.sds / (priors.sd * unit))) -
             0.5 * term.effects.shape(0) * linalg::slogdet(covariance).logabsdet -
             0.5 * sum(matmul(term.effects, linalg::inv(covariance)) * term.effects);
  }
  return total -
         sum(0.5 * square((design.response - predictor) / at.dispersion) + log(at.dispersion));
}

TEST_P(Mixed, ThePosteriorsCoordinatesAreAnExactChangeOfVariables) {
  const Tensor row = rows_of(72);
  const MixedDesign nested =
      design({term(floor_divide(row, 9), 2), term(floor_divide(row, 18), 1), term(row % 2, 5)}, 72);
  const MixedPriors priors{
      .intercept = 0.7, .coefficient = 0.4, .sd = 1.3, .lkj = 1.6, .dispersion = 0.9};
  const MixedPosterior posterior(backend, nested, priors);
  const auto excess = [&](const Tensor& x) {
    const Tensor slopes =
        jacobian([&](const Tensor& at) { return free_parameters(posterior.parameters(at)); })(x);
    return (posterior.log_density(x) - log_joint(nested, priors, posterior.parameters(x)) -
            linalg::slogdet(slopes).logabsdet)
        .item<double>();
  };
  const double at_origin = excess(posterior.origin());
  for (int trial = 0; trial < 2; ++trial)
    EXPECT_NEAR(excess(normal(posterior.origin().shape())), at_origin, 1e-6);
}

TEST_P(Mixed, NestedEffectsAreStandardNormalInThoseCoordinates) {
  const Tensor row = rows_of(96);
  const MixedPosterior posterior(
      backend, design({term(floor_divide(row, 4)), term(floor_divide(row, 12), 1)}, 96, 0.1));
  const Tensor curvature =
      -hessian([&](const Tensor& x) { return posterior.log_density(x); })(posterior.origin());
  // The last coordinates are the 24 effects of the finer term. They hardly depend on the other's.
  const Tensor rows = slice(curvature, {{-24, {}}}), own = slice(rows, {{}, {-24, {}}});
  EXPECT_LT(max(abs(own - eye(24, float64, backend))).item<double>(), 0.02);
  EXPECT_LT(max(abs(slice(rows, {{}, {-41, -25}}))).item<double>(), 0.3);
}

}  // namespace
}  // namespace bk::test
