#pragma once

#include "bk/grad.hpp"
#include "src/transform/control_flow.hpp"

/// Loops outside `compile`, whose ops run one at a time.
namespace bk::detail {

/// Calls `body` for each of `steps`, as for a LoopRequest. The outputs have a row for each step
/// that was taken, and there are none if no step was.
Tensors run_steps(const Steps& steps, Tensors state, Inputs inputs, const FlatFunction& body);

Tensors run_on_host(const Loop& loop, Inputs operands);

}  // namespace bk::detail
