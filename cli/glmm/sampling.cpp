#include "sampling.hpp"

#include "bk/bk.hpp"
#include "progress.hpp"

namespace bk::cli {
namespace {

mcmc::Samples sample(const workloads::GlmmPosterior& posterior, mcmc::NutsOptions options) {
  options.keep = std::bind_front(&workloads::GlmmPosterior::parameters, &posterior);
  return mcmc::sample_nuts([&](const Tensor& x) { return posterior.log_density(x); },
                           posterior.origin(), options);
}

mcmc::Samples gathered(const mcmc::Samples& own) {
  const Tensor draws = distributed::all_gather(own.draws);
  Device& device = draws.device();
  const auto bytes_a_chain = draws.shape(1) * static_cast<std::int64_t>(sizeof(mcmc::Transition));
  std::vector<Tensor> chains{zeros({0, bytes_a_chain}, uint8, device)};
  for (const auto& chain : own.transitions)
    chains.push_back(from_bytes(std::as_bytes(std::span(chain)), {1, -1}, uint8, device));
  const Tensor bytes = distributed::all_gather(concat(chains));
  mcmc::Samples all{draws, {}};
  for (std::int64_t chain = 0; chain < draws.shape(0); ++chain)
    bytes[chain].copy_bytes_to(
        std::as_writable_bytes(std::span(all.transitions.emplace_back(draws.shape(1)))));
  return all;
}

}  // namespace

mcmc::Samples sample_by_chains(const workloads::GlmmPosterior& posterior,
                               mcmc::NutsOptions options) {
  Progress progress;
  const std::int64_t each = options.warmup + options.draws, total = options.chains * each;
  Device& device = posterior.origin().device();
  // The ranks keep meeting until all are done, and so learn of a failure.
  const auto all_finished = [&](std::int64_t done, bool finished) {
    const auto sums =
        distributed::all_reduce(asarray<std::int64_t>({done, finished ? 1 : 0}, device))
            .to_vector<std::int64_t>();
    progress.update(sums[0], total);
    return sums[1] == distributed::size();
  };
  const Slice own = distributed::share(options.chains);
  options.first_chain = static_cast<int>(*own.start);
  options.chains = static_cast<int>(*own.stop - *own.start);
  options.progress = [&](std::int64_t done, std::int64_t) { all_finished(done, false); };
  const mcmc::Samples samples =
      options.chains > 0
          ? sample(posterior, options)
          : mcmc::Samples{zeros({0, options.draws, posterior.origin().size()}, float64, device),
                          {}};
  while (!all_finished(options.chains * each, true)) continue;
  return distributed::size() == 1 ? samples : gathered(samples);
}

mcmc::Samples sample_by_rows(const workloads::GlmmPosterior& posterior, mcmc::NutsOptions options) {
  Progress progress;
  options.progress = [&](std::int64_t done, std::int64_t total) { progress.update(done, total); };
  options.combine = [](const Tensor& term) { return distributed::all_reduce(term); };
  return sample(posterior, options);
}

}  // namespace bk::cli
