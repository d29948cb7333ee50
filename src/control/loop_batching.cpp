// A loop under vmap is one loop whose body serves the whole batch.

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "src/control/function_transforms.hpp"
#include "src/control/loop.hpp"

namespace bk::detail {
namespace {

/// For members that take different numbers of steps. The loop goes on while any of them does, and
/// the others keep their state. All of the state is batched.
Tensors with_uneven_steps(const Loop& loop, LoopRequest request, const Tensors& invariants,
                          const Marks& varies, const FlatFunction& batched_body) {
  const auto step = [&](const Tensor& going_on, const Tensors& given) {
    const Selection selection(going_on);
    Tensors results = batched_body(selection.substituted(joined(invariants, given), varies));
    for (std::size_t part = 0; part < loop.state_count; ++part)
      results[part] = selection.merged(results[part], given[part]);
    return results;
  };
  if (loop.steps.ending == Steps::Ending::test) {
    request.state.insert(request.state.begin(), any(request.state[0]));
    return sublist(stage_loop(request,
                              [&](const Tensors& given) {
                                const Tensors results = step(given[1], sublist(given, 1));
                                return joined(Tensors{any(results[0])}, results);
                              }),
                   1);
  }
  const Tensor counts = request.count;
  request.count = counts.size() == 0 ? Tensor(0) : max(counts);
  request.inputs.push_back(arange(loop.steps.length, int64, counts.device()));
  return stage_loop(request, [&](const Tensors& given) {
    return step(given.back() < counts, sublist(given, 0, given.size() - 1));
  });
}

}  // namespace

Tensors loop_batched(const Loop& loop, const Batch& batch) {
  const Dependence varies(loop, batch.varies);
  Device& device = device_of(loop.body, batch.operands);
  const Tensors invariants = sublist(batch.operands, 0, loop.invariant_count);
  LoopRequest request = same_steps(loop, batch.operands, {}, {});
  for (auto i = static_cast<int>(loop.invariant_count); i < std::ssize(batch.operands); ++i) {
    if (i < static_cast<int>(loop.first_input())) {
      request.state.push_back(varies.inputs[i] ? batch.full(i).to(device) : batch[i]);
    } else {
      request.inputs.push_back(varies.inputs[i] ? moveaxis(batch[i], 0, 1) : batch[i]);
    }
  }
  const auto batched_body = [&](const Tensors& arguments) {
    return call_batched(loop.body, arguments, varies.inputs, varies.results, batch.size, device);
  };
  Tensors results = varies.steps
                        ? with_uneven_steps(loop, request, invariants, varies.inputs, batched_body)
                        : stage_loop(request, [&](const Tensors& given) {
                            return batched_body(joined(invariants, given));
                          });
  for (std::size_t i = loop.state_count; i < results.size(); ++i) {
    if (varies.results[i]) results[i] = moveaxis(results[i], 1, 0);
  }
  return results;
}

}  // namespace bk::detail
