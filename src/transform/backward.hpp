#pragma once

#include <functional>
#include <map>
#include <vector>

#include "ops/rules.hpp"

/// The backward pass of reverse-mode differentiation.
namespace bk::detail {

/// One pass from the results of a tape to its arguments. If `consuming`, it frees each VJP rule and
/// the values that it holds after use. Otherwise the tape can run again.
class BackwardPass {
 public:
  explicit BackwardPass(bool consuming) : consuming_(consuming) {}

  void add(const TapeNode::Edge& edge, const Tensor& gradient);
  /// The gradient of each output of `arguments`, the first node, or an absent one for zero.
  std::vector<Tensor> run(const TapeNode& arguments);

 private:
  /// The gradients that have reached one value.
  struct Sum {
    Tensor total() &&;

    Tensor whole;
    std::optional<TensorType> type;
    /// The gradients of slices of the value, by axis, start and stop.
    std::map<std::array<std::int64_t, 3>, Tensor> slices;
    /// Gradients that are added last, onto the sum of the others.
    std::vector<std::pair<AccumulateRule, Tensor>> sparse;
  };

  struct Waiting {
    std::shared_ptr<TapeNode> node;
    std::vector<Sum> sums;
  };

  Sum& sum_for(const TapeNode::Edge& edge);

  bool consuming_;
  /// By `TapeNode::order`, the last first.
  std::map<std::uint64_t, Waiting, std::greater<>> waiting_;
};

}  // namespace bk::detail
