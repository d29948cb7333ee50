#pragma once

#include <set>
#include <vector>

#include "src/core/graph.hpp"

namespace bk::detail {

/// The arithmetic of one point of a node's own step, as a rough count of additions.
int formula_cost(const StepNode& node);

/// Whether a node stores a whole slot, point by point, and so can be folded into its readers.
bool is_elementwise(const Graph& graph, const StepNode& node);

/// The cost model of inlining: whether a value is better computed wherever it is read, or stored.
class RecomputeModel {
 public:
  explicit RecomputeModel(const Graph& graph);

  /// How the readers of a value would compute it, if it were folded into them.
  struct Reads {
    int copies = 0;
    double points = 0;       ///< That all the copies compute.
    bool broadcast = false;  ///< Whether a reader needs each element at several of its points.
    bool one_pass = true;    ///< Whether the readers are one root, or boxes of one.
  };

  bool should_fold(int slot, const Reads& reads) const;
  /// Whether nothing else reads the elementwise values that `node` is computed from.
  bool has_operands_to_itself(const StepNode& node) const;
  /// Whether they are computed from all of a value that is written in pieces, such as a `roll`.
  bool reads_pieces(const StepNode& node) const;

 private:
  /// Totals over a node and the elementwise nodes that feed it, saturating at a limit.
  struct Subtree {
    int cost = 0;  ///< Of the arithmetic.
    int terms = 0;
    int arrays = 0;             ///< Those read at full size.
    bool shared = false;        ///< Whether one of those nodes has several readers.
    bool reads_pieces = false;  ///< Whether one of those arrays is written in pieces.
    /// The distinct arguments and constants among those arrays, unless `reads_results`.
    std::set<int> arguments = {};
    bool reads_results = false;       ///< Whether they include a computed one, or too many to list.
    std::int64_t largest_source = 0;  ///< The elements of the largest array that is read.
  };

  Subtree subtree_of(const StepNode& node) const;

  const Graph& graph_;
  std::vector<int> reader_counts_;
  std::vector<Subtree> subtrees_;  ///< For each slot.
};

}  // namespace bk::detail
