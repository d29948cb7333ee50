// bktensor.mcmc and bktensor.optimize.

#include <nanobind/stl/filesystem.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using TensorFunction = nb::typed<nb::callable, Operand(Tensor)>;

/// `function` must outlast the result, which any thread may call.
mcmc::Function tensor_function(nb::handle function) {
  return [function](In x) {
    return with_interpreter([&] { return tensor_of(function(x), &x.device()); });
  };
}

/// Python's Samples.
struct JudgedSamples : mcmc::Samples {
  std::vector<std::string> doubts;
};

JudgedSamples sample_and_judge(const mcmc::Function& log_density, In initial,
                               const mcmc::NutsOptions& options) {
  JudgedSamples samples{sample_nuts(log_density, initial, options), {}};
  samples.doubts = samples.warnings({.max_depth = options.max_depth});
  return samples;
}

template <class T>
void add_column(nb::class_<JudgedSamples>& samples, const char* name, T mcmc::Transition::*field,
                const char* doc) {
  samples.def_prop_ro(
      name,
      [field](const JudgedSamples& self) {
        std::vector<T> values;
        for (const auto& chain : self.transitions) {
          for (const mcmc::Transition& transition : chain) values.push_back(transition.*field);
        }
        return asarray(values, {std::ssize(self.transitions), -1}, self.draws.device());
      },
      doc);
}

using VariableShapes = nb::typed<nb::dict, std::string, Sizes>;

std::vector<std::filesystem::path> save_draws(const std::filesystem::path& path,
                                              const JudgedSamples& samples,
                                              const std::optional<VariableShapes>& shapes) {
  std::vector<mcmc::Variable> variables;
  for (const auto [key, value] : shapes ? nb::dict(*shapes) : nb::dict()) {
    std::string name;
    Sizes sizes;
    if (!nb::try_cast(key, name) || !nb::try_cast(value, sizes))
      throw TypeError(
          "save_cmdstan_csv: variables must map names to shapes, as {'mu': (), 'u': 8}");
    variables.push_back({name, shape_from(sizes)});
  }
  const mcmc::CmdStanFiles files = lifted(mcmc::save_cmdstan_csv)(path, samples, variables);
  warn_each(PyExc_RuntimeWarning, "save_cmdstan_csv", files.warnings);
  return files.paths;
}

std::string text_of(nb::handle self, std::initializer_list<const char*> fields) {
  std::string text;
  for (const char* field : fields)
    text +=
        (text.empty() ? "" : ", ") + std::string(field) + "=" + nb::repr(self.attr(field)).c_str();
  return nb::cast<std::string>(self.type().attr("__name__")) + "(" + text + ")";
}

}  // namespace

void bind_mcmc(nb::module_ module) {
  using namespace mcmc;
  nb::class_<JudgedSamples> samples(
      module, "Samples", "The draws, and for each, as [chains, draws], how it was reached.");
  samples.def_ro("draws", &Samples::draws, "float64 [chains, draws, ...].");
  samples.def_ro("warnings", &JudgedSamples::doubts,
                 "Reasons to doubt the draws, each with its remedy.");
  add_column(samples, "log_density", &Transition::log_density, "At the draw.");
  add_column(samples, "energy", &Transition::energy, "The Hamiltonian at the draw.");
  add_column(samples, "acceptance", &Transition::acceptance, "The mean over the trajectory.");
  add_column(samples, "step_size", &Transition::step_size, "Of the integrator.");
  add_column(samples, "depth", &Transition::depth, "How often the trajectory doubled.");
  add_column(samples, "steps", &Transition::steps, "The gradients that it took.");
  add_column(samples, "diverged", &Transition::diverged, "Whether the trajectory diverged.");
  nb::class_<Summary>(
      module, "Summary",
      "One parameter's moments, quantiles, rank-normalised R-hat and effective sample sizes.")
      .def_ro("mean", &Summary::mean)
      .def_ro("sd", &Summary::sd)
      .def_ro("q5", &Summary::q5)
      .def_ro("median", &Summary::median)
      .def_ro("q95", &Summary::q95)
      .def_ro("r_hat", &Summary::r_hat)
      .def_ro("ess_bulk", &Summary::ess_bulk)
      .def_ro("ess_tail", &Summary::ess_tail)
      .def("__repr__", [](nb::handle self) {
        return text_of(self, {"mean", "sd", "r_hat", "ess_bulk"});
      });

  const NutsOptions usual;
  module.def(
      "sample_nuts",
      [](const TensorFunction& log_density, const Operand& initial, int chains, int64_t warmup,
         int64_t draws, std::uint64_t seed, double target_acceptance, int max_depth, double jitter,
         int parallel_chains, const std::optional<TensorFunction>& keep,
         const Progress<int64_t, int64_t>& progress) {
        const NutsOptions options{
            chains,
            warmup,
            draws,
            seed,
            target_acceptance,
            max_depth,
            jitter,
            parallel_chains,
            keep ? tensor_function(*keep) : Function(),
            [&](int64_t done, int64_t total) { report_progress(progress, done, total); }};
        JudgedSamples found =
            lifted(sample_and_judge)(tensor_function(log_density), initial, options);
        warn_each(PyExc_RuntimeWarning, "sample_nuts", found.doubts);
        return found;
      },
      "log_density"_a, "initial"_a, nb::kw_only(), "chains"_a = usual.chains,
      "warmup"_a = usual.warmup, "draws"_a = usual.draws, "seed"_a = usual.seed,
      "target_acceptance"_a = usual.target_acceptance, "max_depth"_a = usual.max_depth,
      "jitter"_a = usual.jitter, "parallel_chains"_a = usual.parallel_chains,
      optional_argument("keep"), optional_argument("progress"),
      "The no-U-turn sampler. log_density is traced once for each chain, and then no Python runs "
      "but progress(done, total). keep says what is kept of each draw. Each reason to doubt the "
      "draws is a RuntimeWarning, and is in the result's warnings.");
  module.def("summarize", lifted(summarize), "draws"_a,
             "A Summary for each element of a draw, from [chains, draws, ...].");
  module.def(
      "save_cmdstan_csv", save_draws, "path"_a, "samples"_a, optional_argument("variables"),
      "Writes NAME_1.csv and so on for NAME.csv, in CmdStan's layout, and gives their paths. "
      "variables maps names to shapes, which cover a draw in order. By default all of it is "
      "theta.");
}

void bind_optimize(nb::module_ module) {
  using namespace optimize;
  nb::class_<Minimum>(module, "Minimum", "Where a search ended.")
      .def_ro("point", &Minimum::point)
      .def_ro("loss", &Minimum::loss)
      .def_ro("initial_loss", &Minimum::initial_loss)
      .def_ro("iterations", &Minimum::iterations)
      .def_ro("evaluations", &Minimum::evaluations)
      .def_prop_ro(
          "stop",
          [](const Minimum& self) {
            return self.stop == Stop::iterations ? "iterations"
                   : self.stop == Stop::gradient ? "gradient"
                                                 : "stalled";
          },
          "Why: 'iterations', 'gradient' or 'stalled'.")
      .def("__repr__", [](nb::handle self) {
        return text_of(self, {"loss", "iterations", "stop"});
      });
  const LbfgsOptions usual;
  module.def(
      "lbfgs",
      [](const TensorFunction& loss, const Operand& initial, int64_t iterations, int corrections,
         double gradient_tolerance, const Progress<int64_t, double>& progress) {
        return lifted(lbfgs)(
            tensor_function(loss), initial,
            {iterations, corrections, gradient_tolerance,
             [&](int64_t done, double value) { report_progress(progress, done, value); }});
      },
      "loss"_a, "initial"_a, nb::kw_only(), "iterations"_a = usual.iterations,
      "corrections"_a = usual.corrections, "gradient_tolerance"_a = usual.gradient_tolerance,
      optional_argument("progress"),
      "Minimises by limited-memory BFGS. The loss is differentiated and compiled. progress takes "
      "the iterations done and the loss.");
}

}  // namespace bk::python
