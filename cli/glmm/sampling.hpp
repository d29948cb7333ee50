#pragma once

#include <string>

#include "bk/mcmc.hpp"
#include "bk/workloads/glmm.hpp"

/// Running the sampler for a command.
namespace bk::cli {

/// The threads go to the chains first, and what is left over to the ops within each.
Backend share_threads(Settings settings, bool sharded, mcmc::NutsOptions& sampler);

/// The flag that sets a member of the library's options, for its warnings.
std::string flag_of(std::string option);

/// The ranks share out the chains, or if it is `sharded` the rows. It shows progress.
mcmc::Samples sample_on_ranks(const workloads::GlmmPosterior& posterior, bool sharded,
                              mcmc::NutsOptions options);

}  // namespace bk::cli
