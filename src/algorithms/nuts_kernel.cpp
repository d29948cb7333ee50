#include "src/algorithms/nuts_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

/// A step whose energy is this much above the start's has diverged.
constexpr double max_energy_error = 1000;

double log_add(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

bool Point::is_finite() const {
  return std::isfinite(log_density) &&
         std::ranges::all_of(gradient, [](double x) { return std::isfinite(x); });
}

NutsKernel::NutsKernel(Evaluate evaluate, std::size_t size, int max_depth, std::mt19937_64& random)
    : inverse_masses(size, 1.0),
      evaluate_(std::move(evaluate)),
      random_(random),
      halves_(static_cast<std::size_t>(max_depth)) {}

void NutsKernel::start(State& state, const Point& point) {
  state.point = point;
  state.momentum.resize(inverse_masses.size());
  for (std::size_t i = 0; i < inverse_masses.size(); ++i)
    state.momentum[i] = normal_(random_) / std::sqrt(inverse_masses[i]);
}

double NutsKernel::energy(const State& state) const {
  double twice_kinetic = 0;
  for (std::size_t i = 0; i < inverse_masses.size(); ++i)
    twice_kinetic += inverse_masses[i] * state.momentum[i] * state.momentum[i];
  const double total = twice_kinetic / 2 - state.point.log_density;
  return std::isfinite(total) ? total : HUGE_VAL;
}

void NutsKernel::leapfrog(State& state, double step) const {
  auto& [point, momentum] = state;
  for (std::size_t i = 0; i < momentum.size(); ++i) {
    momentum[i] += step / 2 * point.gradient[i];
    point.position[i] += step * inverse_masses[i] * momentum[i];
  }
  evaluate_(point);
  for (std::size_t i = 0; i < momentum.size(); ++i) momentum[i] += step / 2 * point.gradient[i];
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
  } while (is_accepted() == growing);
}

bool NutsKernel::join(Tree& tree, Tree& later, double log_chance) {
  if (log_chance >= 0 || uniform_(random_) < std::exp(log_chance)) {
    std::swap(tree.draw, later.draw);
    tree.draw_energy = later.draw_energy;
  }
  // The velocity at each end of a run must point along the run's sum of momenta. Beside the whole,
  // each part is tried with the other's nearest step, or a turn between them would be missed.
  std::array<double, 6> onward{};
  for (std::size_t i = 0; i < inverse_masses.size(); ++i) {
    const double whole = inverse_masses[i] * (tree.sum[i] + later.sum[i]);
    const double early = inverse_masses[i] * (tree.sum[i] + later.first[i]);
    const double late = inverse_masses[i] * (tree.last[i] + later.sum[i]);
    onward[0] += whole * tree.first[i];
    onward[1] += whole * later.last[i];
    onward[2] += early * tree.first[i];
    onward[3] += early * later.first[i];
    onward[4] += late * tree.last[i];
    onward[5] += late * later.last[i];
    tree.sum[i] += later.sum[i];
  }
  std::swap(tree.last, later.last);
  return std::ranges::min(onward) > 0;
}

bool NutsKernel::build(Tree& tree, int depth, State& end, double step) {
  if (depth == 0) {
    leapfrog(end, step);
    tree.draw_energy = energy(end);
    tree.log_weight = first_energy_ - tree.draw_energy;
    ++transition_.steps;
    transition_.acceptance += std::exp(std::min(tree.log_weight, 0.0));
    transition_.diverged = -tree.log_weight > max_energy_error;
    tree.draw = end.point;
    tree.first = tree.last = tree.sum = end.momentum;
    return !transition_.diverged;
  }
  Tree& later = halves_[depth - 1];
  if (!build(tree, depth - 1, end, step) || !build(later, depth - 1, end, step)) return false;
  tree.log_weight = log_add(tree.log_weight, later.log_weight);
  return join(tree, later, later.log_weight - tree.log_weight);
}

mcmc::Transition NutsKernel::advance(Point& point) {
  start(ends_[0], point);
  ends_[1] = ends_[0];
  transition_ = {.step_size = step_size};
  whole_.draw = point;
  whole_.draw_energy = first_energy_ = energy(ends_[0]);
  whole_.log_weight = 0;
  whole_.first = whole_.last = whole_.sum = ends_[0].momentum;

  for (bool forward = true, onward = true; onward && transition_.depth < std::ssize(halves_);) {
    if (uniform_(random_) < 0.5) {
      forward = !forward;
      std::swap(whole_.first, whole_.last);
    }
    Tree& later = halves_[transition_.depth];
    if (!build(later, transition_.depth, ends_[forward ? 1 : 0], forward ? step_size : -step_size))
      break;
    ++transition_.depth;
    // The new half is favoured beyond its share, which moves the chain further.
    onward = join(whole_, later, later.log_weight - whole_.log_weight);
    whole_.log_weight = log_add(whole_.log_weight, later.log_weight);
  }
  std::swap(point, whole_.draw);
  transition_.log_density = point.log_density;
  transition_.energy = whole_.draw_energy;
  transition_.acceptance /= transition_.steps;
  return transition_;
}

}  // namespace bk::detail
