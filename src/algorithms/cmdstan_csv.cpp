// Writes a sampler's draws in CmdStan's CSV layout.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "bk/io.hpp"
#include "bk/mcmc.hpp"
#include "src/core/fail.hpp"
#include "src/core/printable.hpp"

namespace bk::mcmc {
namespace {

/// In this layout a dot starts an index, two underscores end a sampler's figure, and nothing is
/// quoted. So a name keeps only its letters and digits, which also leaves no formula in it.
std::string sanitized_name(const std::string& name) {
  std::string result;
  bool gap = false;
  for (const unsigned char c : name) {
    const bool kept =
        (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c >= 0x80;
    if (kept && gap && !result.empty()) result += '_';
    if (kept) result += static_cast<char>(c);
    gap = !kept;
  }
  return result;
}

/// Adds a name to `taken`, with those that ArviZ gives its axes, unless one of them is there.
bool claim_name(std::set<std::string>& taken, const std::string& name, int rank) {
  std::vector<std::string> names{name};
  for (int axis = 0; axis < rank; ++axis) names.push_back(fmt::format("{}_dim_{}", name, axis));
  if (std::ranges::any_of(names, [&](const std::string& one) { return taken.contains(one); }))
    return false;
  taken.insert(names.begin(), names.end());
  return true;
}

std::vector<std::string> unique_names(const std::vector<Variable>& variables) {
  // ArviZ gives these a meaning of its own.
  std::set<std::string> taken{"", "chain", "draw"};
  std::vector<std::string> names(variables.size());
  for (const bool priority : {true, false}) {
    // Only the model itself may give the rows' log-likelihoods.
    if (!priority) taken.insert("log_lik");
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].has_priority != priority) continue;
      const std::string stem = sanitized_name(variables[i].name);
      names[i] = stem;
      for (int copy = 2; !claim_name(taken, names[i], variables[i].shape.size()); ++copy)
        names[i] = fmt::format("{}_{}", stem, copy);
    }
  }
  return names;
}

/// The size of each variable. Together they must be `draw_size`.
std::vector<std::int64_t> variable_sizes(const std::vector<Variable>& variables,
                                         std::int64_t draw_size) {
  std::vector<std::int64_t> sizes;
  std::int64_t total = 0;
  for (const Variable& variable : variables) {
    std::int64_t size = 1;
    bool valid = true;
    for (const std::int64_t length : variable.shape)
      valid = valid && length >= 0 && !__builtin_mul_overflow(size, length, &size);
    if (!valid || __builtin_add_overflow(total, size, &total))
      detail::fail<ValueError>("save_cmdstan_csv: variable \"{}\" cannot have the shape {}",
                               detail::printable(variable.name), to_string(variable.shape));
    sizes.push_back(size);
  }
  if (total != draw_size)
    detail::fail<ValueError>("save_cmdstan_csv: the variables have {} elements, and a draw has {}",
                             total, draw_size);
  return sizes;
}

struct CsvLayout {
  std::string header =
      "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__";
  /// For each column after those, the element of a draw that it holds.
  std::vector<std::int64_t> elements;
};

/// Stan counts from 1, and lists an array in column-major order.
CsvLayout csv_layout(const std::vector<Variable>& variables, std::int64_t draw_size) {
  const std::vector<std::int64_t> sizes = variable_sizes(variables, draw_size);
  const std::vector<std::string> names = unique_names(variables);
  CsvLayout layout;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const std::int64_t start = std::ssize(layout.elements);
    for (std::int64_t column = 0; column < sizes[i]; ++column) {
      layout.header += "," + names[i];
      std::int64_t rest = column, offset = 0;
      for (const std::int64_t length : variables[i].shape) {
        layout.header += fmt::format(".{}", rest % length + 1);
        offset = offset * length + rest % length;
        rest /= length;
      }
      layout.elements.push_back(start + offset);
    }
  }
  return layout;
}

/// `samples.draws` must have a draw for each transition.
Shape shape_of_draw(const Samples& samples) {
  const Tensor& draws = samples.draws;
  if (!draws.has_value()) detail::fail<ValueError>("save_cmdstan_csv: the samples have no draws");
  if (draws.ndim() < 2 || draws.shape(0) != std::ssize(samples.transitions) ||
      std::ranges::any_of(samples.transitions,
                          [&](const auto& chain) { return std::ssize(chain) != draws.shape(1); }))
    detail::fail<ValueError>(
        "save_cmdstan_csv: the draws must be [chains, draws, ...] with a transition for each, and "
        "are {}",
        describe(draws));
  return std::vector(draws.shape().begin() + 2, draws.shape().end());
}

void write_chain(std::ostream& out, const CsvLayout& layout, const Tensor& draws,
                 const std::vector<Transition>& transitions) {
  out << layout.header << '\n';
  std::vector<double> row(layout.elements.size());
  std::int64_t draw = 0;
  for (const Transition& t : transitions) {
    const std::vector<double> values = draws[draw++].to_vector<double>();
    std::ranges::transform(layout.elements, row.begin(), [&](std::int64_t i) { return values[i]; });
    out << fmt::format("{},{},{},{},{},{:d},{}{}{}\n", t.log_density, t.acceptance, t.step_size,
                       t.depth, t.steps, t.diverged, t.energy, row.empty() ? "" : ",",
                       fmt::join(row, ","));
  }
}

}  // namespace

std::filesystem::path cmdstan_chain_path(const std::filesystem::path& path, std::int64_t chain) {
  if (!path.has_filename())
    detail::fail<FileError>("\"{}\" has no file name, such as draws.csv", path.string());
  return path.parent_path() /
         fmt::format("{}_{}{}", path.stem().string(), chain + 1, path.extension().string());
}

CmdStanFiles save_cmdstan_csv(const std::filesystem::path& path, const Samples& samples,
                              const std::vector<Variable>& variables) {
  const std::vector<Variable> whole{{"theta", shape_of_draw(samples)}};
  std::int64_t draw_size = 1;
  for (const std::int64_t length : whole[0].shape) draw_size *= length;
  const CsvLayout layout = csv_layout(variables.empty() ? whole : variables, draw_size);

  CmdStanFiles files;
  const std::int64_t chains = std::ssize(samples.transitions);
  write_together([&] {
    for (std::int64_t chain = 0; chain < chains; ++chain) {
      files.paths.push_back(cmdstan_chain_path(path, chain));
      write_atomically(files.paths.back(), [&](std::ostream& out) {
        write_chain(out, layout, samples.draws[chain], samples.transitions[chain]);
      });
    }
  });
  const std::filesystem::path next = cmdstan_chain_path(path, chains);
  if (std::error_code unknown; std::filesystem::exists(next, unknown))
    files.warnings.push_back(next.string() + " and any later chains are not of this fit");
  return files;
}

}  // namespace bk::mcmc
