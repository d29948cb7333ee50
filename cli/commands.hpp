#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "bk/compare.hpp"
#include "bk/mcmc.hpp"
#include "bk/settings.hpp"
#include "bk/workloads/scattering.hpp"

/// Each subcommand, and what the command line gives it. A failure is an exception.
namespace bk::cli {

/// A failure that the command's own report has already told of.
struct ReportedFailure : std::exception {};

struct CommonOptions {
  Settings settings;
  bool json = false;
};

void run_devices(const CommonOptions& common);

struct MatrixOptions {
  std::optional<Shape> shape;
  std::filesystem::path plot;
};

void run_matrix(const CommonOptions& common, const MatrixOptions& options);

struct MatrixFileOptions {
  std::vector<std::string> files;
  std::string op;
  std::filesystem::path out;
};

void run_matrix_files(const CommonOptions& common, const MatrixFileOptions& options);

/// Without `groups`, it tries several sizes.
void check_glmm(const CommonOptions& common, std::optional<std::int64_t> groups);

struct GlmmFitOptions {
  std::filesystem::path file;
  std::string encoding = "UTF-8";
  std::string response;
  std::string group;
  std::vector<std::string> predictors;
  std::int64_t groups = 32;  ///< Of the generated data.
  bool raw_priors = false;
  bool shard = false;
  mcmc::NutsOptions sampler;
  std::filesystem::path out;
  std::filesystem::path plot;
};

void fit_glmm(const CommonOptions& common, const GlmmFitOptions& options);

struct ScatterOptions {
  std::filesystem::path image;
  std::filesystem::path mask;
  std::string hdu, mask_hdu;  ///< Of FITS files.
  std::filesystem::path out;
  workloads::ScatteringOptions statistics;
  int levels = workloads::SynthesisOptions().levels;
  std::int64_t iterations = workloads::SynthesisOptions().iterations;
  std::uint64_t seed = 1;
};

void scatter_stats(const CommonOptions& common, const ScatterOptions& options);
void scatter_synthesize(const CommonOptions& common, const ScatterOptions& options);

struct ModelOptions {
  std::filesystem::path model;
  std::vector<std::filesystem::path> paths;  ///< Of the inputs, or of the folders to test.
  std::filesystem::path out;
  std::string format = "npy";
  std::optional<std::uint64_t> seed;
  Tolerance tolerance;
};

void model_info(const CommonOptions& common, const ModelOptions& options);
void model_run(const CommonOptions& common, const ModelOptions& options);
void model_test(const CommonOptions& common, const ModelOptions& options);

struct ConformOptions {
  std::string filter = "*";
  std::uint64_t seed = 1;
  std::filesystem::path junit;
};

/// A trial that fails is a failure of the command, after the report is printed.
void run_conform(const CommonOptions& common, const ConformOptions& options);

}  // namespace bk::cli
