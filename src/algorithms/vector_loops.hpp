#pragma once

#include <span>
#include <vector>

/// The loops that the sampler runs at each step. Spans of one call have equal lengths, except that
/// a `matrix` holds one row of that length after another.
namespace bk::detail {

using Vector = std::vector<double>;
using Values = std::span<const double>;

/// The sum of weights * x * y.
double weighted_dot(Values weights, Values x, Values y);
/// Adds factor * x to `y`.
void add_scaled(std::span<double> y, double factor, Values x);
/// Adds factor * weights * x to `y`.
void add_weighted(std::span<double> y, double factor, Values weights, Values x);

/// Sets each of `products` to the dot product of its row with `x`.
void dot_rows(std::span<double> products, Values matrix, Values x);
/// Adds each row, times its factor, to `y`.
void add_rows(std::span<double> y, Values matrix, Values factors);

/// The momenta at the ends of a run of steps, and the sum of all its momenta.
struct Momenta {
  Vector first;
  Vector last;
  Vector sum;
};

/// Adds the sum of `later` to that of `earlier`, and says whether the joined run still leads
/// onward. A momentum times `weights` is a velocity.
bool join_momenta(Momenta& earlier, const Momenta& later, Values weights);

}  // namespace bk::detail
