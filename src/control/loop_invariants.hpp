#pragma once

#include "src/transform/control_flow.hpp"

/// Rewrites that take out of a loop what is the same on every step.
namespace bk::detail {

struct LoopCall {
  Loop loop;
  Tensors operands;
};

/// Marks the parts of the state that the body does not give back as it gets them.
Marks changing_state(const Loop& loop);
/// The loop with only the marked parts as its state. The others become invariants.
LoopCall keep_state(const LoopCall& call, const Marks& kept);

/// Computes what depends on the invariants alone, now, and makes the results invariants in turn.
/// An op that may fail stays in a loop that may take no steps.
LoopCall hoist_invariants(const LoopCall& call);

}  // namespace bk::detail
