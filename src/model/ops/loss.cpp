// Classification losses.

#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

/// `scores` is [N, classes, ...]. Operands 1 and 2 are the labels and the classes' weights.
Tensor negative_likelihood(const Call& call, const Tensor& scores) {
  const Tensor ignored = call.has("ignore_index") ? call[1] == call.integer("ignore_index")
                                                  : zeros(call[1].shape(), bool_, call.device);
  const Tensor labels = where(ignored, 0, call[1]);
  const Tensor weights = where(
      ignored, 0, call.has(2) ? take(call[2], labels) : ones({}, scores.dtype(), call.device));
  const Tensor losses =
      where(ignored, 0, -squeeze(take_along_axis(scores, expand_dims(labels, 1), 1), 1) * weights);
  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  return reduction == "none"  ? losses
         : reduction == "sum" ? sum(losses)
                              : sum(losses) / sum(weights);
}

Tensors cross_entropy(const Call& call) {
  const Tensor scores = log_softmax(call[0], 1);
  return {negative_likelihood(call, scores), scores};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](const Call& call) { return negative_likelihood(call, call[0]); },
       "ignore_index reduction", widening},
      {"SoftmaxCrossEntropyLoss", cross_entropy, "ignore_index reduction", widening},
  };
}

}  // namespace bk::detail::onnx
