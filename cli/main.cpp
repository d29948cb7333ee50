// The command line.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "bk/distributed.hpp"
#include "commands.hpp"
#include "mixed/options.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "values.hpp"

namespace bk::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", BK_VERSION);
    app_.require_subcommand(0, 1);
    on_first_rank(add_command("devices", "List each backend and its devices"),
                  [this] { run_devices(common_); });
    add_radar(app_, common_);
    add_matrix();
    add_glmm();
    add_scatter();
    add_model();
    add_conform();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(std::string(error.what()) + ". See --help");
    }
    if (app_.get_subcommands().empty()) std::cout << app_.help();
    return 0;
  }

 private:
  CLI::App& add_command(const std::string& name, const std::string& help,
                        CLI::App* parent = nullptr) {
    return cli::add_command(parent != nullptr ? *parent : app_, name, help, common_);
  }

  void add_matrix() {
    CLI::App& command = add_command("matrix",
                                    "Check and time small matrix jobs on each backend, or add or "
                                    "multiply the matrices in two files");
    auto* files =
        command
            .add_option("files", matrix_files_.files,
                        "A and B: .npy, .npz, .npz:MEMBER, .mtx or .mtx.gz. They keep their "
                        "dtypes unless --precision is given")
            ->type_name("FILE");
    command.add_option("--op", matrix_files_.op, "What to do with A and B")
        ->check(CLI::IsMember({"add", "matmul"}))
        ->needs(files);
    add_option(command, "--out", "FILE", "Write the result as .npy, .npz or .mtx",
               [this](const std::string& text) { matrix_files_.out = text; })
        ->needs(files);
    add_option(command, "--size", "N|RxC",
               "Rows and columns (default 8 for the doubling, and 128 for the rest)",
               [this](const std::string& text) { matrix_.shape = parse_size(text); })
        ->excludes(files);
    add_option(command, "--plot", "FILE", "Write the times as an SVG bar chart",
               [this](const std::string& text) { matrix_.plot = text; })
        ->excludes(files);
    on_first_rank(command, [this] {
      matrix_files_.files.empty() ? run_matrix(common_, matrix_)
                                  : run_matrix_files(common_, matrix_files_);
    });
  }

  void add_glmm() {
    constexpr std::int64_t max_groups = 10'000'000;
    CLI::App& parent =
        add_command("glmm", "Linear and generalised linear mixed models, by default in float64");
    parent.require_subcommand(1);
    CLI::App& check =
        add_command("check", "Compare four ways to the gradient, in error and in time", &parent);
    add_count(check, "--groups", "One size, in place of 2, 4, 8, 16 and 32 groups", check_groups_,
              1, max_groups);
    on_first_rank(check, [this] { check_glmm(common_, check_groups_); });

    CLI::App& fit = add_command("fit", "Fit a model to a CSV file, or to generated data", &parent);
    auto* file =
        fit.add_option("file", fit_.file, "A .csv or .csv.gz with a header")->type_name("FILE");
    fit.add_option("--response", fit_.response, "In place of --formula: the column to explain")
        ->type_name("COLUMN")
        ->needs(file);
    fit.add_option("--group", fit_.group, "With --response: the column of group labels")
        ->type_name("COLUMN")
        ->needs(file);
    fit.add_option("--predictors", fit_.predictors, "Columns of numbers or text (default: none)")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(file);
    fit.add_option("--encoding", fit_.encoding, "Of the file, such as windows-1252 (default UTF-8)")
        ->type_name("NAME")
        ->needs(file);
    add_count(fit, "--groups", "Of the generated data (default 32)", fit_.groups, 1, max_groups)
        ->excludes(file);
    add_option(fit, "--priors", "ON", "The data that the priors apply to (default standardized)",
               [this](const std::string& text) { fit_.raw_priors = text == "raw"; })
        ->check(CLI::IsMember({"standardized", "standardised", "raw"}));
    mcmc::NutsOptions& sampler = fit_.sampler;
    add_count(fit, "--chains", "Default 4", sampler.chains, 1, 1024);
    add_count(fit, "--warmup", "Transitions that tune each chain (default 1000)", sampler.warmup, 0,
              INT32_MAX);
    add_count(fit, "--draws", "Kept from each chain (default 1000)", sampler.draws, 1, INT32_MAX);
    add_count(fit, "--seed", "Default 1", sampler.seed, 0, INT64_MAX);
    add_option(fit, "--target-acceptance", "P", "Higher takes smaller steps (default 0.8)",
               [&](const std::string& text) {
                 sampler.target_acceptance = parse_number("--target-acceptance", text);
                 if (sampler.target_acceptance <= 0 || sampler.target_acceptance >= 1)
                   throw UsageError("--target-acceptance: " + text + " is not between 0 and 1");
               });
    fit.add_flag("--shard", fit_.shard, "Under mpirun, share out the rows in place of the chains");
    fit.add_option("--out", fit_.out, "Write the draws as NAME_1.csv and so on, one for each chain")
        ->type_name("NAME.csv");
    fit.add_option("--plot", fit_.plot, "Write the fit's plots as SVG")->type_name("FILE");
    add_formula_options(fit, formula_);
    fit.callback([this, &fit] {
      check_choice_of_model(fit, formula_);
      fit.count("--formula") > 0 ? fit_formula(common_, fit_, formula_) : fit_glmm(common_, fit_);
    });
  }

  void add_scatter() {
    CLI::App& parent = add_command(
        "scatter", "The scattering covariance of an image, and new images that share it");
    parent.require_subcommand(1);
    CLI::App& stats =
        add_command("stats", "Compute S0 to S4 and their errors, by default in float64", &parent);
    CLI::App& synthesize = add_command(
        "synthesize", "Make a new image with the same statistics, by default in float32", &parent);
    workloads::ScatteringOptions& chosen = scatter_.statistics;
    for (CLI::App* command : {&stats, &synthesize}) {
      command->add_option("image", scatter_.image, "A PNG, JPEG, TIFF, FITS or .npy file")
          ->type_name("IMAGE")
          ->required();
      command
          ->add_option("--hdu", scatter_.hdu,
                       "Of a FITS file: a number from 0, NAME or NAME,VERSION (default: the first "
                       "with an image)")
          ->type_name("HDU");
      add_count(*command, "--orientations", "Of the wavelets (default 4)", chosen.orientations, 1,
                64);
      command->add_flag_callback(
          "--no-edge", [&] { chosen.edge = false; }, "Average over the outer two pixels too");
      add_option(*command, "--shared", "WAVELET",
                 "The one that both factors of S4 have (default first; textbooks have second)",
                 [&](const std::string& text) {
                   chosen.shared = text == "first" ? workloads::SharedWavelet::first
                                                   : workloads::SharedWavelet::second;
                 })
          ->check(CLI::IsMember({"first", "second"}));
    }
    add_count(stats, "--scales", "By default, as many as the size suits", chosen.scales, 1, 64);
    CLI::Option* mask =
        stats.add_option("--mask", scatter_.mask, "Weights of the pixels, in any of those formats")
            ->type_name("FILE");
    stats.add_option("--mask-hdu", scatter_.mask_hdu, "As --hdu, for the mask")
        ->type_name("HDU")
        ->needs(mask);
    stats.add_option("--out", scatter_.out, "Write the statistics as .npz")->type_name("FILE");
    on_first_rank(stats, [this] { scatter_stats(common_, scatter_); });
    add_count(synthesize, "--levels", "The most resolutions, from coarse to fine (default 4)",
              scatter_.levels, 1, 64);
    add_count(synthesize, "--iterations", "At each level (default 300)", scatter_.iterations, 0,
              INT32_MAX);
    add_count(synthesize, "--seed", "Of the starting noise (default 1)", scatter_.seed, 0,
              INT64_MAX);
    synthesize.add_option("--out", scatter_.out, "Write the new image as .png, .fits or .npy")
        ->type_name("FILE")
        ->required();
    on_first_rank(synthesize, [this] { scatter_synthesize(common_, scatter_); });
  }

  void add_model() {
    CLI::App& parent = add_command("model", "Run an ONNX or CONNX model, in its own dtypes");
    parent.require_subcommand(1);
    CLI::App& info = add_command("info", "List a model's inputs and outputs", &parent);
    CLI::App& run = add_command("run", "Run a model on tensors in files", &parent);
    CLI::App& test =
        add_command("test", "Check models against the results stored beside them", &parent);
    for (CLI::App* command : {&info, &run})
      command
          ->add_option("model", model_.model,
                       "An .onnx file, or a folder with model.onnx or model.connx")
          ->type_name("MODEL")
          ->required();
    run.add_option("inputs", model_.paths, "A .npy, .pb or .data file for each input, in order")
        ->type_name("INPUT");
    auto* out = run.add_option("--out", model_.out,
                               "Write output_0.npy and so on here, and not to the screen")
                    ->type_name("DIR");
    run.add_option("--format", model_.format, "Of those files (default npy)")
        ->check(CLI::IsMember({"npy", "pb", "data"}))
        ->needs(out);
    add_count(run, "--seed", "Of its random ops (default: new at each run)", model_.seed, 0,
              INT64_MAX);
    test.add_option("folders", model_.paths,
                    "Each has a model and test_data_set_0, or has such folders")
        ->type_name("DIR")
        ->required();
    for (auto [name, bound] : {std::pair("--rtol", &model_.tolerance.relative),
                               {"--atol", &model_.tolerance.absolute}}) {
      add_option(test, name, "X", fmt::format("Default {}", *bound),
                 [flag = name, value = bound](const std::string& text) {
                   *value = parse_number(flag, text);
                   if (*value < 0) throw UsageError(fmt::format("{}: {} is negative", flag, text));
                 });
    }
    on_first_rank(info, [this] { model_info(common_, model_); });
    on_first_rank(run, [this] { model_run(common_, model_); });
    on_first_rank(test, [this] { model_test(common_, model_); });
  }

  void add_conform() {
    CLI::App& command = add_command(
        "conform", "Check a backend against the reference one, in every dtype and both precisions");
    add_option(command, "--filter", "GLOB",
               "An op, such as 'bk_*', or trials, such as 'sum*/float32/*'",
               [this](const std::string& text) { conform_.filter = text; });
    add_count(command, "--seed", "Of the operands (default 1)", conform_.seed, 0, INT64_MAX);
    add_option(command, "--junit", "FILE", "Also write a JUnit XML report",
               [this](const std::string& text) { conform_.junit = text; });
    on_first_rank(command, [this] { run_conform(common_, conform_); });
  }

  CLI::App app_{"Runs bktensor's workloads on any backend", "bk"};
  CommonOptions common_;
  MatrixOptions matrix_;
  std::optional<std::int64_t> check_groups_;
  GlmmFitOptions fit_;
  FormulaOptions formula_;
  ScatterOptions scatter_;
  ModelOptions model_;
  ConformOptions conform_;
  MatrixFileOptions matrix_files_;
};

struct Discard : std::streambuf {
  int overflow(int /*character*/) override { return 0; }
};

int report(const std::string& message, int status) {
  // Rank 0 prints the message of whichever rank failed first. If MPI cannot start, each prints its
  // own.
  std::string agreed = message;
  try {
    agreed = distributed::abandon(message);
  } catch (const BackendError&) {
  }
  std::cerr << "bk: " << agreed << '\n';
  return status;
}

}  // namespace
}  // namespace bk::cli

int main(int argc, char** argv) {
  using namespace bk::cli;
  // A write past the file size limit then fails like any other, and its draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (bk::distributed::rank() != 0) {
      static auto& discard = *new Discard;  // The streams are flushed after statics are gone.
      std::cout.rdbuf(&discard);
      std::cerr.rdbuf(&discard);
    }
    const int status = CommandLine().run(argc, argv);
    bk::distributed::barrier();
    return std::cout.flush() ? status : report("cannot write to standard output", 1);
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const ReportedFailure&) {
    return 1;
  } catch (const Interrupted& interruption) {
    return report(interruption.what(), 128 + interruption.signal);
  } catch (const std::bad_alloc&) {
    return report("out of memory on the host", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
