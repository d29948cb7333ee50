#pragma once

#include "bk/workloads/mixed_design.hpp"
#include "evaluation.hpp"

namespace bk::workloads::formulas {

/// A formula's left side as numbers that its family can give.
struct Response {
  Numbers values;
  std::optional<Numbers> trials = {};  ///< If it is `cbind(successes, failures)`.
  std::string coding = {};             ///< If it is labels, a sentence that names the success.
};

Response read_response(Evaluator& evaluator, const Node& node, Family family);

}  // namespace bk::workloads::formulas
