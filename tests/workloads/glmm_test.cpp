#include "bk/workloads/glmm.hpp"

#include <cmath>
#include <numbers>

#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;

BK_TEST_EVERY_WAY(Glmm);

/// Five groups of unlike sizes, one of them empty, in no order, with three predictors.
GlmmData untidy(const Backend& backend) {
  const Tensor group = asarray({3, 0, 3, 1, 0, 3, 4, 3, 0, 1, 3}, backend);
  const Tensor x =
      backend.bk_concat({backend.bk_ones({11, 1}), backend.bk_random_normal({11, 3})}, 1);
  return {backend.bk_random_normal({11}), x, group, 5};
}

TEST_P(Glmm, HasThePublishedLogDensities) {
  for (const auto& [groups, expected] :
       {std::pair{2, -108.91804655537682}, {8, -361.65739828898654}, {32, -1340.5587999722259}}) {
    const GlmmData data = glmm_generated_data(backend, groups);
    EXPECT_TRUE(holds(run(OF_X(glmm_log_density(backend, data, x)), glmm_test_point(backend, data)),
                      {expected}, 1e-12));
  }
}

TEST_P(Glmm, TheTapeAgreesWithTheFormulaOnUntidyGroups) {
  const GlmmData data = untidy(backend);
  const Tensor theta = backend.bk_random_normal({11});
  EXPECT_TRUE(holds(run(grad(OF_X(glmm_log_density(backend, data, x))), theta),
                    run(OF_X(glmm_gradient(backend, data, x)), theta).to_vector<Complex>(), 1e-11));
  EXPECT_ERROR(ValueError, glmm_log_density(backend, data, theta[0]), "has 11 parameters");
}

TEST_P(Glmm, ThePosteriorIsTheModelTimesItsJacobian) {
  const GlmmData data = untidy(backend);
  const GlmmPosterior posterior(backend, data, GlmmPriors::raw);
  const auto theta_of = [&](const Tensor& q) {
    const Tensor p = posterior.parameters(q);
    return concat(
        {slice(p, {{0, 4}}), log(slice(p, {{4, 5}})), slice(p, {{6}}), log(slice(p, {{5, 6}}))});
  };
  const Tensor q = backend.bk_random_normal({11});
  // Each effect depends on no other, and the rest are the coordinates themselves.
  const Tensor expected =
      glmm_log_density(backend, data, theta_of(q)) + sum(log(diagonal(jacobian(theta_of)(q))));
  const auto density = OF_X(posterior.log_density(x));
  EXPECT_TRUE(holds(run(density, q), {expected.item<double>()}, 1e-11));
  // The effects' coordinates are standard normal, whatever the rest are.
  EXPECT_TRUE(holds(slice(run(grad(density), q) + q, {{5, 10}}), {0, 0, 0, 0, 0}, 1e-11));
}

TEST(GlmmGradient, TakesTwoKernelsOnceCompiled) {
  const Backend backend("reference", float64);
  const GlmmData data = glmm_generated_data(backend, 32);
  EXPECT_EQ(compile(value_and_grad(OF_X(glmm_log_density(backend, data, x))))
                .report(glmm_test_point(backend, data))
                .launches,
            2);
}

}  // namespace
}  // namespace bk::test
