// The methods are those of Nocedal and Wright, "Numerical Optimization", chapters 3 and 7.

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "bk/bk.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk::optimize {
namespace {

using detail::fail;

constexpr double sufficient_decrease = 1e-4;
constexpr double curvature_condition = 0.9;
constexpr double rounding = 1e-6;
constexpr int max_trials = 40;

Tensor dot(const Tensor& a, const Tensor& b) { return real(matmul(conj(flatten(a)), flatten(b))); }

/// A point on the line that is being searched.
struct Trial {
  Tensor point;
  Tensor gradient;
  double loss = 0;
  double step = 0;
  double slope = 0;
};

class Curvature {
 public:
  explicit Curvature(int corrections) : most_(corrections) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void learn(const Trial& from, const Trial& to) {
    const Tensor step = to.point - from.point, change = to.gradient - from.gradient;
    const auto product = dot(step, change).item<double>(),
               squares = dot(change, change).item<double>();
    if (!(product > 0 && squares > 0 && std::isfinite(squares))) return;
    if (std::ssize(pairs_) == most_) pairs_.pop_back();
    pairs_.push_front({step, change, product});
    scale_ = product / squares;
  }

  /// Minus the estimated inverse Hessian times `gradient`.
  Tensor descent(const Tensor& gradient) const {
    Tensor direction = -gradient;
    std::vector<Tensor> shares;
    for (const Pair& pair : pairs_) {
      shares.push_back(dot(pair.step, direction) / pair.product);
      direction -= shares.back() * pair.change;
    }
    direction *= scale_;
    for (std::size_t i = pairs_.size(); i-- > 0;)
      direction +=
          (shares[i] - dot(pairs_[i].change, direction) / pairs_[i].product) * pairs_[i].step;
    return direction;
  }

 private:
  struct Pair {
    Tensor step;
    Tensor change;
    double product;
  };

  int most_;
  std::deque<Pair> pairs_;  ///< The newest first.
  double scale_ = 1;
};

/// The least of the cubic through both ends, kept away from them.
double between(const Trial& good, const Trial& other) {
  const double gap = other.step - good.step;
  const double bend = good.slope + other.slope - 3 * (other.loss - good.loss) / gap;
  const double root = std::copysign(std::sqrt(bend * bend - good.slope * other.slope), gap);
  const double share = 1 - (other.slope + root - bend) / (other.slope - good.slope + 2 * root);
  return good.step + gap * (std::isfinite(share) ? std::clamp(share, 0.1, 0.9) : 0.25);
}

/// Absent if no step was found that lowers the loss.
std::optional<Trial> search_line(const std::function<Trial(const Tensor&)>& evaluate,
                                 const Trial& start, const Tensor& direction) {
  const auto slope = dot(start.gradient, direction).item<double>();
  Trial best{.point = {}, .gradient = {}, .loss = start.loss, .slope = slope};
  std::optional<Trial> beyond;
  double step = 1;
  for (int trials = 0; trials < max_trials && slope < 0; ++trials) {
    Trial trial = evaluate(start.point + step * direction);
    trial.step = step;
    trial.slope = dot(trial.gradient, direction).item<double>();
    // A step can be so short that rounding hides its gain, and only the slope tells.
    if (!beyond && trial.slope < curvature_condition * slope && trial.loss >= best.loss &&
        trial.loss - best.loss <= rounding * std::abs(best.loss)) {
      step *= 4;
      continue;
    }
    if (!std::isfinite(trial.loss + trial.slope) ||
        trial.loss > start.loss + sufficient_decrease * step * slope || trial.loss >= best.loss) {
      beyond = std::move(trial);
    } else if (std::abs(trial.slope) <= -curvature_condition * slope) {
      return trial;
    } else {
      if (trial.slope * (trial.step - best.step) > 0) beyond = best;
      best = std::move(trial);
    }
    step = beyond ? between(best, *beyond) : 4 * step;
  }
  return best.step > 0 ? std::optional(best) : std::nullopt;
}

}  // namespace

Minimum lbfgs(const std::function<Tensor(const Tensor&)>& loss, const Tensor& initial,
              const LbfgsOptions& options) {
  return lbfgs_with_gradient(compile(value_and_grad(loss)), initial, options);
}

Minimum lbfgs_with_gradient(
    const std::function<std::pair<Tensor, Tensor>(const Tensor&)>& loss_and_gradient,
    const Tensor& initial, const LbfgsOptions& options) {
  detail::require_concrete("lbfgs", initial);
  if (!detail::is_inexact(initial.dtype()) || itemsize(initial.dtype()) < 4)
    fail<TypeError>("lbfgs: the initial point must be float32, float64 or complex, not {}",
                    describe(initial));
  if (initial.size() == 0 || options.iterations < 0 || options.corrections < 1)
    fail<ValueError>(
        "lbfgs: it needs a point that is not empty, 0 or more iterations and 1 or more "
        "corrections, not {}, {} and {}",
        describe(initial), options.iterations, options.corrections);
  Minimum minimum;
  const auto evaluate = [&](const Tensor& point) {
    ++minimum.evaluations;
    const auto [value, gradient] = loss_and_gradient(point);
    if (!gradient.has_value() || gradient.shape() != point.shape() ||
        gradient.dtype() != point.dtype())
      fail<ValueError>("lbfgs: the gradient, {}, must be like the point, {}", describe(gradient),
                       describe(point));
    return Trial{point, gradient, value.item<double>()};
  };
  Trial current = evaluate(contiguous(initial.to(initial.device())));
  if (!std::isfinite(current.loss) || !all(isfinite(current.gradient)).item<bool>())
    fail<ValueError>("lbfgs: the loss, {}, or its gradient is not finite at the initial point",
                     current.loss);
  minimum.initial_loss = current.loss;

  for (Curvature curvature(options.corrections);; ++minimum.iterations) {
    if (options.progress) options.progress(minimum.iterations, current.loss);
    const auto steepest = max(abs(current.gradient)).item<double>();
    if (steepest <= options.gradient_tolerance) minimum.stop = Stop::gradient;
    if (minimum.stop != Stop::iterations || minimum.iterations == options.iterations) break;

    std::optional<Trial> next;
    if (!curvature.empty())
      next = search_line(evaluate, current, curvature.descent(current.gradient));
    if (!next) {
      curvature.clear();
      const Tensor downhill = current.gradient / -steepest;
      next = search_line(evaluate, current, downhill / sqrt(dot(downhill, downhill)));
    }
    if (!next) {
      minimum.stop = Stop::stalled;
      break;
    }
    curvature.learn(current, *next);
    current = std::move(*next);
  }
  minimum.point = current.point;
  minimum.loss = current.loss;
  return minimum;
}

}  // namespace bk::optimize
