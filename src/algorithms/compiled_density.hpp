#pragma once

#include <optional>

#include "src/algorithms/nuts_kernel.hpp"
#include "src/transform/program.hpp"

namespace bk::detail {

/// A log density with its gradient, compiled for one thread. A small model's gradient takes less
/// time than `compile` does to look up a trace, so this holds the program itself.
class CompiledDensity {
 public:
  CompiledDensity(const mcmc::Function& log_density, const Tensor& initial,
                  const mcmc::Function& combine);

  void evaluate(Point& point);
  bool draws_random_numbers() const { return draws_random_numbers_; }

 private:
  const mcmc::Function& combine_;
  Device& device_;
  /// Its one tensor is overwritten with each position, once nothing reads the last.
  std::vector<Tensor> arguments_;
  std::optional<Program> program_;
  bool draws_random_numbers_ = false;
};

}  // namespace bk::detail
