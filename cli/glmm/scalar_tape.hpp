#pragma once

#include <cstdint>
#include <vector>

#include "bk/workloads/glmm.hpp"

namespace bk::cli {

/// The model's gradient by a tape with a node for each scalar operation, for comparison. The nodes
/// are one flat array that is kept between calls, and constants get none.
class ScalarTape {
 public:
  explicit ScalarTape(const workloads::GlmmData& data);

  /// Fills `gradient`, and gives the log density.
  double evaluate(const std::vector<double>& theta, std::vector<double>& gradient);

 private:
  struct Node {
    std::uint32_t first;
    std::uint32_t second;
    double by_first;
    double by_second;
  };

  std::vector<double> response_;
  std::vector<double> predictors_;
  std::vector<std::int64_t> group_;
  std::vector<Node> nodes_;
  std::vector<double> adjoints_;
};

}  // namespace bk::cli
