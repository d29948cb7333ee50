#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "bk/detail/tree.hpp"
#include "scaled_model.hpp"

namespace bk::workloads {

/// What becomes of the fixed effects when the random ones are integrated out.
enum class FixedEffects : std::uint8_t {
  given,       ///< They follow the variance parameters in the point that is searched over.
  profiled,    ///< They go to the joint mode. For a Gaussian that is ML.
  integrated,  ///< They are integrated out too, which is REML.
};

/// Values of u and gamma, or changes to them.
struct Effects {
  Tensor u;
  Tensor gamma;
};

/// A Gaussian prior on gamma. By default there is none.
struct GammaPrior {
  Tensor mean;
  Tensor precision;
};

/// The Gaussian that matches the effects' posterior at its mode, for given variance parameters.
struct EffectsAtMode {
  Tensor u;
  Tensor gamma;
  Tensor gamma_covariance;
  Tensor u_slopes;  ///< [coefficients, effects]: how u's mode falls as each of gamma rises.
  /// For each term, that of u given gamma, at the effects of one row of each level: [levels,
  /// columns, columns].
  std::vector<Tensor> covariances;
  /// About how many combinations of gamma are held only by rows that are themselves free to move,
  /// as under separation. It counts a prior on gamma as no hold.
  Tensor free_directions = {};
  BK_FIELDS(u, gamma, gamma_covariance, u_slopes, covariances, free_directions)

  bool is_separated() const { return free_directions.item<double>() > 0.5; }
};

/// Minus the log-likelihood of a ScaledModel by Laplace's approximation, which for a Gaussian is
/// exact. It keeps the last mode, from which it looks for the next.
class Laplace {
 public:
  Laplace(ScaledModel model, const GammaPrior& prior = {});

  const ScaledModel& model() const;
  /// The number of effects that are left when the largest factor has been eliminated.
  std::int64_t rest() const;

  /// With its exact gradient. The value is infinite where no mode is found.
  std::pair<double, Tensor> value_and_gradient(const Tensor& point, FixedEffects fixed);
  EffectsAtMode effects(const Tensor& point, FixedEffects fixed);

 private:
  struct Formulas;

  /// It takes the point, u and gamma.
  template <class Result>
  using Program = std::function<Result(const Tensor&, const Tensor&, const Tensor&)>;

  template <class Result>
  Program<Result> program_of(Result (Formulas::*formula)(const Tensor&, const Effects&,
                                                         FixedEffects) const,
                             FixedEffects fixed) const;
  void prepare(FixedEffects fixed);
  bool find_mode(const Tensor& point, FixedEffects fixed);

  std::shared_ptr<const Formulas> formulas_;
  std::optional<FixedEffects> prepared_for_;
  Program<std::vector<Tensor>> newton_step_, objective_;
  Tensor u_;
  Tensor gamma_;
};

}  // namespace bk::workloads
