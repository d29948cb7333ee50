// With g(u, gamma) as minus the log of the joint density, and H as its Hessian, the objective is
// g + log det H / 2 at the mode. Its gradient has two parts: that with the mode held still, and
// that through the mode's own movement, by the implicit function theorem (Kristensen and others,
// "TMB: automatic differentiation and Laplace approximation", 2016).

#include "laplace.hpp"

#include <cmath>

#include "bk/bk.hpp"
#include "effects_precision.hpp"

namespace bk::workloads {
namespace {

/// Smaller models are fitted in less time than compiling would take.
constexpr std::int64_t min_compiled_cells = 4000, min_compiled_rest = 300;
/// Newton's method ends with a step that would gain less than this. The next would gain about its
/// square.
constexpr double mode_tolerance = 1e-7;
constexpr int max_newton_steps = 100;
/// Of the trace of gamma's precision, which is added to its diagonal so that it can be factorised
/// even when the data leave some direction free.
constexpr double ridge_share = 1e-15;
/// A row whose predictor has a greater variance is not held by the data at all.
constexpr double free_variance = 1e4;

Tensor inner(const Effects& a, const Effects& b) { return sum(a.u * b.u) + sum(a.gamma * b.gamma); }

}  // namespace

struct Laplace::Formulas {
  ScaledModel model;
  EffectsPattern pattern;
  GammaPrior prior;

  /// What the rows' formulas give at one point and one value of the effects.
  struct Rows {
    Rows(const Formulas& owner, const Tensor& point, const Effects& given, FixedEffects fixed)
        : formulas(owner),
          model(owner.model),
          at{given.u, fixed == FixedEffects::given ? slice(point, {{model.variance_count, {}}})
                                                   : given.gamma},
          random(sum(expand_dims(model.lambda(point), 2) * expand_dims(model.random, 1), 0)),
          dispersion(model.dispersion(point)),
          predictor(model.base + change_by(at)) {}

    /// Z times the last axis of `u`.
    Tensor to_rows(const Tensor& u) const {
      return sum(take(u, formulas.pattern.effects, -1) * random, -2);
    }
    /// Z' times each row of `values`.
    Tensor to_effects(const Tensor& values) const {
      return scatter_add(model.backend.bk_zeros({values.shape(0), model.effect_count}),
                         formulas.pattern.effects, expand_dims(values, 1) * random, 1);
    }
    Tensor change_by(const Effects& step) const {
      return matmul(step.gamma, model.fixed) + to_rows(step.u);
    }

    Tensor prior_slope() const {
      return matmul(formulas.prior.precision, at.gamma - formulas.prior.mean);
    }
    Tensor g() const {
      return 0.5 * sum(square(at.u)) + 0.5 * sum((at.gamma - formulas.prior.mean) * prior_slope()) -
             sum(model.response->log_likelihood(predictor, dispersion));
    }
    Response::Slopes slopes() const { return model.response->slopes(predictor, dispersion); }
    Tensor products(const Tensor& weight) const { return expand_dims(random * weight, 1) * random; }

    /// The precision of gamma once u is integrated out. `u_slopes` makes it least, so holding them
    /// still leaves its derivative exact.
    Tensor gamma_precision(const Tensor& weight, const Tensor& u_slopes) const {
      const Tensor left = model.fixed - to_rows(u_slopes);
      const Tensor precision = matmul(left * weight, matrix_transpose(left)) +
                               matmul(u_slopes, matrix_transpose(u_slopes)) +
                               formulas.prior.precision;
      const Tensor ridge = ridge_share * (stop_gradient(sum(diagonal(precision))) + ridge_share);
      return precision + ridge * eye(precision.shape(0), float64, model.backend);
    }

    const Formulas& formulas;
    const ScaledModel& model;
    Effects at;
    Tensor random;  ///< The model's columns times Lambda, which is the rows of Z.
    Tensor dispersion;
    Tensor predictor;
  };

  /// g as a quadratic about some rows' effects.
  struct Quadratic {
    Quadratic(const Rows& rows, bool with_gamma)
        : slopes(rows.slopes()),
          precision(rows.formulas.pattern, rows.products(slopes.weight)),
          downhill{rows.to_effects(expand_dims(slopes.score))[0] - rows.at.u,
                   matmul(rows.model.fixed, slopes.score) - rows.prior_slope()} {
      if (!with_gamma) return;
      u_slopes = precision.solve(rows.to_effects(rows.model.fixed * slopes.weight));
      gamma_factor = linalg::cholesky(rows.gamma_precision(slopes.weight, u_slopes));
    }

    /// The inverse of g's Hessian times `side`. Unless `moves_gamma`, gamma is held still.
    Effects solve(const Effects& side, bool moves_gamma) const {
      const Tensor u = precision.solve(expand_dims(side.u))[0];
      if (!moves_gamma) return {u, zeros_like(side.gamma)};
      const Tensor gamma =
          linalg::cholesky_solve(gamma_factor, side.gamma - matmul(u_slopes, side.u));
      return {u - matmul(gamma, u_slopes), gamma};
    }

    Response::Slopes slopes;
    EffectsPrecision precision;
    Effects downhill;
    Tensor u_slopes;
    Tensor gamma_factor;
  };

  /// The step in u and in gamma, g before it, and twice the gain that it promises.
  std::vector<Tensor> newton_step(const Tensor& point, const Effects& from,
                                  FixedEffects fixed) const {
    const bool moves_gamma = fixed != FixedEffects::given;
    const Rows rows(*this, point, from, fixed);
    const Quadratic quadratic(rows, moves_gamma);
    const Effects step = quadratic.solve(quadratic.downhill, moves_gamma);
    return {step.u, step.gamma, rows.g(), inner(step, quadratic.downhill)};
  }

  /// The value, its gradient, and the mode's u and gamma. `near` must be the mode, except for a
  /// Gaussian, where one step reaches it from anywhere.
  std::vector<Tensor> objective(const Tensor& point, const Effects& near,
                                FixedEffects fixed) const {
    const bool moves_gamma = fixed != FixedEffects::given,
               is_quadratic = model.family == Family::gaussian;
    const Rows rows(*this, point, near, fixed);
    const Quadratic quadratic(rows, moves_gamma);
    Effects mode = rows.at;
    if (is_quadratic) {
      const Effects step = quadratic.solve(quadratic.downhill, moves_gamma);
      mode = {mode.u + step.u, mode.gamma + step.gamma};
    }
    const auto held_still = [&](const Tensor& at, const Tensor& u, const Tensor& gamma) {
      const Rows moved(*this, at, {u, gamma}, fixed);
      const Tensor weight = moved.slopes().weight;
      Tensor log_determinant = EffectsPrecision(pattern, moved.products(weight)).log_determinant();
      if (fixed == FixedEffects::integrated)
        log_determinant +=
            2 *
            sum(log(diagonal(linalg::cholesky(moved.gamma_precision(weight, quadratic.u_slopes)))));
      return moved.g() + 0.5 * log_determinant;
    };
    if (is_quadratic) {
      const auto [value, gradient] = value_and_grad(held_still)(point, mode.u, mode.gamma);
      return {value, gradient, mode.u, mode.gamma};
    }
    const auto [value, gradients] = value_and_grad<0, 1, 2>(held_still)(point, mode.u, mode.gamma);
    // The mode moves by H^-1 times the change in `downhill`, of which only the score depends on the
    // point.
    const Effects adjoint =
        quadratic.solve({std::get<1>(gradients), std::get<2>(gradients)}, moves_gamma);
    const auto through_mode = [&](const Tensor& at) {
      const Rows moved(*this, at, mode, fixed);
      return sum(moved.slopes().score * moved.change_by(adjoint));
    };
    return {value, std::get<0>(gradients) + grad(through_mode)(point), mode.u, mode.gamma};
  }

  EffectsAtMode effects(const Tensor& point, const Effects& near, FixedEffects fixed) const {
    const Rows rows(*this, point, near, fixed);
    const Quadratic quadratic(rows, true);
    const Effects step = quadratic.solve(quadratic.downhill, fixed != FixedEffects::given);
    EffectsAtMode found{rows.at.u + step.u,
                        rows.at.gamma + step.gamma,
                        linalg::cholesky_solve(quadratic.gamma_factor,
                                               eye(near.gamma.size(), float64, model.backend)),
                        quadratic.u_slopes,
                        {}};
    // The shares of gamma's precision that come from u's prior and from each row add up to the
    // number of coefficients.
    const Tensor left = model.fixed - rows.to_rows(found.u_slopes);
    const Tensor variances = sum(matmul(found.gamma_covariance, left) * left, 0);
    found.free_directions =
        near.gamma.size() -
        sum(where(variances < free_variance, quadratic.slopes.weight * variances, 0)) -
        sum(matmul(found.gamma_covariance, found.u_slopes) * found.u_slopes);
    // The gradient of log det H is H^-1, so each row finds there the covariance of its own effects.
    const Tensor inverse = grad([&](const Tensor& products) {
      return EffectsPrecision(pattern, products).log_determinant();
    })(rows.products(quadratic.slopes.weight));
    for (const ScaledModel::Term& term : model.terms) {
      std::vector<std::int64_t> row_of_level(term.levels, -1);
      for (std::int64_t row = 0; row < model.rows; ++row)
        row_of_level[model.factors[term.factor].level[row]] = row;
      const Tensor row = asarray(row_of_level, model.backend);
      const Tensor blocks = moveaxis(take(inverse, row, 2), 2, 0);
      found.covariances.push_back(where(reshape(row, {-1, 1, 1}) < 0,
                                        eye(inverse.shape(0), float64, model.backend),
                                        0.5 * (blocks + matrix_transpose(blocks))));
    }
    return found;
  }
};

Laplace::Laplace(ScaledModel model, const GammaPrior& prior)
    : u_(model.backend.bk_zeros({model.effect_count})),
      gamma_(model.backend.bk_zeros({model.fixed.shape(0)})) {
  EffectsPattern pattern(model.factors, model.backend);
  const GammaPrior chosen =
      prior.mean.has_value() ? prior : GammaPrior{gamma_, outer(gamma_, gamma_)};
  formulas_ =
      std::make_shared<const Formulas>(Formulas{std::move(model), std::move(pattern), chosen});
}

template <class Result>
Laplace::Program<Result> Laplace::program_of(Result (Formulas::*formula)(const Tensor&,
                                                                         const Effects&,
                                                                         FixedEffects) const,
                                             FixedEffects fixed) const {
  auto run = [formulas = formulas_, formula, fixed](const Tensor& point, const Tensor& u,
                                                    const Tensor& gamma) {
    return std::invoke(formula, *formulas, point, Effects{u, gamma}, fixed);
  };
  if (model().random.size() < min_compiled_cells && rest() < min_compiled_rest) return run;
  return compile(run);
}

void Laplace::prepare(FixedEffects fixed) {
  if (std::exchange(prepared_for_, fixed) == fixed) return;
  newton_step_ = program_of(&Formulas::newton_step, fixed);
  objective_ = program_of(&Formulas::objective, fixed);
}

const ScaledModel& Laplace::model() const { return formulas_->model; }
std::int64_t Laplace::rest() const { return formulas_->pattern.rest; }

bool Laplace::find_mode(const Tensor& point, FixedEffects fixed) {
  prepare(fixed);
  if (model().family == Family::gaussian) return true;
  Effects best{u_, gamma_}, step{zeros_like(u_), zeros_like(gamma_)};
  double least = HUGE_VAL;
  for (int steps = 0; steps < max_newton_steps; ++steps) {
    const Effects trial{best.u + step.u, best.gamma + step.gamma};
    std::vector<Tensor> found;
    try {
      found = newton_step_(point, trial.u, trial.gamma);
    } catch (const LinAlgError&) {
      found = {{}, {}, NAN, NAN};  // As when compiled.
    }
    const auto value = found[2].item<double>(), gain = found[3].item<double>();
    if (!(value <= least + mode_tolerance + 1e-13 * std::abs(least)) ||
        !std::isfinite(value + gain)) {
      // With no good value yet, the last mode is too far out for this point.
      if (least == HUGE_VAL) best.u *= 0.5;
      step = {0.5 * step.u, 0.5 * step.gamma};
      continue;
    }
    best = trial;
    least = value;
    step = {found[0], found[1]};
    if (gain > mode_tolerance) continue;
    u_ = best.u + step.u;
    gamma_ = best.gamma + step.gamma;
    return true;
  }
  return false;
}

std::pair<double, Tensor> Laplace::value_and_gradient(const Tensor& point, FixedEffects fixed) {
  try {
    if (find_mode(point, fixed)) {
      const std::vector<Tensor> found = objective_(point, u_, gamma_);
      if (const auto value = found[0].item<double>();
          std::isfinite(value + sum(found[1]).item<double>())) {
        u_ = found[2];
        gamma_ = found[3];
        return {value, found[1]};
      }
    }
  } catch (const LinAlgError&) {  // NOLINT(bugprone-empty-catch): compiled, it would give NaN.
  }
  return {HUGE_VAL, zeros_like(point)};
}

EffectsAtMode Laplace::effects(const Tensor& point, FixedEffects fixed) {
  find_mode(point, fixed);
  // Each compiled program keeps a workspace of several numbers for each row.
  newton_step_ = objective_ = {};
  prepared_for_.reset();
  return program_of(&Formulas::effects, fixed)(point, u_, gamma_);
}

}  // namespace bk::workloads
