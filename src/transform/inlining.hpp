#pragma once

#include <vector>

#include "src/transform/control_flow.hpp"
#include "src/transform/in_place.hpp"

/// The first stage of fusion. Elementwise steps, gathers among them, are folded into the steps that
/// read them, through any views between. Steps that nothing needs are dropped.
namespace bk::detail {

/// A node's formula, evaluated over the domain of a root.
struct Term {
  struct Input {
    int term = -1;  ///< The later term that gives this operand, if it is not read from its source.
    Layout layout;
  };

  /// The term for a node over its own domain, with nothing folded into it.
  static Term alone(const StepNode& node);

  const StepNode* node;
  std::array<Input, Step::max_operands> inputs;
  bool repeated = false;  ///< Whether other terms compute the same node.
};

/// A read of a slot, over the domain of a root.
struct Read {
  int slot;
  Layout layout;
  bool in_memory;  ///< Whether it needs the slot as a buffer, as a gather or a call does.
};

/// A fusion root: a step that keeps a sink of its own, with all that was folded into it. A call is
/// a root too, into which nothing is folded.
struct Root {
  // `node` and `step` are only for a root that is not a call.
  const StepNode& node() const { return *terms[0].node; }
  const Step& step() const { return node().step; }
  /// Gives the root a copy of its step that it may change.
  Step& own_step();

  /// For a call, the shape of its first result.
  const Shape& domain() const { return call ? call->result_types[0].shape : step().domain; }
  /// The slots that it writes.
  std::span<const int> targets() const {
    return call ? std::span(call->targets) : std::span(&node().target, 1);
  }

  const CallNode* call = nullptr;
  /// The root's own step first. Each term comes before those that it reads.
  std::vector<Term> terms = {};
  std::vector<Read> reads = {};
  LiveParts live = {};   ///< Of a call.
  int copied_slot = -1;  ///< If all that it does is copy a slot for an update, that slot.
  int position = 0;      ///< That of its node, in the order in which they run.
  bool is_box = false;   ///< Whether it writes only a box of its step's domain.
  /// Those of its terms' nodes that are not the graph's.
  std::vector<std::shared_ptr<const StepNode>> own_nodes = {};
};

/// Whether an operand's address depends on the step's index.
bool is_indexed(const Operand& operand);

/// The roots, in the order of their nodes. `exported` marks the slots that results refer to.
std::vector<Root> inline_steps(const Graph& graph, const std::vector<bool>& exported,
                               const InPlaceUpdates& updates);

}  // namespace bk::detail
