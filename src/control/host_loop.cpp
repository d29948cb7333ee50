#include "src/control/host_loop.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "bk/plugin/routine.hpp"

namespace bk::detail {
namespace {

/// Collects the rows of one output. They are stacked in chunks, since each loose row of a few
/// elements takes hundreds of bytes.
class RowStack {
 public:
  explicit RowStack(bool reverse) : reverse_(reverse) {}

  void add(const Tensor& row) {
    constexpr std::size_t chunk_rows = 1024;
    rows_.push_back(row);
    if (rows_.size() == chunk_rows) stack_rows();
  }

  Tensor finish() && {
    if (!rows_.empty()) stack_rows();
    if (reverse_) std::ranges::reverse(chunks_);
    return chunks_.size() == 1 ? chunks_[0] : concat(chunks_);
  }

 private:
  void stack_rows() {
    if (reverse_) std::ranges::reverse(rows_);
    chunks_.push_back(stack(std::exchange(rows_, {})));
  }

  bool reverse_;
  Tensors rows_;
  Tensors chunks_;
};

}  // namespace

Tensors run_steps(const Steps& steps, Tensors state, Inputs inputs, const FlatFunction& body) {
  const std::size_t state_count = state.size();
  std::vector<RowStack> outputs;
  Device* device = inputs.empty() ? nullptr : data_of(inputs[0]).device;
  for (std::int64_t step = 0; step < steps.length; ++step) {
    if (steps.ending == Steps::Ending::test && !state[0].item<bool>()) break;
    plugin::poll_interrupt();
    for (const Tensor& x : inputs)
      state.push_back(x[steps.reverse ? steps.length - 1 - step : step]);
    state = body(state);
    outputs.resize(state.size() - state_count, RowStack(steps.reverse));
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].add(state[state_count + i]);
    for (const Tensor& x : state) device = device != nullptr ? device : data_of(x).device;
    state.resize(state_count);
  }
  // Rows that are host scalars are stacked on the default device, and belong with the rest.
  for (RowStack& rows : outputs) {
    const Tensor stacked = std::move(rows).finish();
    state.push_back(device != nullptr ? stacked.to(*device) : stacked);
  }
  return state;
}

Tensors run_on_host(const Loop& loop, Inputs operands) {
  Steps steps = loop.steps;
  if (steps.ending == Steps::Ending::count) steps.length = operands[0].item<std::int64_t>();
  const Inputs invariants = operands.first(loop.invariant_count);
  Tensors results = run_steps(steps, sublist(operands, loop.invariant_count, loop.state_count),
                              operands.subspan(loop.first_input()), [&](const Tensors& given) {
                                return loop.body(joined(invariants, given));
                              });

  Device& device = device_of(loop.body, operands);
  results.resize(loop.body.outputs().size());
  for (std::size_t i = loop.state_count; i < results.size(); ++i) {
    const Tensor& row = loop.body.example(loop.body.outputs()[i]);
    const std::int64_t taken = results[i].has_value() ? results[i].shape(0) : 0;
    if (taken > 0) results[i] = results[i].to(device);
    if (taken == loop.steps.length) continue;
    const Tensor rest =
        broadcast_to(zeros({}, row.dtype(), device), stacked_shape(row, loop.steps.length - taken));
    results[i] = taken > 0 ? concat({results[i], rest}) : rest;
  }
  return results;
}

}  // namespace bk::detail
