#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "bk/ops/random.hpp"
#include "bk/tensor.hpp"

/// Probability distributions, with Stan's parameters. docs/distributions.md has the rules.
namespace bk::stats {

/// For `Distribution::draw`.
struct DrawOptions {
  /// How many values are drawn. The parameters broadcast to it, and by default it is their shape.
  /// The axes of one value, as of a Dirichlet's, come after it.
  std::optional<Shape> shape = {};
  /// By default int64 for counts, and otherwise that of the parameters or the default precision.
  std::optional<DType> dtype = {};
  /// By default that of the parameters, or else the default one.
  Device* device = nullptr;
};

/// A batch of distributions of one family, whose parameters broadcast. A parameter out of its range
/// is a ValueError. If it is traced, batched or differentiated, the results are NaN instead, and
/// drawn counts -1.
class BK_API Distribution {
 public:
  struct Definition;
  /// For the library's own use. Make one with `normal`, `gamma` and the like.
  explicit Distribution(Definition definition);

  /// The logarithm of the density or the probability of each value in `x`, with all its constants.
  /// Outside the support it is -inf, with a gradient of zero.
  Tensor log_density(const Tensor& x) const;

  /// Independent values. The gradients of those that are not counts reach the parameters.
  Tensor draw(const RandomStream& stream, const DrawOptions& options = {}) const;

  /// That of the function that made it.
  std::string_view name() const;
  /// What the parameters broadcast to, without the axes of one vector or matrix.
  const Shape& batch_shape() const;
  /// The shape of one value.
  const Shape& event_shape() const;
  /// That of the parameters, or null if all are plain numbers.
  Device* device() const;

 private:
  std::shared_ptr<const Definition> definition_;
};

/// Each row declares `Distribution name(const Tensor& first, ...)`, with one, two or three
/// parameters. The Python package has a function for each row, with that text.
#define BK_DISTRIBUTIONS(ONE, TWO, THREE)                                                        \
  /* On all real numbers. */                                                                     \
  TWO(normal, location, scale, "The normal distribution, by its mean and standard deviation.")   \
  THREE(student_t, degrees, location, scale, "Student's t, with those degrees of freedom.")      \
  TWO(cauchy, location, scale, "Cauchy's distribution: Student's t with one degree of freedom.") \
  TWO(laplace, location, scale, "The double exponential distribution.")                          \
  TWO(logistic, location, scale, "The distribution whose distribution function is a sigmoid.")   \
  /* On positive numbers. */                                                                     \
  ONE(half_normal, scale, "The absolute value of a normal variable with the mean 0.")            \
  TWO(half_student_t, degrees, scale, "The absolute value of Student's t about 0.")              \
  ONE(half_cauchy, scale, "The absolute value of a Cauchy variable about 0.")                    \
  TWO(log_normal, location, scale, "A variable whose logarithm is normal(location, scale).")     \
  ONE(exponential, rate, "The exponential distribution, whose mean is 1 / rate.")                \
  TWO(gamma, shape, rate, "The gamma distribution, whose mean is shape / rate.")                 \
  TWO(inverse_gamma, shape, scale, "A variable whose reciprocal is gamma(shape, scale).")        \
  ONE(chi_square, degrees, "The chi-square distribution, with those degrees of freedom.")        \
  TWO(weibull, shape, scale, "A variable for which (x / scale)^shape is exponential(1).")        \
  /* On an interval. */                                                                          \
  TWO(uniform, low, high, "The uniform distribution from low to high.")                          \
  TWO(beta, a, b, "The beta distribution, whose mean is a / (a + b).")                           \
  /* On counts. */                                                                               \
  ONE(bernoulli, probability, "1 with that probability, and otherwise 0.")                       \
  ONE(bernoulli_logit, logit, "bernoulli(sigmoid(logit)), accurate for any logit.")              \
  TWO(binomial, trials, probability, "The number of successes in independent trials.")           \
  TWO(binomial_logit, trials, logit, "binomial(trials, sigmoid(logit)), for any logit.")         \
  ONE(poisson, rate, "Poisson's distribution, whose mean is the rate.")                          \
  ONE(poisson_log, log_rate, "poisson(exp(log_rate)), accurate where that underflows.")          \
  TWO(negative_binomial, mean, shape, "Counts whose variance is mean + mean^2 / shape.")         \
  TWO(negative_binomial_log, log_mean, shape, "negative_binomial(exp(log_mean), shape).")        \
  /* With a parameter whose last axis runs over categories. */                                   \
  ONE(categorical, weights, "An index from 0, with probabilities in proportion to the weights.") \
  ONE(categorical_logit, logits, "categorical(softmax(logits)), accurate for any logits.")       \
  TWO(multinomial, trials, weights, "How often each index comes up in categorical trials.")      \
  TWO(multinomial_logit, trials, logits, "multinomial(trials, softmax(logits)).")                \
  ONE(dirichlet, concentration, "Dirichlet's distribution, of vectors that sum to 1.")           \
  /* With a matrix. */                                                                           \
  TWO(multivariate_normal, mean, covariance, "Normal vectors. The mean may be one number.")      \
  TWO(multivariate_normal_cholesky, mean, factor,                                                \
      "The same, by the lower Cholesky factor of the covariance.")

#define BK_DECLARE_ONE(name, a, doc) BK_API Distribution name(const Tensor& a);
#define BK_DECLARE_TWO(name, a, b, doc) BK_API Distribution name(const Tensor& a, const Tensor& b);
#define BK_DECLARE_THREE(name, a, b, c, doc) \
  BK_API Distribution name(const Tensor& a, const Tensor& b, const Tensor& c);
BK_DISTRIBUTIONS(BK_DECLARE_ONE, BK_DECLARE_TWO, BK_DECLARE_THREE)
#undef BK_DECLARE_ONE
#undef BK_DECLARE_TWO
#undef BK_DECLARE_THREE

/// The lower Cholesky factor of a correlation matrix of `size` rows, whose own density is in
/// proportion to its determinant to the power `concentration` - 1 (Lewandowski, Kurowicka and Joe).
/// The factor's density is that of its elements below the diagonal.
BK_API Distribution lkj_cholesky(std::int64_t size, const Tensor& concentration);

}  // namespace bk::stats
