#include "src/transform/recomputing.hpp"

#include <algorithm>
#include <climits>

#include "src/core/lowering.hpp"
#include "src/transform/inlining.hpp"

namespace bk::detail {
namespace {

/// Work that costs no more than this, and reads one array, is done again rather than stored.
constexpr int cheap_cost = 3;
constexpr int max_cheap_scalar_terms = 8;
/// Work that costs this much is stored rather than done again for each point that it is broadcast
/// to.
constexpr int expensive_cost = 8;

/// The operations, loads among them, that take as long as storing an element and reading it back.
/// That depends on whether the value stays in a core's own cache.
int round_trip_cost(std::int64_t bytes) {
  return bytes >= std::int64_t{1} << 20 ? 48 : bytes >= std::int64_t{1} << 17 ? 12 : 0;
}

/// A value is an expansion if it has this many times the elements of each array that it is computed
/// from, as a function of all pairs of points has.
constexpr std::int64_t min_expansion = 16;

/// The operations that are worth doing again so that an expansion is not stored. A vast one would
/// take more memory than the whole job needs, so any number is.
int worth_of_not_storing(std::int64_t bytes) {
  return bytes >= std::int64_t{1} << 27 ? INT_MAX : bytes >= std::int64_t{1} << 24 ? 200 : 0;
}

}  // namespace

int formula_cost(const StepNode& node) {
  const Step& step = node.step;
  KernelBuilder builder(0, 0);
  std::vector<Number> operands;
  int cost = 0;
  for (const Operand& operand : step.operands()) {
    // A literal may make the formula much cheaper, as in a constant power.
    const bool literal = !operand.is_position() && node.sources[operands.size()] < 0;
    operands.push_back(
        literal ? emit_literal(builder, data_of(operand.tensor))
                : emit_argument(builder, operand.is_position() ? int64 : operand.tensor.dtype(),
                                2 * static_cast<int>(operands.size())));
    if (is_indexed(operand)) cost += cheap_cost;
  }
  emit_formula(step, operands);
  for (const plugin::Value& value : builder.kernel().values) cost += plugin::op_info(value.op).cost;
  return cost;
}

bool is_elementwise(const Graph& graph, const StepNode& node) {
  return node.step.sink == SinkKind::store && !graph.slots()[node.target].assembled;
}

RecomputeModel::RecomputeModel(const Graph& graph)
    : graph_(graph), reader_counts_(graph.slots().size()), subtrees_(graph.slots().size()) {
  for (const Node& node : graph.nodes()) {
    std::visit(
        [&](const auto& reader) {
          for (const int slot : std::set(reader.sources.begin(), reader.sources.end())) {
            if (slot >= 0) ++reader_counts_[slot];
          }
        },
        node);
  }
  for (const Node& node : graph.nodes()) {
    const auto* step = std::get_if<StepNode>(&node);
    if (step != nullptr && is_elementwise(graph, *step))
      subtrees_[step->target] = subtree_of(*step);
  }
}

RecomputeModel::Subtree RecomputeModel::subtree_of(const StepNode& node) const {
  constexpr int limit = 1000;
  constexpr std::size_t max_arguments = 2;
  Subtree subtree{formula_cost(node), 1, 0};
  for (int i = 0; i < node.step.operand_count; ++i) {
    const int slot = node.sources[i];
    if (slot < 0 || std::count(node.sources.begin(), node.sources.begin() + i, slot) != 0) continue;
    const Operand& operand = node.step.operand_list[i];
    const Subtree below = is_indexed(operand) ? Subtree{} : subtrees_[slot];
    const bool full_size = varying_axes(node.step.domain, operand.layout.strides) ==
                           varying_axes(node.step.domain, contiguous_strides(node.step.domain));
    subtree.terms = std::min(subtree.terms + below.terms, limit);
    subtree.largest_source = std::max(
        subtree.largest_source, below.terms > 0 ? below.largest_source : graph_.slots()[slot].size);
    subtree.cost = std::min(subtree.cost + (graph_.slots()[slot].size > 1 ? below.cost : 0), limit);
    if (full_size && below.terms > 0)
      subtree.shared = subtree.shared || below.shared || reader_counts_[slot] > 1;
    if (full_size && below.terms > 0) {
      subtree.arguments.insert(below.arguments.begin(), below.arguments.end());
    } else if (full_size) {
      subtree.arguments.insert(slot);
    }
    subtree.reads_results =
        subtree.reads_results || below.reads_results || subtree.arguments.size() > max_arguments ||
        (full_size && below.terms == 0 && graph_.slots()[slot].kind == Slot::Kind::computed);
    if (subtree.reads_results) subtree.arguments.clear();
    if (!full_size) continue;
    subtree.arrays = std::min(subtree.arrays + (below.terms > 0 ? below.arrays : 1), limit);
    subtree.reads_pieces =
        subtree.reads_pieces || below.reads_pieces || graph_.slots()[slot].assembled;
  }
  return subtree;
}

bool RecomputeModel::should_fold(int slot, const Reads& reads) const {
  const Subtree& subtree = subtrees_[slot];
  const std::int64_t size = graph_.slots()[slot].size;
  if (size == 1) return reads.copies == 1 || subtree.terms <= max_cheap_scalar_terms;
  if (reads.broadcast && subtree.cost >= expensive_cost) return false;
  if (reads.copies == 1 || (subtree.cost <= cheap_cost && subtree.arrays <= 1)) return true;
  const std::int64_t bytes = size * static_cast<std::int64_t>(itemsize(graph_.slots()[slot].dtype));
  if (subtree.largest_source <= size / min_expansion &&
      (reads.copies - 1) * subtree.cost < worth_of_not_storing(bytes))
    return true;
  const int round_trip = round_trip_cost(bytes);
  // Separate passes each read the operands. That is no more traffic than a stored value makes only
  // if they are few, and they must be ones that stay in memory anyway.
  if (!reads.one_pass) {
    const int sources = static_cast<int>(subtree.arguments.size());
    return !subtree.reads_results && (reads.copies - 1) * (sources - 1) <= 1 &&
           2 * (reads.copies - 1) * subtree.cost <= round_trip;
  }
  // The copies of a stencil read their operands again from the cache.
  const double repeats = reads.points / static_cast<double>(size) - 1;
  return repeats * (subtree.cost + subtree.arrays) <= round_trip;
}

bool RecomputeModel::has_operands_to_itself(const StepNode& node) const {
  return !subtree_of(node).shared;
}

bool RecomputeModel::reads_pieces(const StepNode& node) const {
  return subtree_of(node).reads_pieces;
}

}  // namespace bk::detail
