// The maps from free coordinates to constrained values. Each Jacobian is triangular, so its log
// determinant is a sum.

#include <cmath>

#include "bk/ops/creation.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/shape.hpp"
#include "bk/posterior.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/stats/special.hpp"

namespace bk::stats {
namespace {

using Mapped = Constrained<Tensor>;

/// `cumulative_sum` along the last axis. That is a launch of its own, and this fuses if it is
/// short.
Tensor running_sum(In x) {
  constexpr std::int64_t max_fused = 8;
  const std::int64_t size = x.shape(-1);
  if (size > max_fused) return cumulative_sum(x);
  return sum(where(tril(ones({size, size}, bool_, x.device())), expand_dims(x, -2), 0), -1);
}

/// For each element, the sum of those after it along the last axis. The last has none.
Tensor sums_after(In x) { return flip(running_sum(flip(slice_axis(x, -1, {1}), -1)), -1); }

Tensor with_last_zero(In x) {
  std::vector<Padding> widths(x.ndim());
  widths.back().after = 1;
  return pad(x, widths);
}

Tensor all_but_last(In x) { return slice_axis(x, -1, {0, -1}); }

void check_vectors(std::string_view domain, const Shape& shape) {
  detail::element_count(shape);
  if (shape.empty() || shape.back() == 0)
    detail::fail<ValueError>("{}: the shape must have a last axis that is not empty: {}", domain,
                             to_string(shape));
}

/// A bound in the dtype of `x`. It is absent if it is `open`, an infinity, everywhere.
Tensor bound_beside(In x, In bound, double open) {
  if (!bound.has_value()) return {};
  detail::require_real("bounded", bound);
  detail::require_broadcast("bounded", bound, x.shape());
  if (is_never(bound != open)) return {};
  if (holds_anywhere(!isfinite(bound)) == true)
    detail::fail<ValueError>("bounded: a bound must be finite, or else infinite for every element");
  return astype(bound, x.dtype()).to(x.device());
}

std::pair<Tensor, Tensor> bounds_beside(In x, In low, In high) {
  const Tensor from = bound_beside(x, low, -HUGE_VAL), to = bound_beside(x, high, HUGE_VAL);
  if (from.has_value() && to.has_value() && holds_anywhere(from >= to) == true)
    detail::fail<ValueError>("bounded: low must be below high");
  return {from, to};
}

Mapped between(In free, In low, In high) {
  if (!low.has_value() && !high.has_value()) return {free, 0.0};
  if (!high.has_value()) return {low + exp(free), sum(free)};
  if (!low.has_value()) return {high - exp(free), sum(free)};
  // Measured from the nearer bound, a value keeps its distance from a bound of 0.
  const Tensor upper = free > 0, left = where(upper, -free, free), width = high - low;
  const Tensor gap = width * sigmoid(left);
  return {where(upper, high - gap, low + gap), sum(log(width) + left - 2 * softplus(left))};
}

Tensor from_between(In value, In low, In high) {
  if (!low.has_value()) return high.has_value() ? log(high - value) : value;
  return high.has_value() ? log(value - low) - log(high - value) : log(value - low);
}

Tensor is_first(In x) { return arange(x.shape(-1), int64, x.device()) == 0; }

/// The first element, and then each one's step from the last.
Tensor steps_of(In value) { return concat({slice_axis(value, -1, {0, 1}), diff(value)}, -1); }

/// The log odds of each break of a stick at which all its `size` pieces are equal.
Tensor even_breaks(std::int64_t size, In like) {
  return -log(arange(size - 1, 0, -1, like.dtype(), like.device()));
}

/// Where a factor's free coordinates lie, row by row below its diagonal.
struct Triangle {
  explicit Triangle(std::int64_t size)
      : coordinates(detail::element_count({size, size}), size * (size - 1) / 2) {
    for (std::int64_t row = 1; row < size; ++row) {
      for (std::int64_t column = 0; column < row; ++column) {
        coordinates[row * size + column] = std::ssize(places);
        places.push_back(row * (size - 1) + column);
        powers.push_back(static_cast<double>(row - column + 1));
      }
    }
  }

  /// For each element of the factor, its coordinate, or one past the last.
  std::vector<std::int64_t> coordinates;
  /// For each coordinate, its place in the factor without its last column,
  std::vector<std::int64_t> places;
  /// and the power of its sech in the Jacobian: 2 for its tanh, and 1 for each later one in its
  /// row.
  std::vector<double> powers;
};

}  // namespace

Domain real(const Shape& shape) { return bounded({}, {}, shape); }

Domain positive(const Shape& shape) {
  detail::element_count(shape);
  return {shape, shape,
          [](In free, const Values&) {
            return Mapped{exp(free), sum(free)};
          },
          [](In value, const Values&) { return log(value); }};
}

Domain bounded(const Bound& low, const Bound& high, const Shape& shape) {
  detail::element_count(shape);
  return {shape, shape,
          [=](In free, const Values& earlier) {
            const auto [from, to] = bounds_beside(free, low(earlier), high(earlier));
            return between(free, from, to);
          },
          [=](In value, const Values& earlier) {
            const auto [from, to] = bounds_beside(value, low(earlier), high(earlier));
            return from_between(value, from, to);
          }};
}

Domain ordered(const Shape& shape) {
  check_vectors("ordered", shape);
  return {shape, shape,
          [](In free, const Values&) {
            const Tensor first = is_first(free), log_steps = where(first, 0, free);
            return Mapped{running_sum(where(first, free, exp(log_steps))), sum(log_steps)};
          },
          [](In value, const Values&) {
            return concat({slice_axis(value, -1, {0, 1}), log(diff(value))}, -1);
          }};
}

Domain positive_ordered(const Shape& shape) {
  check_vectors("positive_ordered", shape);
  return {shape, shape,
          [](In free, const Values&) {
            return Mapped{running_sum(exp(free)), sum(free)};
          },
          [](In value, const Values&) { return log(steps_of(value)); }};
}

// Each piece is broken off what is left of a stick, in which a Dirichlet variable has independent
// coordinates. The Jacobian's determinant is the product of the pieces.
Domain simplex(const Shape& shape) {
  check_vectors("simplex", shape);
  const std::int64_t size = shape.back();
  Shape free_shape = shape;
  free_shape[shape.size() - 1] = size - 1;
  return {shape, free_shape,
          [size](In free, const Values&) {
            const Tensor log_odds = free + even_breaks(size, free);
            const Tensor log_left = -running_sum(with_last_zero(softplus(log_odds)));
            const Tensor log_pieces = with_last_zero(log_odds) + log_left;
            return Mapped{exp(log_pieces), sum(log_pieces)};
          },
          [size](In value, const Values&) {
            return log(all_but_last(value)) - log(sums_after(value)) - even_breaks(size, value);
          }};
}

// The tanh of a coordinate is a partial correlation: the share that its element takes of the length
// that is left in its row. Its sech is the share that stays.
Domain correlation_factor(std::int64_t size, const Shape& batch) {
  if (size < 1)
    detail::fail<ValueError>("correlation_factor: the size must be positive, not {}", size);
  Shape shape = batch, free_shape = batch;
  shape.push_back(size);
  shape.push_back(size);
  detail::element_count(shape);
  free_shape.push_back(size * (size - 1) / 2);
  const auto constrain = [size](In free, const Values&) {
    const Triangle triangle(size);
    Device& device = free.device();
    const Tensor coordinates = asarray(triangle.coordinates, {size, size}, device);
    const Tensor log_sech = std::numbers::ln2 - logaddexp(free, -free);
    const Tensor log_shares = take(with_last_zero(log_sech), coordinates, -1);
    const Tensor shares = take(with_last_zero(tanh(free)), coordinates, -1);
    return Mapped{
        (shares + eye(size, free.dtype(), device)) * exp(running_sum(log_shares) - log_shares),
        sum(log_sech * astype(asarray(triangle.powers, device), free.dtype()))};
  };
  const auto unconstrain = [size, batch](In value, const Values&) {
    Shape flat = batch;
    flat.push_back(size * (size - 1));
    const Tensor places = asarray(Triangle(size).places, value.device());
    const auto below_diagonal = [&](In x) { return take(reshape(x, flat), places, -1); };
    return asinh(below_diagonal(all_but_last(value)) /
                 sqrt(below_diagonal(sums_after(square(value)))));
  };
  return {shape, free_shape, constrain, unconstrain};
}

}  // namespace bk::stats
