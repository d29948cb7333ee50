#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "bk/mcmc.hpp"
#include "src/transform/program.hpp"

namespace bk::detail {

/// The sampler's `keep`, compiled once for all chains.
///
/// It may draw random numbers, as for a posterior prediction. Chains that ran at once would then
/// take a stream's keys in another order on each run. So all the keys are taken beforehand, in the
/// order in which one chain after another would take them.
class GeneratedQuantities {
 public:
  /// `keep` gets positions in `dtype`.
  GeneratedQuantities(const mcmc::NutsOptions& options, DType dtype)
      : options_(options), dtype_(dtype) {}

  /// What is kept of a float64 position. `draw` counts through all the chains. Any thread may call.
  Tensor operator()(const Tensor& position, std::int64_t draw);

 private:
  void prepare(const Tensor& position);

  const mcmc::NutsOptions& options_;
  DType dtype_;
  std::mutex preparing_;
  std::optional<Program> program_;
  std::int64_t keys_per_draw_ = 0;
  std::vector<std::int64_t> keys_;
};

}  // namespace bk::detail
