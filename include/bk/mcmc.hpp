#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "bk/tensor.hpp"

/// Sampling from a density, and judging and saving the draws.
namespace bk::mcmc {

/// A function of a point, such as its log density.
using Function = std::function<Tensor(const Tensor&)>;

/// How warm-up estimates the density's covariance, which is the inverse of the mass matrix.
enum class MassMatrix : std::uint8_t {
  automatic,  ///< `low_rank` for up to 2,000 coordinates, and `diagonal` for more.
  variance,   ///< Diagonal, from the variances of the draws, as in Stan.
  diagonal,   ///< Diagonal, by least Fisher divergence from the draws and their gradients.
  low_rank,   ///< That, corrected along the directions in which it is most wrong.
};

/// For `sample_nuts`. The tag keeps its symbols apart from those of the first release, in which it
/// was smaller.
struct [[gnu::abi_tag("v2")]] NutsOptions {
  int chains = 4;  ///< Independent runs, whose agreement R-hat judges.
  /// The transitions of each chain that tune the step size and the mass, and are not kept.
  std::int64_t warmup = 1000;
  std::int64_t draws = 1000;  ///< Those that are kept of each chain.
  /// The same seed gives the same draws, however many chains run at once.
  std::uint64_t seed = 1;
  /// A higher one takes smaller steps, which diverge less often.
  double target_acceptance = 0.8;
  /// A transition takes fewer than 2^max_depth steps.
  int max_depth = 10;
  /// Each chain starts within this distance of `initial`, in each coordinate. If that is far out in
  /// the tails, warm-up begins by climbing from there.
  double jitter = 2;
  /// The most chains that run at once. 0 means one for each core.
  int parallel_chains = 0;
  /// What is kept of each draw, such as the parameters in their own units. By default, all of it.
  /// It may draw random numbers.
  Function keep = {};
  /// Called on the caller's thread several times a second, with the transitions done and their
  /// total. If it throws, sampling stops.
  std::function<void(std::int64_t, std::int64_t)> progress = {};
  /// The number of the first chain, which with the seed decides its draws. Processes that share out
  /// the chains then draw what one would.
  int first_chain = 0;
  /// For a log density that is one term of a sum, as over a rank's own rows. It is called outside
  /// `compile` on that term and its gradient as one vector, and gives those of the sum. The chains
  /// then run one at a time.
  Function combine = {};
  /// [chains, ...]: a start for each chain, shaped like `initial`. `jitter` does not move them.
  Tensor starts = {};
  MassMatrix mass_matrix = MassMatrix::automatic;  ///< How warm-up estimates it.
  /// The most directions of `low_rank`. With no more coordinates than this, it is a dense matrix.
  int max_rank = 32;
};

/// How one draw was reached.
struct Transition {
  double log_density = 0;  ///< At the draw.
  double energy = 0;       ///< The Hamiltonian there.
  double acceptance = 0;   ///< The mean over the trajectory.
  double step_size = 0;    ///< Of the leapfrog integrator.
  int depth = 0;           ///< How often the trajectory was doubled.
  int steps = 0;           ///< The leapfrog steps, each of which takes one gradient.
  bool diverged = false;   ///< Whether the error in the energy ended the trajectory.
};

/// One quantity over all chains: its `mean`, `sd`, `median`, and 5% and 95% quantiles `q5` and
/// `q95`. The last three fields are those of Vehtari and others (2021), from split chains and
/// ranks. They are NaN for constant or non-finite draws, and for chains of fewer than 4.
struct Summary {
  double mean = 0;
  double sd = 0;
  double q5 = 0;
  double median = 0;
  double q95 = 0;
  double r_hat = 0;     ///< Near 1 if the chains agree.
  double ess_bulk = 0;  ///< The effective number of draws, for the centre.
  double ess_tail = 0;  ///< The same for `q5` and `q95`.
};

/// For `Samples::warnings` and `Samples::summary`.
struct WarningOptions {
  int max_depth = 10;  ///< That of the run.
  /// For each element of a draw, what to call it. By default, its number.
  std::span<const std::string> names = {};
  /// Those of the draws, if they are at hand. Otherwise those of up to 1,000 evenly spaced
  /// elements are worked out.
  std::span<const Summary> summaries = {};
  /// Turns the name of a member of NutsOptions into what your users type, such as a flag.
  std::function<std::string(const std::string&)> spell_option = {};
};

/// The draws that follow warm-up, and how each was reached.
struct Samples {
  /// Reasons to doubt the draws, each with its remedy: too low a precision, chains that disagree,
  /// few effective draws, divergences, and trajectories that were cut short.
  BK_API std::vector<std::string> warnings(const WarningOptions& options = {}) const;
  /// For people to read: the size of the run, the `summary_table` of the first `max_rows` elements
  /// of a draw, and the warnings. Printing the samples gives it with the defaults.
  BK_API std::string summary(const WarningOptions& options = {}, std::int64_t max_rows = 40) const;

  /// float64 [chains, draws, ...], on the device of `initial`.
  Tensor draws;
  std::vector<std::vector<Transition>> transitions;  ///< By chain.
};

/// Prints their `summary`.
BK_API std::ostream& operator<<(std::ostream& stream, const Samples& samples);

/// The no-U-turn sampler, with multinomial draws. `log_density` takes a tensor like `initial`,
/// whose elements are free to be any real numbers, and gives a scalar. It is differentiated and
/// compiled on each thread that runs chains.
BK_API Samples sample_nuts(const Function& log_density, const Tensor& initial,
                           const NutsOptions& options = {});

/// One for each element of a draw, in row-major order. `draws` is [chains, draws, ...].
BK_API std::vector<Summary> summarize(const Tensor& draws);

/// A line of headings and one for each summary, with as many digits as its sd warrants. There must
/// be a name for each, or none, and then they are numbered.
BK_API std::string summary_table(std::span<const Summary> summaries,
                                 std::span<const std::string> names = {});

/// A named run of the elements of a draw.
struct Variable {
  /// Only its letters and digits are written, with `_` for what lies between them. If that clashes
  /// with an earlier name, or with one that ArviZ reserves, `_2`, `_3` and so on is added.
  std::string name;
  /// Its elements are consecutive in a draw, in row-major order. By default it is a scalar.
  Shape shape = {};
  /// Whether it wins a clash with an earlier name, as a model's own should over one from the data.
  bool has_priority = false;
};

/// What `save_cmdstan_csv` has written.
struct CmdStanFiles {
  std::vector<std::filesystem::path> paths;  ///< By chain.
  /// Says so if a run with more chains has left files that NAME_*.csv would take for this one's.
  std::vector<std::string> warnings;
};

/// Writes a file for each chain in CmdStan's CSV layout, and replaces all of them or none. The
/// variables must cover a draw, in order. Without any, the whole draw is called `theta`.
BK_API CmdStanFiles save_cmdstan_csv(const std::filesystem::path& path, const Samples& samples,
                                     const std::vector<Variable>& variables = {});

/// The file that a chain goes to: NAME.csv gives NAME_1.csv for chain 0, and so on.
BK_API std::filesystem::path cmdstan_chain_path(const std::filesystem::path& path,
                                                std::int64_t chain);

}  // namespace bk::mcmc
