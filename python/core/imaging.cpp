// The radar's image formation, in bktensor.workloads.

#include "bk/workloads/imaging.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/variant.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using namespace workloads;

using OneOrMoreFiles = std::variant<std::filesystem::path, std::vector<std::filesystem::path>>;

PhaseHistory history_of(const Backend& backend, In samples, In frequencies, In positions,
                        In ranges) {
  return {backend.bk_tensor(samples), backend.bk_tensor(frequencies), backend.bk_tensor(positions),
          backend.bk_tensor(ranges)};
}

PhaseHistory history_in(const Backend& backend, const OneOrMoreFiles& files) {
  const auto* one = std::get_if<0>(&files);
  return load_phase_history(backend, one != nullptr ? std::vector{*one} : std::get<1>(files));
}

}  // namespace

void bind_imaging(nb::module_& module) {
  const auto backend = "backend"_a, history = "history"_a;
  const auto size = "size"_a = ImageGrid().size, spacing = "spacing"_a = ImageGrid().spacing;
  nb::class_<PhaseHistory>(module, "PhaseHistory",
                           "The echoes of a synthetic-aperture radar's flight, as spectra.")
      .def(nb::new_(lifted(history_of)), backend, "samples"_a, "frequencies"_a, "positions"_a,
           "reference_ranges"_a,
           "Complex [pulses, frequencies]; those frequencies in Hz, evenly spaced; the antenna's "
           "[pulses, 3] in metres from the scene's centre; and the range at which each pulse's "
           "echo has no delay.")
      .def_ro("samples", &PhaseHistory::samples, "Complex [pulses, frequencies].")
      .def_ro("frequencies", &PhaseHistory::frequencies, "In Hz, evenly spaced.")
      .def_ro("positions", &PhaseHistory::positions, "[pulses, 3]: the antenna's x, y and z.")
      .def_ro("reference_ranges", &PhaseHistory::reference_ranges,
              "[pulses]: the range at which an echo has no delay.");
  module.def("load_phase_history", lifted(history_in), backend, "files"_a,
             "Joins the pulses of .npz files that have a PhaseHistory's members, or of Gotcha's "
             ".mat files.");
  module.def("made_phase_history", lifted(made_phase_history), backend,
             "The echoes of a made scene of point reflectors, which outline three aircraft.");
  module.def(
      "backproject",
      lifted(+[](const Backend& on, const PhaseHistory& echoes, int64_t pixels, double metres,
                 In phases) {
        return backproject(on, echoes, {pixels, metres}, phases);
      }),
      backend, history, size, spacing, nb::kw_only(), optional_argument("phases"),
      "The complex image, with each pulse turned by its phase. It is for compile, grad and vmap: "
      "run eagerly, it stores arrays of [pulses, size, size].");
  module.def("image_entropy", lifted(image_entropy), backend, "image"_a,
             "-sum(q log q), where q is each pixel's share of the power.");
  nb::class_<RadarImage>(module, "RadarImage", "An image and its entropy, with what autofocus did.")
      .def_ro("image", &RadarImage::image, "Complex [size, size].")
      .def_ro("entropy", &RadarImage::entropy, "As image_entropy gives it.")
      .def_ro("initial_entropy", &RadarImage::initial_entropy, "Before autofocus.")
      .def_ro("phases", &RadarImage::phases, "The radians that autofocus added to each pulse.")
      .def_ro("iterations", &RadarImage::iterations, "Those that autofocus took.");
  module.def(
      "form_image",
      [](const Backend& on, const PhaseHistory& echoes, int64_t pixels, double metres,
         nb::handle window, bool autofocus, int64_t iterations, bool share_pulses,
         const Progress<double, double>& progress) {
        return lifted(form_image)(
            on, echoes,
            {{pixels, metres},
             window.is_none() ? std::nullopt : std::optional(window_called(window)),
             autofocus,
             iterations,
             share_pulses,
             [&](double share, double entropy) { report_progress(progress, share, entropy); }});
      },
      backend, history, size, spacing, nb::kw_only(), optional_argument("window"),
      "autofocus"_a = false, "iterations"_a = ImagingOptions().iterations, "share_pulses"_a = false,
      optional_argument("progress"),
      "Checks the history and forms its image, in bounded memory. With share_pulses, the ranks of "
      "a job "
      "each take some. progress takes the share of the work that is done, and under autofocus the "
      "entropy.");
}

}  // namespace bk::python
