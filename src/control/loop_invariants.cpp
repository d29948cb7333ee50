#include "src/control/loop_invariants.hpp"

#include <algorithm>

namespace bk::detail {
namespace {

/// Whether an op is cheap and gives more elements than it takes, as a broadcast or `zeros` does.
/// Such an op fuses into its readers, where hoisting would store its result.
bool only_expands(const StagedFunction& body, const StagedOp& op) {
  const auto largest = [&](const std::vector<int>& values) {
    std::int64_t size = 0;
    for (const int value : values)
      size = std::max(size, body.example(value).has_value() ? body.example(value).size() : 0);
    return size;
  };
  return !op.costly && largest(op.results) > largest(op.operands);
}

}  // namespace

Marks changing_state(const Loop& loop) {
  Marks changes;
  for (std::size_t part = 0; part < loop.state_count; ++part) {
    changes.push_back(loop.body.outputs()[part] !=
                          loop.body.inputs()[loop.invariant_count + part] ||
                      (part == 0 && loop.steps.ending == Steps::Ending::test));
  }
  return changes;
}

LoopCall keep_state(const LoopCall& call, const Marks& kept) {
  const Loop& loop = call.loop;
  const auto reordered = [&](const auto& list) {
    const auto state = sublist(list, loop.invariant_count, loop.state_count);
    return joined(sublist(list, 0, loop.invariant_count), marked(state, kept, false),
                  marked(state, kept), sublist(list, loop.first_input()));
  };
  const std::vector<int> outputs = marked(sublist(loop.body.outputs(), 0, loop.state_count), kept);
  return {{loop.body.part(reordered(loop.body.inputs()),
                          joined(outputs, sublist(loop.body.outputs(), loop.state_count))),
           loop.steps, loop.first_input() - outputs.size(), outputs.size()},
          reordered(call.operands)};
}

LoopCall hoist_invariants(const LoopCall& call) {
  const Loop& loop = call.loop;
  const StagedFunction& body = loop.body;
  const std::vector<StagedOp>& ops = body.recording().ops;
  const std::vector<int> invariants = sublist(body.inputs(), 0, loop.invariant_count),
                         varying = sublist(body.inputs(), loop.invariant_count);
  Marks stays(body.recording().values.size());
  for (const int value : varying) stays[value] = true;
  const auto must_stay = [&](const StagedOp& op) {
    return (op.may_fail && loop.steps.ending != Steps::Ending::length) ||
           std::ranges::any_of(op.operands, [&](int value) { return stays[value]; });
  };
  for (const int op : body.ops()) {
    if (!must_stay(ops[op])) continue;
    for (const int value : ops[op].results) stays[value] = true;
  }

  // From the outputs back, each value that the body reads is either computed there or passed in.
  Marks is_read(stays.size());
  for (const int value : body.outputs()) is_read[value] = true;
  std::vector<int> passed;
  if (loop.steps.ending == Steps::Ending::count) passed.push_back(invariants[0]);
  const auto pass_if_read = [&](int value) {
    if (is_read[value] && std::ranges::count(passed, value) == 0) passed.push_back(value);
  };
  for (auto number = body.ops().rbegin(); number != body.ops().rend(); ++number) {
    const StagedOp& op = ops[*number];
    if (std::ranges::none_of(op.results, [&](int value) { return is_read[value]; })) continue;
    if (must_stay(op) || only_expands(body, op)) {
      for (const int value : op.operands) is_read[value] = true;
    } else {
      std::ranges::for_each(op.results, pass_if_read);
    }
  }
  std::ranges::for_each(invariants, pass_if_read);

  return {{body.part(joined(passed, varying), body.outputs()), loop.steps, passed.size(),
           loop.state_count},
          joined(body.part(invariants, passed)(sublist(call.operands, 0, loop.invariant_count)),
                 sublist(call.operands, loop.invariant_count))};
}

}  // namespace bk::detail
