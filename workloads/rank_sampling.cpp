#include "bk/workloads/rank_sampling.hpp"

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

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

/// What a rank with no chain adds to the draws.
mcmc::Samples no_samples(const Tensor& initial, const mcmc::NutsOptions& options) {
  const Tensor kept = options.keep ? options.keep(initial) : initial;
  std::vector<std::int64_t> shape{0, options.draws};
  shape.insert(shape.end(), kept.shape().begin(), kept.shape().end());
  return {zeros(shape, float64, initial.device()), {}};
}

}  // namespace

mcmc::Samples sample_by_chains(const mcmc::Function& log_density, const Tensor& initial,
                               mcmc::NutsOptions options) {
  const std::int64_t each = options.warmup + options.draws, total = options.chains * each;
  const auto progress = options.progress;
  // The ranks keep meeting until all are done, and so learn of a failure.
  const auto all_finished = [&](std::int64_t done, bool finished) {
    const auto sums =
        distributed::all_reduce(asarray<std::int64_t>({done, finished ? 1 : 0}, initial.device()))
            .to_vector<std::int64_t>();
    if (progress) progress(sums[0], total);
    return sums[1] == distributed::size();
  };
  const Slice own = distributed::share(options.chains);
  options.first_chain += static_cast<int>(*own.start);
  options.chains = static_cast<int>(*own.stop - *own.start);
  options.progress = [&](std::int64_t done, std::int64_t) { all_finished(done, false); };
  const mcmc::Samples samples = options.chains > 0
                                    ? mcmc::sample_nuts(log_density, initial, options)
                                    : no_samples(initial, options);
  while (!all_finished(options.chains * each, true)) continue;
  return distributed::size() == 1 ? samples : gathered(samples);
}

mcmc::Samples sample_by_rows(const mcmc::Function& log_density, const Tensor& initial,
                             mcmc::NutsOptions options) {
  options.combine = [](const Tensor& term) { return distributed::all_reduce(term); };
  return mcmc::sample_nuts(log_density, initial, options);
}

}  // namespace bk::workloads
