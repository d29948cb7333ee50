// bktensor.workloads.

#include <nanobind/stl/array.h>

#include "bk/workloads/glmm.hpp"
#include "bk/workloads/matrix.hpp"
#include "bk/workloads/radar.hpp"
#include "bk/workloads/scattering.hpp"
#include "calls.hpp"

namespace bk::python {
namespace {

using namespace workloads;
using On = const Backend&;

RadarScene scene_of(On backend, int64_t width, int64_t height,
                    const std::optional<std::vector<std::array<double, 3>>>& sources, int count) {
  RadarJob job = line_array(width, height, sources ? 0 : count);
  for (const auto& [y, x, phase] : sources.value_or(std::vector<std::array<double, 3>>()))
    job.sources.push_back({y, x, phase});
  return radar_scene(backend, job);
}

void bind_radar_and_matrix(nb::module_& module) {
  const auto backend = "backend"_a;
  const nb::class_<RadarScene> scene(module, "RadarScene",
                                     "The pixels and sources of a radar job, on a backend.");
  module.def("radar_scene", lifted(scene_of), backend, "width"_a = 200, "height"_a = 200,
             nb::kw_only(), optional_argument("sources"), "count"_a = 5,
             "Each source is (y, x, phase). Without them, count of them stand in a line at the "
             "left edge.");
  module.def("radar_field", lifted(radar_field), backend, "scene"_a, "time"_a,
             "The sum over sources of cos(2 pi (distance + time) + time * phase).");
  module.def("matrix_entries", matrix_entries, "count"_a,
             "Integers from 0 to 10, as NumPy's legacy randint gives after seed(42).");
  module.def("doubled", lifted(doubled), backend, "matrix"_a, "Twice the matrix.");
  module.def("added", lifted(+[](On on, In b, In c) {
               Tensor total = b;
               add_in_place(on, total, c);
               return total;
             }),
             backend, "b"_a, "c"_a, "b + c.");
  module.def("product", lifted(product), backend, "a"_a, "b"_a, "The matrix product.");
}

GlmmData data_of(On backend, In response, In predictors, In group, std::optional<int64_t> groups) {
  if (response.ndim() != 1 || predictors.ndim() != 2 || predictors.shape(0) != response.size() ||
      group.shape() != response.shape() || !is_integer(group.dtype()))
    throw ValueError("GlmmData: the response [n], predictors [n, k] and integer group [n] are " +
                     describe(response) + ", " + describe(predictors) + " and " + describe(group));
  if (any(group < 0).item<bool>()) throw ValueError("GlmmData: the groups are numbered from 0");
  return {backend.bk_cast(response), backend.bk_cast(predictors), backend.bk_tensor(group),
          groups ? *groups : max(group).item<int64_t>() + 1};
}

GlmmPosterior posterior_of(On backend, const GlmmData& data, std::string_view priors) {
  if (priors != "standardized" && priors != "raw")
    throw ValueError("priors must be standardized or raw, and not " + std::string(priors));
  return {backend, data, priors == "raw" ? GlmmPriors::raw : GlmmPriors::standardized};
}

void bind_glmm(nb::module_& module) {
  const auto backend = "backend"_a, data = "data"_a;
  nb::class_<GlmmData>(module, "GlmmData",
                       "The observations of a Gaussian model with a random intercept.")
      .def(nb::new_(lifted(data_of)), backend, "response"_a, "predictors"_a, "group"_a,
           optional_argument("groups"),
           "Column 0 of the predictors is all ones. The groups are integers from 0.")
      .def_ro("response", &GlmmData::response, "[observations].")
      .def_ro("predictors", &GlmmData::predictors, "[observations, coefficients].")
      .def_ro("group", &GlmmData::group, "Each observation's, from 0.")
      .def_ro("groups", &GlmmData::groups, "Their number.");
  module.def("glmm_generated_data", lifted(glmm_generated_data), backend, "groups"_a = 32,
             "12 observations a group, with one predictor beside the intercept.");
  module.def("glmm_test_point", lifted(glmm_test_point), backend, data,
             "A theta, which is [beta, log tau, u, log sigma].");
  module.def("glmm_log_density", lifted(glmm_log_density), backend, data, "theta"_a,
             "The log density of theta and the response.");
  module.def("glmm_gradient", lifted(glmm_gradient), backend, data, "theta"_a,
             "Its gradient, from the formula.");
  nb::class_<GlmmPosterior>(module, "GlmmPosterior",
                            "The posterior in coordinates that suit a sampler.")
      .def(nb::new_(lifted(posterior_of)), backend, data, "priors"_a = "standardized",
           "The priors are on the 'standardized' data or on the 'raw'.")
      .def("origin", lifted(&GlmmPosterior::origin), "The coordinates that are all 0.")
      .def("log_density", lifted(&GlmmPosterior::log_density), "coordinates"_a, "For sample_nuts.")
      .def("parameters", lifted(&GlmmPosterior::parameters), "coordinates"_a,
           "[beta, tau, sigma, u], in the data's units.");
}

SharedWavelet wavelet_named(std::string_view name) {
  if (name != "first" && name != "second")
    throw ValueError("shared must be first or second, and not " + std::string(name));
  return name == "first" ? SharedWavelet::first : SharedWavelet::second;
}

void bind_scattering(nb::module_& module) {
  const auto backend = "backend"_a;
  const auto orientations = "orientations"_a = ScatteringOptions().orientations,
             edge = "edge"_a = true, shared = "shared"_a = "first";
  nb::class_<Scattering>(module, "Scattering",
                         "S0 to S4 and their errors, each with the axes [images, masks, ...].")
      .def_ro("values", &Scattering::values, "S0 to S4, each [images, masks, ...].")
      .def_ro("errors", &Scattering::errors, "The error of each value.");
  module.def("scattering",
             lifted(+[](On on, In images, int count, std::optional<int> scales, bool inner,
                        std::string_view wavelet, In mask) {
               return scattering(on, images, {count, scales, inner, wavelet_named(wavelet), mask});
             }),
             backend, "images"_a, nb::kw_only(), orientations, optional_argument("scales"), edge,
             shared, optional_argument("mask"),
             "The scattering covariance of [H, W] or [images, H, W].");
  module.def("scattering_loss",
             lifted(+[](On on, In images, const Scattering& target, int count,
                        std::optional<int> scales, bool inner, std::string_view wavelet, In mask) {
               return scattering_loss(on, images, target,
                                      {count, scales, inner, wavelet_named(wavelet), mask});
             }),
             backend, "images"_a, "target"_a, nb::kw_only(), orientations,
             optional_argument("scales"), edge, shared, optional_argument("mask"),
             "The mean squared distance from the target's statistics, in units of their errors.");
  nb::class_<Synthesis>(module, "Synthesis", "A new image, with its loss and that of noise.")
      .def_ro("image", &Synthesis::image, "With the shape of the target.")
      .def_ro("noise_loss", &Synthesis::noise_loss,
              "That of Gaussian noise with the target's mean and sd.")
      .def_prop_ro(
          "loss", [](const Synthesis& self) { return self.levels.back().loss; },
          "That of the image.");
  module.def(
      "synthesize",
      [](On on, const Operand& target, int count, bool inner, std::string_view wavelet, int levels,
         int64_t iterations, const Progress<double, double>& progress) {
        return lifted(synthesize)(on, target,
                                  {count, wavelet_named(wavelet), inner, levels, iterations,
                                   [&](const SynthesisLevel& level, double share) {
                                     report_progress(progress, share, level.loss);
                                   }});
      },
      backend, "target"_a, nb::kw_only(), orientations, edge, shared,
      "levels"_a = SynthesisOptions().levels, "iterations"_a = SynthesisOptions().iterations,
      optional_argument("progress"),
      "A new image with the statistics of the target. progress takes the share of the work that is "
      "done, and the loss.");
}

}  // namespace

void bind_workloads(nb::module_ module) {
  bind_radar_and_matrix(module);
  bind_imaging(module);
  bind_detection(module);
  bind_glmm(module);
  bind_scattering(module);
}

}  // namespace bk::python
