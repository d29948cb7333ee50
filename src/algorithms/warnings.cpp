// What a user should know before trusting a sampler's draws.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bk/mcmc.hpp"
#include "bk/ops/shape.hpp"
#include "src/core/fail.hpp"

namespace bk::mcmc {
namespace {

// The bounds that Vehtari and others (2021) recommend.
constexpr double max_r_hat = 1.01;
constexpr double min_ess_a_chain = 100;
/// Log densities that are all multiples of this have lost the digits that decide acceptance.
constexpr double coarse_spacing = 0.125;
/// A summary takes about half a millisecond.
constexpr std::int64_t max_summarized = 1000;

template <class Test>
std::int64_t count_transitions(const Samples& samples, Test test) {
  std::int64_t count = 0;
  for (const auto& chain : samples.transitions) count += std::ranges::count_if(chain, test);
  return count;
}

/// Whether the log density moves only in coarse steps, as a large one does in float32.
bool is_coarsely_rounded(const Samples& samples) {
  const double first = samples.transitions[0][0].log_density;
  const auto is_fine = [](const Transition& t) {
    return std::fmod(t.log_density, coarse_spacing) != 0;
  };
  const auto differs = [&](const Transition& t) { return t.log_density != first; };
  // A uniform density is one round number throughout, and exact.
  return count_transitions(samples, is_fine) == 0 &&
         (count_transitions(samples, differs) > 0 || std::abs(first) * 0x1p-23 >= coarse_spacing);
}

}  // namespace

std::vector<std::string> Samples::warnings(const WarningOptions& options) const {
  const auto option = [&](const std::string& name) {
    return options.spell_option ? options.spell_option(name) : name;
  };
  const std::int64_t total = count_transitions(*this, [](const Transition&) { return true; });
  if (total == 0 || transitions[0].empty()) return {};
  std::vector<std::string> found;
  if (is_coarsely_rounded(*this))
    found.push_back(fmt::format(
        "the log density, near {:.3g}, is rounded to steps of {} or more, so its precision is too "
        "low for the draws to be right: compute it in float64, or take a constant out of its terms",
        transitions[0][0].log_density, coarse_spacing));

  const Tensor table = reshape(draws, {draws.shape(0), draws.shape(1), draws[0][0].size()});
  const std::int64_t parameters = table.shape(2);
  if (!options.names.empty() && std::ssize(options.names) != parameters)
    detail::fail<ValueError>("warnings: {} names are given for {} parameters", options.names.size(),
                             parameters);
  if (!options.summaries.empty() && std::ssize(options.summaries) != parameters)
    detail::fail<ValueError>("warnings: {} summaries are given for {} parameters",
                             options.summaries.size(), parameters);
  const std::int64_t step = options.summaries.empty() ? (parameters - 1) / max_summarized + 1 : 1;
  std::vector<Summary> own;
  const std::span<const Summary> summaries =
      options.summaries.empty() ? own = summarize(slice_axis(table, 2, {.step = step}))
                                : options.summaries;
  const bool some_move = std::ranges::any_of(summaries, [](const Summary& s) { return s.sd > 0; });
  const auto of_parameters = [&](auto is_bad, const std::string& problem,
                                 const std::string& advice) {
    // What is kept may include a constant, which has nothing to converge to.
    const auto counts = [&](const Summary& s) { return is_bad(s) && !(s.sd == 0 && some_move); };
    const std::size_t first = std::ranges::find_if(summaries, counts) - summaries.begin();
    if (first == summaries.size()) return;
    found.push_back(fmt::format("{} for {} of {} {}parameters, such as {}. {}", problem,
                                std::ranges::count_if(summaries, counts), summaries.size(),
                                step > 1 ? "sampled " : "",
                                options.names.empty() ? fmt::format("number {}", first * step)
                                                      : options.names[first * step],
                                advice));
  };
  const bool in_float32 = count_transitions(*this, [](const Transition& t) {
                            return t.log_density == static_cast<float>(t.log_density);
                          }) == total;
  of_parameters([](const Summary& s) { return !(s.r_hat <= max_r_hat); },
                fmt::format("R-hat is above {} or unknown", max_r_hat),
                fmt::format("The chains have not mixed: raise {} and {}{}", option("warmup"),
                            option("draws"), in_float32 ? ", or the precision to float64" : ""));
  const double min_ess = min_ess_a_chain * static_cast<double>(transitions.size());
  of_parameters([&](const Summary& s) { return !(s.ess_bulk >= min_ess && s.ess_tail >= min_ess); },
                fmt::format("the bulk or tail ESS is under {}", min_ess),
                "The figures are imprecise: raise " + option("draws"));

  if (const std::int64_t count = count_transitions(*this, &Transition::diverged); count > 0)
    found.push_back(fmt::format("{} of {} transitions diverged, which can bias the draws: raise {}",
                                count, total, option("target_acceptance")));
  const auto is_longest = [&](const Transition& t) { return t.depth >= options.max_depth; };
  if (const std::int64_t count = count_transitions(*this, is_longest); count > 0)
    found.push_back(fmt::format(
        "{} of {} transitions took the most steps allowed. Predictors may be nearly collinear",
        count, total));
  return found;
}

}  // namespace bk::mcmc
