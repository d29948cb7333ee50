#include "sampling.hpp"

#include <algorithm>
#include <thread>

#include "bk/distributed.hpp"
#include "bk/workloads/rank_sampling.hpp"
#include "progress.hpp"

namespace bk::cli {

Backend share_threads(Settings settings, bool sharded, mcmc::NutsOptions& sampler) {
  settings = resolve(settings, {.precision = float64});
  settings.deterministic = true;
  const int limit = *settings.threads;
  const int threads =
      limit > 0 ? limit : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  sampler.parallel_chains =
      sharded ? 1 : std::min(threads, (sampler.chains - 1) / distributed::size() + 1);
  settings.threads = threads / sampler.parallel_chains;
  return Backend(settings);
}

std::string flag_of(std::string option) {
  std::ranges::replace(option, '_', '-');
  return "--" + option;
}

mcmc::Samples sample_on_ranks(const workloads::GlmmPosterior& posterior, bool sharded,
                              mcmc::NutsOptions options) {
  Progress progress;
  options.progress = [&](std::int64_t done, std::int64_t total) { progress.update(done, total); };
  options.keep = std::bind_front(&workloads::GlmmPosterior::parameters, &posterior);
  return (sharded ? workloads::sample_by_rows : workloads::sample_by_chains)(
      [&](const Tensor& x) { return posterior.log_density(x); }, posterior.origin(), options);
}

}  // namespace bk::cli
