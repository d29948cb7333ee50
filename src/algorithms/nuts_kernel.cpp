#include "src/algorithms/nuts_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "src/algorithms/standard_normal.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

/// A step whose energy is this much above the start's has diverged.
constexpr double max_energy_error = 1000;

}  // namespace

bool Point::is_finite() const {
  return std::isfinite(log_density) &&
         std::ranges::all_of(gradient, [](double x) { return std::isfinite(x); });
}

NutsKernel::NutsKernel(Evaluate evaluate, std::size_t size, std::mt19937_64& random)
    : evaluate_(std::move(evaluate)), random_(random), size_(size) {
  set_covariance({Vector(size, 1.0)}, false);
}

void NutsKernel::set_covariance(const Covariance& covariance, bool is_trusted) {
  // What is left of the plain leapfrog's error carries a chain further from the mean, and costs a
  // Gaussian of any size about a tenth of its acceptance.
  stiffness_ = is_trusted ? 1 - 0.5 / std::sqrt(static_cast<double>(size_)) : 0;
  weights_ = inverse_scales_ = covariance.variances;
  for (double& x : inverse_scales_) x = 1 / std::sqrt(x);
  for (const double variance : covariance.axes.variances) weights_.push_back(variance - 1);
  axes_ = covariance.axes.directions;
  for (std::size_t start = 0; start < axes_.size(); start += size_) {
    for (std::size_t i = 0; i < size_; ++i) axes_[start + i] /= inverse_scales_[i];
  }
  along_axes_.resize(covariance.axes.variances.size());
}

// A step of any size is stable for the trusted Gaussian. This one is a fifth of its period.
// With longer ones, a chain would only flip about the mean, and be slow to change its distance.
double NutsKernel::max_step_size() const {
  return stiffness_ > 0 ? std::sqrt(1.4 / (1 - 0.35 * stiffness_)) : HUGE_VAL;
}

void NutsKernel::start(State& state, const Point& point) {
  state.point = point;
  state.pull.resize(along_axes_.size());
  dot_rows(state.pull, axes_, point.gradient);

  state.momentum.resize(weights_.size());
  const std::span momentum = std::span(state.momentum).first(size_);
  const std::span components = std::span(state.momentum).subspan(size_);
  draw_standard_normal(momentum, random_);
  for (std::size_t i = 0; i < size_; ++i) momentum[i] *= inverse_scales_[i];
  if (components.empty()) return;
  // Each component is stretched from a variance of 1 to the inverse of its axis's.
  dot_rows(components, axes_, momentum);
  for (std::size_t k = 0; k < components.size(); ++k) {
    along_axes_[k] = components[k] * (1 / std::sqrt(weights_[size_ + k] + 1) - 1);
    components[k] += along_axes_[k];
  }
  for (std::size_t i = 0; i < size_; ++i) momentum[i] *= weights_[i];
  add_rows(momentum, axes_, along_axes_);
  for (std::size_t i = 0; i < size_; ++i) momentum[i] *= inverse_scales_[i] * inverse_scales_[i];
}

double NutsKernel::energy(const State& state) const {
  const double total =
      weighted_dot(weights_, state.momentum, state.momentum) / 2 - state.point.log_density;
  return std::isfinite(total) ? total : HUGE_VAL;
}

void NutsKernel::kick(State& state, double time) const {
  add_scaled(std::span(state.momentum).first(size_), time, state.point.gradient);
  for (std::size_t k = 0; k < state.pull.size(); ++k)
    state.momentum[size_ + k] += time * state.pull[k];
}

// With the drift shortened as here, a step is an exact rotation of the phase space of a Gaussian of
// that stiffness, so only the density's departure from that Gaussian costs acceptance. It stays
// reversible and keeps volumes, whatever the density.
void NutsKernel::leapfrog(State& state, double step) {
  const double drift = step / (1 + stiffness_ * step * step / 4);
  kick(state, step / 2);
  add_weighted(state.point.position, drift, weights_, state.momentum);
  for (std::size_t k = 0; k < along_axes_.size(); ++k)
    along_axes_[k] = drift * weights_[size_ + k] * state.momentum[size_ + k];
  add_rows(state.point.position, axes_, along_axes_);
  evaluate_(state.point);
  dot_rows(state.pull, axes_, state.point.gradient);
  kick(state, step / 2);
}

void NutsKernel::find_step_size(const Point& point) {
  const auto is_accepted = [&] {
    start(ends_[0], point);
    const double before = energy(ends_[0]);
    leapfrog(ends_[0], step_size);
    return before - energy(ends_[0]) > std::log(0.8);
  };
  const bool growing = is_accepted();
  do {
    step_size *= growing ? 2 : 0.5;
    if (step_size > 1e100)
      fail<ValueError>("sample_nuts: the density is flat, so it is no distribution");
    if (step_size < 1e-100)
      fail<ValueError>("sample_nuts: no step is small enough. The density may not be continuous");
  } while (!(growing && step_size > max_step_size()) && is_accepted() == growing);
  step_size = std::min(step_size, max_step_size());
}

bool NutsKernel::join(Tree& tree, Tree& later, bool is_favoured) {
  const bool is_heavier = later.log_weight > tree.log_weight;
  const double ratio = std::exp(-std::abs(later.log_weight - tree.log_weight));
  const double chance = (is_heavier ? 1 : ratio) / (is_favoured ? 1 : 1 + ratio);
  if (draw_uniform(random_) < chance) {
    std::swap(tree.draw, later.draw);
    tree.draw_energy = later.draw_energy;
  }
  tree.log_weight = std::max(tree.log_weight, later.log_weight) + std::log(1 + ratio);
  const bool onward = join_momenta(tree, later, weights_);
  std::swap(tree.last, later.last);
  return onward;
}

bool NutsKernel::build(Tree& tree, int depth, State& end, double step) {
  if (depth == 0) {
    leapfrog(end, step);
    tree.draw_energy = energy(end);
    tree.log_weight = first_energy_ - tree.draw_energy;
    ++transition_.steps;
    transition_.acceptance += tree.log_weight >= 0 ? 1 : std::exp(tree.log_weight);
    largest_energy_error_ = std::max(largest_energy_error_, -tree.log_weight);
    transition_.diverged = largest_energy_error_ > max_energy_error;
    tree.draw = end.point;
    tree.first = tree.last = tree.sum = end.momentum;
    return !transition_.diverged;
  }
  Tree& later = halves_[depth - 1];
  return build(tree, depth - 1, end, step) && build(later, depth - 1, end, step) &&
         join(tree, later, false);
}

mcmc::Transition NutsKernel::advance(Point& point, int max_depth) {
  if (std::ssize(halves_) < max_depth) halves_.resize(max_depth);
  start(ends_[0], point);
  ends_[1] = ends_[0];
  transition_ = {.step_size = step_size};
  whole_.draw = point;
  whole_.draw_energy = first_energy_ = energy(ends_[0]);
  whole_.log_weight = largest_energy_error_ = 0;
  whole_.first = whole_.last = whole_.sum = ends_[0].momentum;

  for (bool forward = true, onward = true; onward && transition_.depth < max_depth;) {
    if (draw_uniform(random_) < 0.5) {
      forward = !forward;
      std::swap(whole_.first, whole_.last);
    }
    Tree& later = halves_[transition_.depth];
    if (!build(later, transition_.depth, ends_[forward ? 1 : 0], forward ? step_size : -step_size))
      break;
    ++transition_.depth;
    // The new half is favoured beyond its share, which moves the chain further.
    onward = join(whole_, later, true);
  }
  std::swap(point, whole_.draw);
  transition_.log_density = point.log_density;
  transition_.energy = whole_.draw_energy;
  transition_.acceptance /= transition_.steps;
  return transition_;
}

}  // namespace bk::detail
