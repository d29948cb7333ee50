#pragma once

#include "bk/mcmc.hpp"

/// The two ways for ranks to share a run of the sampler. Every rank makes the call, and gets all of
/// the draws.
namespace bk::workloads {

/// Each rank runs its share of the chains. The progress that it is told of is that of all.
BK_API mcmc::Samples sample_by_chains(const mcmc::Function& log_density, const Tensor& initial,
                                      mcmc::NutsOptions options);

/// `log_density` is the term of this rank's rows. The ranks take each step of each chain together.
BK_API mcmc::Samples sample_by_rows(const mcmc::Function& log_density, const Tensor& initial,
                                    mcmc::NutsOptions options);

}  // namespace bk::workloads
