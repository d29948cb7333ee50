#pragma once

#include "bk/mcmc.hpp"
#include "bk/workloads/glmm.hpp"

/// The two ways for ranks to share a fit. Both show progress, and give every rank all the draws.
namespace bk::cli {

mcmc::Samples sample_by_chains(const workloads::GlmmPosterior& posterior,
                               mcmc::NutsOptions options);

/// The posterior has this rank's rows. The ranks take each step of each chain together.
mcmc::Samples sample_by_rows(const workloads::GlmmPosterior& posterior, mcmc::NutsOptions options);

}  // namespace bk::cli
