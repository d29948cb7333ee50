#pragma once

#include <optional>

#include "src/core/stager.hpp"

namespace bk::detail {

/// A function and its VJP, in one recording. The function's own values get the same numbers
/// whichever results have gradients, so the values to save can be chosen before that is known.
struct StagedVjp {
  struct Request {
    Marks active;  ///< The inputs that need a gradient,
    Marks totals;  ///< those whose gradient is added to a running total,
    Marks given;   ///< and the results that have one.
    /// In a loop, this many inputs from `first_state` on are the first results of the step before.
    std::size_t first_state = 0;
    std::size_t state_count = 0;
  };

  StagedVjp(const StagedFunction& function, Request request);

  /// The function, giving `saved` after its own results.
  StagedFunction forward(const std::vector<int>& saved) const;
  /// The VJP, from its captures, the values `known`, the totals and then the results' gradients.
  StagedFunction backward(const std::vector<int>& known) const;

  /// Its outputs are the gradients of the inputs that `input_gradients` marks.
  std::optional<Closure> closure;
  std::vector<int> inputs;
  std::vector<int> outputs;
  int forward_values = 0;
  /// An input that gets no gradient has no total either.
  Marks input_gradients;

 private:
  std::vector<int> gradient_inputs_;
};

/// Of the marked values, those that can have a derivative.
Marks differentiable(const StagedFunction& function, const std::vector<int>& values, Marks marks);

}  // namespace bk::detail
