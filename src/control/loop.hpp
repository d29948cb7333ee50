#pragma once

#include "ops/multi_result_rules.hpp"
#include "src/control/state_types.hpp"
#include "src/transform/control_flow.hpp"

/// The one op under `scan`, `fori_loop` and `while_loop`. Each of its rules is another such loop.
namespace bk::detail {

/// A loop whose body is still a callable. That takes the state and a row of each input, and gives
/// the next state and a row of each output. What it captures becomes the invariants.
struct LoopRequest {
  Steps steps;
  Tensors state;
  Tensors inputs = {};
  Tensor count = {};  ///< For `Steps::Ending::count`.
  /// Whether a gradient keeps the state only between blocks of steps, and runs each block again.
  bool checkpoint = false;
  Mismatch mismatch = internal_mismatch();
};

/// Stages the body, and applies the loop. It gives the last state and then the outputs.
Tensors stage_loop(LoopRequest request, const FlatFunction& body);

/// The loop as an op, under whatever transforms its operands belong to.
Tensors apply_loop(const Loop& loop, Inputs operands);

/// Marks the body's inputs and the results that depend on the marked operands.
struct Dependence {
  Dependence(const Loop& loop, const Marks& operands);

  Marks inputs;
  Marks results;
  bool steps = false;  ///< Whether the number of steps does.
};

/// A request for a loop over the same steps as `loop`, which has these operands.
LoopRequest same_steps(const Loop& loop, Inputs operands, Tensors state, Tensors inputs);

Tensors loop_batched(const Loop& loop, const Batch& batch);
Linearized linearize_loop(const Loop& loop, Inputs operands, const Marks& wanted);
Tensors loop_tangents(const Loop& loop, Inputs operands, const Tensors& tangents);

}  // namespace bk::detail
