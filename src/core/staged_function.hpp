#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "src/core/tensor_data.hpp"

/// A function recorded as a list of ops, like JAX's jaxpr. A Graph holds Steps, which can only be
/// run. These ops can be applied again to any tensors, under any transforms, and so a loop's body
/// is called once however it is later differentiated or batched.
namespace bk::detail {

using Tensors = std::vector<Tensor>;
using Inputs = std::span<const Tensor>;
/// A flag for each item of some list.
using Marks = std::vector<bool>;

struct StagedValue {
  /// A constant itself, which may be absent. Otherwise a tensor of the value's type, with no
  /// contents.
  Tensor example;
  bool constant = false;
  int op = -1;  ///< The one that computes it, or -1 for a constant or an input.
};

struct StagedOp {
  std::function<Tensors(Inputs)> apply;
  std::vector<int> operands;
  std::vector<int> results;
  bool costly = false;    ///< Whether it makes a Call, such as a matrix product or a loop.
  bool may_fail = false;  ///< Whether it takes an index, or is a loop that might not end.
  bool updates = false;   ///< Whether its result is its first operand with some elements changed.
};

/// Values in static single assignment form, and the ops that compute them, in program order.
struct StagedOps {
  std::vector<StagedValue> values;
  std::vector<StagedOp> ops;
  Device* device = nullptr;  ///< Null if all the work is on host scalars.
};

/// The part of a recording that computes some values from others. An input may be a value that an
/// op computes, and that op is then left out. Copies are cheap.
class StagedFunction {
 public:
  StagedFunction(std::shared_ptr<const StagedOps> recording, std::vector<int> inputs,
                 std::vector<int> outputs);

  /// An input that no output needs may be absent.
  Tensors operator()(Inputs arguments) const;

  /// Another part of the same recording.
  StagedFunction part(std::vector<int> inputs, std::vector<int> outputs) const {
    return {plan_->recording, std::move(inputs), std::move(outputs)};
  }
  /// The same with only the marked outputs.
  StagedFunction giving(const Marks& outputs) const;

  const StagedOps& recording() const { return *plan_->recording; }
  const std::vector<int>& inputs() const { return plan_->inputs; }
  const std::vector<int>& outputs() const { return plan_->outputs; }
  /// The ops that it applies, in order.
  const std::vector<int>& ops() const { return plan_->ops; }
  const Tensor& example(int value) const { return recording().values[value].example; }

  /// Marks the inputs that some output needs.
  Marks used_inputs() const;
  /// Marks the values of the recording that depend on the marked inputs,
  Marks dependent_values(const Marks& inputs) const;
  /// or the outputs that do.
  Marks dependent_outputs(const Marks& inputs) const;

 private:
  struct Plan {
    std::shared_ptr<const StagedOps> recording;
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::vector<int> ops = {};
    /// For each value, the last op that reads it: -1 for none, and past the last for an output.
    std::vector<int> last_use = {};
  };

  std::shared_ptr<const Plan> plan_;
};

/// The items whose marks are `wanted`.
template <class List>
auto marked(const List& items, const Marks& marks, bool wanted = true) {
  std::vector<typename List::value_type> chosen;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (marks[i] == wanted) chosen.push_back(items[i]);
  }
  return chosen;
}

/// Marks the tensors that are not absent.
Marks present(Inputs tensors);

/// Undoes `marked`, with an absent tensor in each unmarked place.
Tensors spread(Inputs chosen, const Marks& marks);

/// Lists of one type, end to end.
template <class First, class... Lists>
auto joined(const First& first, const Lists&... lists) {
  std::vector<typename First::value_type> all(first.begin(), first.end());
  (all.insert(all.end(), lists.begin(), lists.end()), ...);
  return all;
}

/// The `count` items from `first` on, or by default all from there.
template <class List>
auto sublist(const List& items, std::size_t first, std::size_t count = SIZE_MAX) {
  const auto start = items.begin() + static_cast<std::ptrdiff_t>(first);
  return std::vector<typename List::value_type>(
      start, start + static_cast<std::ptrdiff_t>(std::min(count, items.size() - first)));
}

}  // namespace bk::detail
