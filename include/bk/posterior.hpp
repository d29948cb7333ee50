#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "bk/mcmc.hpp"
#include "bk/optimize.hpp"
#include "bk/tensor.hpp"

/// Named parameters with constraints, for a sampler or an optimiser that moves freely.
/// docs/distributions.md has the maps.
namespace bk::stats {

/// Tensors by name.
using Values = std::map<std::string, Tensor>;

/// One end of a range: absent, a tensor, or a function of the parameters that are declared earlier.
class Bound {
 public:
  Bound() = default;
  /// A tensor or a number.
  template <std::convertible_to<Tensor> Fixed>
  Bound(Fixed fixed) : value_([end = Tensor(std::move(fixed))](const Values&) { return end; }) {}
  /// A function of the earlier parameters, which gives a tensor.
  template <std::invocable<const Values&> Function>
  Bound(Function function) : value_(std::move(function)) {}

  /// Its value, or an absent tensor if it does not limit.
  Tensor operator()(const Values& earlier) const { return value_ ? value_(earlier) : Tensor(); }

 private:
  std::function<Tensor(const Values&)> value_;
};

/// What free coordinates map to, with the log of the absolute determinant of that map's Jacobian.
template <class Value>
struct Constrained {
  Value value;          ///< Within the domain.
  Tensor log_jacobian;  ///< A scalar.
};

/// The values that a parameter may take, as the image of coordinates that may be any real numbers.
/// Both maps are also given the parameters that are declared earlier.
struct Domain {
  Shape shape;       ///< That of a value.
  Shape free_shape;  ///< That of its coordinates.
  /// From coordinates to a value.
  std::function<Constrained<Tensor>(const Tensor& free, const Values& earlier)> constrain;
  /// The inverse of `constrain`.
  std::function<Tensor(const Tensor& value, const Values& earlier)> unconstrain;
};

/// Any real numbers.
BK_API Domain real(const Shape& shape = {});
/// Numbers above 0.
BK_API Domain positive(const Shape& shape = {});
/// Numbers between bounds that broadcast to `shape`. One that is `{}` does not limit.
BK_API Domain bounded(const Bound& low, const Bound& high, const Shape& shape = {});
/// Vectors that ascend along the last axis.
BK_API Domain ordered(const Shape& shape);
/// The same, above 0.
BK_API Domain positive_ordered(const Shape& shape);
/// Vectors of positive numbers that sum to 1 along the last axis.
BK_API Domain simplex(const Shape& shape);
/// Lower Cholesky factors of correlation matrices, of the shape [batch..., size, size].
BK_API Domain correlation_factor(std::int64_t size, const Shape& batch = {});

/// Named parameters, whose free coordinates lie one after another in a vector: a point.
class BK_API Parameters {
 public:
  /// Names with their domains, in the order of their coordinates.
  using Declarations = std::vector<std::pair<std::string, Domain>>;

  /// A name that is declared twice is a ValueError.
  explicit Parameters(Declarations declarations);

  /// As they were given.
  const Declarations& declarations() const { return declarations_; }
  /// The number of coordinates in a point.
  std::int64_t size() const { return size_; }

  /// The values at a point, which is a vector of `size()` coordinates.
  Constrained<Values> constrain(const Tensor& point) const;
  /// The point with these values. The coordinates of a parameter that is left out are 0. A value
  /// outside its domain, or on its edge, is a ValueError unless it is traced.
  Tensor unconstrain(const Values& values, DType dtype = float64,
                     Device& device = default_device()) const;

 private:
  Declarations declarations_;
  std::int64_t size_ = 0;
};

/// Draws, with the names and shapes that `mcmc::save_cmdstan_csv` takes.
struct NamedSamples : mcmc::Samples {
  /// The draws of one variable, as [chains, draws, ...].
  BK_API Tensor operator[](const std::string& name) const;

  std::vector<mcmc::Variable> variables;  ///< The parameters, and then the derived quantities.
};

/// The greatest density that a search found, and how the search for the least of its negative went.
struct Mode {
  Values values;           ///< By name.
  double log_density = 0;  ///< At those values, with no Jacobian terms.
  optimize::Minimum search;
};

/// For a `Posterior`.
struct PosteriorOptions {
  /// That of the parameters.
  DType dtype = float64;
  Device* device = nullptr;  ///< Theirs, or null for the default one.
  /// Values to start from. A parameter that is left out starts with free coordinates of 0.
  Values initial = {};
  /// Further quantities to keep of each draw, from the parameters. It may draw random numbers.
  std::function<Values(const Values&)> derived = {};
};

/// A log density of named parameters. It need not be normalised, and has no Jacobian terms.
class BK_API Posterior {
 public:
  /// From the values by name, to a scalar.
  using LogDensity = std::function<Tensor(const Values&)>;

  /// The density is evaluated only when it is sampled or maximised.
  Posterior(Parameters::Declarations parameters, LogDensity log_density,
            PosteriorOptions options = {});

  /// They map between named values and points.
  const Parameters& parameters() const { return parameters_; }
  /// The point of the initial values.
  Tensor initial_point() const;
  /// The log density of the free coordinates, which has the Jacobian terms.
  Tensor free_log_density(const Tensor& point) const;

  /// Draws by `mcmc::sample_nuts`. `options.keep` must be empty: use `PosteriorOptions::derived`.
  NamedSamples sample(mcmc::NutsOptions options = {}) const;
  /// The mode of the density of the named values, by `optimize::lbfgs`.
  Mode maximize(const optimize::LbfgsOptions& options = {}) const;

 private:
  Tensor evaluate(const Values& values) const;

  Parameters parameters_;
  LogDensity log_density_;
  PosteriorOptions options_;
};

}  // namespace bk::stats
