// bktensor.mcmc and bktensor.optimize.

#include <nanobind/stl/filesystem.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using TensorFunction = nb::typed<nb::callable, Operand(Tensor)>;

/// Python's Samples.
struct JudgedSamples : mcmc::Samples {
  std::vector<std::string> doubts;
  int max_depth = 10;      ///< That of the run.
  nb::object layout = {};  ///< If the draws are of a container, its Layout from _layout.py.
};

/// Python's Minimum.
struct ArrangedMinimum : optimize::Minimum {
  nb::object layout = {};
};

/// A flat tensor as the container that it stands for.
nb::typed<nb::object, nb::any> arranged(const nb::object& layout, In flat) {
  return layout.is_none() ? nb::cast(flat) : layout.attr("arranged")(flat);
}

using Fields = nb::typed<nb::tuple, nb::any, nb::ellipsis>;

/// Lets `pickle` take an object apart into the fields that `tie` refers to.
template <class Type, class Tie>
void pickle_by_fields(nb::class_<Type>& type, Tie tie) {
  type.def("__getstate__", [tie](Type& self) {
    return std::apply([](const auto&... field) { return Fields(nb::make_tuple(field...)); },
                      tie(self));
  });
  type.def("__setstate__", [tie](Type* self, const Fields& state) {
    Type restored{};
    std::size_t next = 0;
    std::apply(
        [&]<class... Field>(Field&... field) { ((field = nb::cast<Field>(state[next++])), ...); },
        tie(restored));
    new (self) Type(std::move(restored));
  });
}

JudgedSamples sample_and_judge(const mcmc::Function& log_density, In initial,
                               const mcmc::NutsOptions& options) {
  JudgedSamples samples{sample_nuts(log_density, initial, options), {}, options.max_depth};
  samples.doubts = samples.warnings({.max_depth = options.max_depth});
  return samples;
}

mcmc::MassMatrix mass_matrix_called(const std::string& name) {
  using enum mcmc::MassMatrix;
  if (name == "automatic") return automatic;
  if (name == "variance") return variance;
  if (name == "diagonal") return diagonal;
  if (name == "low_rank") return low_rank;
  throw ValueError(
      "sample_nuts: mass_matrix must be 'automatic', 'variance', 'diagonal' or 'low_rank', not '" +
      name + "'");
}

using Names = std::vector<std::string>;

std::string summary_of(const JudgedSamples& samples, const std::optional<Names>& given,
                       int64_t max_rows) {
  const Names names = given                      ? *given
                      : samples.layout.is_none() ? Names()
                                                 : nb::cast<Names>(samples.layout.attr("names")());
  std::string text = samples.summary({.max_depth = samples.max_depth, .names = names}, max_rows);
  text.pop_back();  // Python's print ends the line.
  return text;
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
  const nb::dict own = samples.layout.is_none()
                           ? nb::dict()
                           : nb::cast<nb::dict>(samples.layout.attr("variables")());
  for (const auto [key, value] : shapes ? nb::dict(*shapes) : own) {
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
  samples.def_prop_ro(
      "draws", [](const JudgedSamples& self) { return arranged(self.layout, self.draws); },
      "float64 [chains, draws, ...], or a container of those like the parameters'.");
  samples.def_rw("_layout", &JudgedSamples::layout, nb::for_setter(nb::arg("layout").none()));
  samples.def("__repr__", [](const JudgedSamples& self) {
    return "Samples(" + describe(self.draws) + ", " + std::to_string(self.doubts.size()) +
           " warnings)";
  });
  samples.def("summary", summary_of, optional_argument("names"), "max_rows"_a = 40,
              "A table of the first max_rows elements of a draw, and the warnings. By default the "
              "names are those of the parameters' container, or else numbers.");
  samples.def("__str__", [](nb::handle self) { return nb::str(self.attr("summary")()); });
  nb::class_<Transition> transition(module, "_Transition");
  pickle_by_fields(transition, [](Transition& t) {
    return std::tie(t.log_density, t.energy, t.acceptance, t.step_size, t.depth, t.steps,
                    t.diverged);
  });
  pickle_by_fields(samples, [](JudgedSamples& s) {
    return std::tie(s.draws, s.transitions, s.doubts, s.layout, s.max_depth);
  });
  samples.def_ro("warnings", &JudgedSamples::doubts,
                 "Reasons to doubt the draws, each with its remedy.");
  add_column(samples, "log_density", &Transition::log_density, "At the draw.");
  add_column(samples, "energy", &Transition::energy, "The Hamiltonian at the draw.");
  add_column(samples, "acceptance", &Transition::acceptance, "The mean over the trajectory.");
  add_column(samples, "step_size", &Transition::step_size, "Of the integrator.");
  add_column(samples, "depth", &Transition::depth, "How often the trajectory doubled.");
  add_column(samples, "steps", &Transition::steps, "The gradients that it took.");
  add_column(samples, "diverged", &Transition::diverged, "Whether the trajectory diverged.");
  nb::class_<Summary> summary(
      module, "Summary",
      "One parameter's moments, quantiles, rank-normalised R-hat and effective sample sizes.");
  pickle_by_fields(summary, [](Summary& s) {
    return std::tie(s.mean, s.sd, s.q5, s.median, s.q95, s.r_hat, s.ess_bulk, s.ess_tail);
  });
  summary.def_ro("mean", &Summary::mean, "Over the draws of all chains.")
      .def_ro("sd", &Summary::sd, "The standard deviation.")
      .def_ro("q5", &Summary::q5, "The 5% quantile.")
      .def_ro("median", &Summary::median, "The 50% quantile.")
      .def_ro("q95", &Summary::q95, "The 95% quantile.")
      .def_ro("r_hat", &Summary::r_hat, "Near 1 if the chains agree.")
      .def_ro("ess_bulk", &Summary::ess_bulk, "The effective number of draws for the centre.")
      .def_ro("ess_tail", &Summary::ess_tail, "The effective number of draws for q5 and q95.")
      .def("__repr__", [](nb::handle self) {
        return text_of(self, {"mean", "sd", "r_hat", "ess_bulk"});
      });

  module.def(
      "_sample_nuts",
      [](const TensorFunction& log_density, const Operand& initial, int chains, int64_t warmup,
         int64_t draws, std::uint64_t seed, double target_acceptance, int max_depth, double jitter,
         int parallel_chains, const std::optional<TensorFunction>& keep,
         const Progress<int64_t, int64_t>& progress, const std::optional<Tensor>& starts,
         const std::string& mass_matrix, int max_rank) {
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
            [&](int64_t done, int64_t total) { report_progress(progress, done, total); },
            0,
            {},
            starts.value_or(Tensor()),
            mass_matrix_called(mass_matrix),
            max_rank};
        JudgedSamples found =
            lifted(sample_and_judge)(tensor_function(log_density), initial, options);
        found.layout = nb::none();
        return found;
      },
      "log_density"_a, "initial"_a, "chains"_a, "warmup"_a, "draws"_a, "seed"_a,
      "target_acceptance"_a, "max_depth"_a, "jitter"_a, "parallel_chains"_a,
      optional_argument("keep"), optional_argument("progress"), optional_argument("starts"),
      "mass_matrix"_a = "automatic", "max_rank"_a = 32);
  module.def("_summarize", lifted(summarize));
  module.def(
      "save_cmdstan_csv", save_draws, "path"_a, "samples"_a, optional_argument("variables"),
      "Writes NAME_1.csv and so on for NAME.csv, in CmdStan's layout, and gives their paths. "
      "variables maps names to shapes, which cover a draw in order. By default they are the parts "
      "of the parameters' container, or else all of it is "
      "theta.");
}

void bind_optimize(nb::module_ module) {
  using namespace optimize;
  nb::enum_<Stop>(module, "_Stop")
      .value("iterations", Stop::iterations)
      .value("gradient", Stop::gradient)
      .value("stalled", Stop::stalled);
  nb::class_<ArrangedMinimum> minimum(module, "Minimum", "Where a search ended.");
  pickle_by_fields(minimum, [](ArrangedMinimum& m) {
    return std::tie(m.point, m.loss, m.initial_loss, m.iterations, m.evaluations, m.stop, m.layout);
  });
  minimum
      .def_prop_ro(
          "point", [](const ArrangedMinimum& self) { return arranged(self.layout, self.point); },
          "The best that was found, in the form of `initial`.")
      .def_rw("_layout", &ArrangedMinimum::layout, nb::for_setter(nb::arg("layout").none()))
      .def_ro("loss", &Minimum::loss, "At that point.")
      .def_ro("initial_loss", &Minimum::initial_loss, "At the start.")
      .def_ro("iterations", &Minimum::iterations, "The steps that were taken.")
      .def_ro("evaluations", &Minimum::evaluations, "Of the loss with its gradient.")
      .def_prop_ro(
          "stop",
          [](const ArrangedMinimum& self) {
            return nb::cast<std::string>(nb::cast(self.stop).attr("name"));
          },
          "Why: 'iterations', 'gradient' or 'stalled'.")
      .def("__repr__", [](nb::handle self) {
        return text_of(self, {"loss", "iterations", "stop"});
      });
  module.def(
      "_lbfgs",
      [](const nb::callable& loss, const Operand& initial, bool has_gradient, int64_t iterations,
         int corrections, double gradient_tolerance, const Progress<int64_t, double>& progress) {
        const LbfgsOptions options{
            iterations, corrections, gradient_tolerance,
            [&](int64_t done, double value) { report_progress(progress, done, value); }};
        const auto both = [function = flat_function(loss)](In point) {
          const Tensors pair = function({point});
          return std::pair(pair.at(0), pair.at(1));
        };
        return ArrangedMinimum{has_gradient
                                   ? lifted(lbfgs_with_gradient)(both, initial, options)
                                   : lifted(lbfgs)(tensor_function(loss), initial, options),
                               nb::none()};
      },
      "loss"_a, "initial"_a, "has_gradient"_a, "iterations"_a, "corrections"_a,
      "gradient_tolerance"_a, optional_argument("progress"));
}

}  // namespace bk::python
