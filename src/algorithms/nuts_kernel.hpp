#pragma once

#include <array>
#include <functional>
#include <random>
#include <vector>

#include "bk/mcmc.hpp"
#include "src/algorithms/mass_matrix.hpp"

namespace bk::detail {

/// A position with its log density and gradient.
struct Point {
  bool is_finite() const;

  Vector position;
  Vector gradient;
  double log_density = 0;
};

/// The transitions of one chain of the no-U-turn sampler (Hoffman and Gelman 2014), with
/// Betancourt's (2017) multinomial draws and criterion.
///
/// A momentum is followed by its components along the axes of the covariance. The kinetic energy
/// and the criterion are then weighted sums, as they are for a diagonal mass matrix.
class NutsKernel {
 public:
  /// Fills in a point from its position.
  using Evaluate = std::function<void(Point&)>;

  NutsKernel(Evaluate evaluate, std::size_t size, std::mt19937_64& random);

  mcmc::Transition advance(Point& point, int max_depth);
  /// Doubles or halves `step_size` until one step from `point` is accepted about 4 times in 5.
  void find_step_size(const Point& point);
  /// If it `is_trusted`, steps nearly conserve the energy of a Gaussian with that covariance.
  void set_covariance(const Covariance& covariance, bool is_trusted);
  double max_step_size() const;
  /// Among the steps of the last transition.
  double largest_energy_error() const { return largest_energy_error_; }

  double step_size = 1;

 private:
  struct State {
    Point point;
    Vector momentum;
    Vector pull;  ///< The gradient's components along the axes.
  };

  /// A run of steps, in the order in which they were taken.
  struct Tree : Momenta {
    Point draw;
    double draw_energy = 0;
    double log_weight = 0;
  };

  void start(State& state, const Point& point);
  double energy(const State& state) const;
  void kick(State& state, double time) const;
  void leapfrog(State& state, double step);
  /// Takes 2^depth steps from `end`. False if they diverge or turn back.
  bool build(Tree& tree, int depth, State& end, double step);
  /// Appends `later`, and takes its draw with the probability of its share of the weight, or more
  /// if it `is_favoured`. False if the whole turns back.
  bool join(Tree& tree, Tree& later, bool is_favoured);

  Evaluate evaluate_;
  std::mt19937_64& random_;

  std::size_t size_;
  double stiffness_ = 0;   ///< The curvature that steps are exact for, where the covariance has 1.
  Vector weights_;         ///< The variances, and then by how much each axis's exceeds 1.
  Vector inverse_scales_;  ///< Of the coordinates.
  Vector axes_;            ///< The directions, times the scales.
  Vector along_axes_;      ///< Room for a number for each.

  std::array<State, 2> ends_;
  Tree whole_;
  /// For each depth, room for the later half of a tree, so that steps allocate nothing.
  std::vector<Tree> halves_;
  double first_energy_ = 0;
  double largest_energy_error_ = 0;
  mcmc::Transition transition_;
};

}  // namespace bk::detail
