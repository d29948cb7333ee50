#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "bk/distributions.hpp"
#include "src/stats/special.hpp"
#include "src/stats/variates.hpp"

/// What a family of distributions is made of. The checks, dtypes and shapes are common to all.
namespace bk::stats {

/// What the elements of a parameter may be.
enum class Range : std::uint8_t {
  any,
  positive,
  /// Positive too, but the formula takes its logarithm, and so is NaN otherwise without a guard.
  scale,
  not_negative,
  probability,
  count,
};

struct Argument {
  std::string_view name;
  Tensor value;
  Range range = Range::any;
  int rank = 0;  ///< How many of its last axes belong to one distribution.
};

/// A rule on the parameters that no Range states.
struct Requirement {
  std::string_view text;
  Tensor broken;  ///< It broadcasts to the batch.
};

/// Which values are outside the support, and a value within it, at which the formula and its
/// gradient are finite, to take their place.
struct Outside {
  Tensor mask;
  Tensor stand_in;
};

/// The values of the arguments, in the dtype of the result.
using Given = std::span<const Tensor>;

struct Distribution::Definition {
  std::string_view name;
  std::vector<Argument> arguments;
  std::function<Tensor(In x, Given p)> log_density;
  /// It works in float64.
  std::function<Tensor(const Variates& source, Given p)> draw;
  /// Null if the support is everything.
  Outside (*outside)(In x, Given p) = nullptr;
  bool is_discrete = false;
  Shape event_shape = {};
  /// Called once the arguments are known to be real, and their batches to broadcast.
  Requirement (*requirement)(Given p) = nullptr;

  // The constructor of Distribution fills in the rest.
  Shape batch_shape = {};
  Device* device = nullptr;
  Tensor invalid = false;  ///< Which members of the batch have a traced parameter out of range.
};

/// The size of the last axis of a parameter that must have one, which must not be empty.
std::int64_t last_size(std::string_view family, std::string_view name, In parameter);

}  // namespace bk::stats
