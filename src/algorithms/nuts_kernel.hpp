#pragma once

#include <array>
#include <functional>
#include <random>
#include <vector>

#include "bk/mcmc.hpp"

namespace bk::detail {

using Vector = std::vector<double>;

/// A position with its log density and gradient.
struct Point {
  bool is_finite() const;

  Vector position;
  Vector gradient;
  double log_density = 0;
};

/// The transitions of one chain of the no-U-turn sampler (Hoffman and Gelman 2014), with
/// Betancourt's (2017) multinomial draws and criterion.
class NutsKernel {
 public:
  /// Fills in a point from its position.
  using Evaluate = std::function<void(Point&)>;

  NutsKernel(Evaluate evaluate, std::size_t size, int max_depth, std::mt19937_64& random);

  mcmc::Transition advance(Point& point);
  /// Doubles or halves `step_size` until one step from `point` is accepted about 4 times in 5.
  void find_step_size(const Point& point);

  double step_size = 1;
  Vector inverse_masses;  ///< Estimates of the density's variances.

 private:
  struct State {
    Point point;
    Vector momentum;
  };

  /// A run of steps, in the order in which they were taken.
  struct Tree {
    Point draw;
    double draw_energy = 0;
    double log_weight = 0;
    Vector first;  ///< The momenta at its ends, and the sum of all.
    Vector last;
    Vector sum;
  };

  void start(State& state, const Point& point);
  double energy(const State& state) const;
  void leapfrog(State& state, double step) const;
  /// Takes 2^depth steps from `end`. False if they diverge or turn back.
  bool build(Tree& tree, int depth, State& end, double step);
  /// Appends `later`, and takes its draw with the probability exp(`log_chance`). False if the whole
  /// turns back.
  bool join(Tree& tree, Tree& later, double log_chance);

  Evaluate evaluate_;
  std::mt19937_64& random_;
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  std::array<State, 2> ends_;
  Tree whole_;
  /// For each depth, room for the later half of a tree, so that steps allocate nothing.
  std::vector<Tree> halves_;
  double first_energy_ = 0;
  mcmc::Transition transition_;
};

}  // namespace bk::detail
