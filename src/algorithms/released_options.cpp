// The symbol through which programs that were built against the first release call the sampler.
// Their options have only the members of that time.

#include "bk/mcmc.hpp"

namespace bk::mcmc {

struct ReleasedOptions {
  int chains;
  std::int64_t warmup;
  std::int64_t draws;
  std::uint64_t seed;
  double target_acceptance;
  int max_depth;
  double jitter;
  int parallel_chains;
  Function keep;
  std::function<void(std::int64_t, std::int64_t)> progress;
  int first_chain;
  Function combine;
};

BK_API Samples
released_sample_nuts(const Function& log_density, const Tensor& initial, const ReleasedOptions& old) asm(
    "_ZN2bk4mcmc11sample_nutsERKSt8functionIFNS_6TensorERKS2_EES4_RKNS0_11NutsOptionsE");

Samples released_sample_nuts(const Function& log_density, const Tensor& initial,
                             const ReleasedOptions& old) {
  return sample_nuts(
      log_density, initial,
      {old.chains, old.warmup, old.draws, old.seed, old.target_acceptance, old.max_depth,
       old.jitter, old.parallel_chains, old.keep, old.progress, old.first_chain, old.combine});
}

}  // namespace bk::mcmc
