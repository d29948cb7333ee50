// The radar's detection chain, in bktensor.workloads.

#include "bk/workloads/detection.hpp"

#include <nanobind/stl/variant.h>

#include "calls.hpp"

namespace bk::python {
namespace {

using namespace workloads;

/// For both axes, or for range and for Doppler.
using BinCounts = std::variant<int, std::pair<int, int>>;

CfarReach reach_from(const BinCounts& given) {
  if (const int* both = std::get_if<0>(&given)) return {*both, *both};
  return {std::get<1>(given).first, std::get<1>(given).second};
}

CfarOptions cfar_options(std::string_view kind, double rate, const BinCounts& guard,
                         const BinCounts& training, double rank) {
  if (kind != "os" && kind != "ca")
    throw ValueError(
        "the kind of CFAR must be os (ordered-statistic) or ca (cell-averaging), and not " +
        std::string(kind));
  return {kind == "os" ? CfarKind::ordered_statistic : CfarKind::cell_averaging, rate,
          reach_from(guard), reach_from(training), rank};
}

AngleMethod angle_method_named(std::string_view name) {
  if (name != "beam" && name != "mvdr" && name != "music")
    throw ValueError("angles must be beam, mvdr or music, and not " + std::string(name));
  return name == "beam"   ? AngleMethod::beam
         : name == "mvdr" ? AngleMethod::mvdr
                          : AngleMethod::music;
}

void bind_radar_records(nb::module_& module) {
  nb::class_<FmcwRadar>(module, "FmcwRadar", "A chirp-sequence radar, in Hz and seconds.")
      .def(
          nb::init<double, double, double, double, int>(), "carrier"_a, "slope"_a, "sample_rate"_a,
          "chirp_period"_a, "transmitters"_a = 1,
          "The chirp period is from a chirp to the next of the same transmitter. Transmitters take "
          "turns, and each has the next equal share of the channels.")
      .def_ro("carrier", &FmcwRadar::carrier, "In Hz.")
      .def_ro("slope", &FmcwRadar::slope, "Of a chirp's frequency, in Hz a second.")
      .def_ro("sample_rate", &FmcwRadar::sample_rate, "Complex samples a second.")
      .def_ro("chirp_period", &FmcwRadar::chirp_period,
              "The seconds from a chirp to the next of the same transmitter.")
      .def_ro("transmitters", &FmcwRadar::transmitters, "They take even turns within a period.")
      .def("range_bin", range_bin, "samples"_a, "The metres from one range bin to the next.")
      .def("velocity_bin", velocity_bin, "chirps"_a,
           "The metres a second from one Doppler bin to the next.");
  nb::class_<RangeDoppler>(module, "RangeDoppler",
                           "The spectrum [..., channels, Doppler, range], and its power summed "
                           "over the channels. The bins are in the order of fft.")
      .def_ro("spectrum", &RangeDoppler::spectrum, "[..., channels, Doppler bins, range bins].")
      .def_ro("power", &RangeDoppler::power, "Summed over the channels.");
  nb::class_<Detection>(module, "Detection",
                        "A target, in metres, metres a second away from the radar, degrees from "
                        "broadside and decibels.")
      .def_ro("range", &Detection::range, "In metres.")
      .def_ro("velocity", &Detection::velocity, "In metres a second, and positive if it recedes.")
      .def_ro("angle", &Detection::angle, "In degrees from broadside, or NaN for one channel.")
      .def_ro("snr_db", &Detection::snr_db, "power_db less the noise around the cell.")
      .def_ro("power_db", &Detection::power_db, "The target's share of its cell's power.")
      .def("__repr__", [](const Detection& self) {
        return nb::str(
                   "Detection(range={:.6g}, velocity={:.6g}, angle={:.2f}, snr_db={:.1f}, "
                   "power_db={:.1f})")
            .format(self.range, self.velocity, self.angle, self.snr_db, self.power_db);
      });
  nb::class_<DetectedFrame>(module, "DetectedFrame",
                            "A frame's detections, the strongest first, and its map of power.")
      .def_prop_ro(
          "detections", [](const DetectedFrame& self) { return self.detections; },
          "The strongest first.")
      .def_ro("power", &DetectedFrame::power, "[Doppler bins, range bins].");
}

}  // namespace

void bind_detection(nb::module_& module) {
  bind_radar_records(module);
  const DetectionOptions usual;
  const auto backend = "backend"_a, cells = "cells"_a, angles = "angles"_a;
  const auto window = "window"_a = usual.window.name,
             rate = "false_alarm_rate"_a = usual.cfar.false_alarm_rate,
             guard = "guard"_a = usual.cfar.guard.range,
             training = "training"_a = usual.cfar.training.range, rank = "rank"_a = usual.cfar.rank;
  module.def(
      "range_doppler",
      [](const Backend& on, const Operand& frames, nb::handle taper) {
        return lifted(range_doppler)(on, frames, window_called(taper));
      },
      backend, "frames"_a, nb::kw_only(), window,
      "Windowed FFTs over the samples and the chirps of complex [..., chirps, channels, samples].");
  module.def(
      "cfar",
      [](const Backend& on, const Operand& power, int64_t channels, std::string_view kind,
         double chance, const BinCounts& skipped, const BinCounts& used, double share,
         nb::handle taper) {
        return lifted(cfar)(on, power, channels, cfar_options(kind, chance, skipped, used, share),
                            window_called(taper));
      },
      backend, "power"_a, "channels"_a, nb::kw_only(), "kind"_a = "os", rate, guard, training, rank,
      window,
      "Whether each cell of a map that is summed over this many channels exceeds its "
      "threshold. The "
      "kind is 'os' or 'ca'. guard and training are bins on each side: one number, or "
      "(range, Doppler).");
  module.def("beam_spectrum", lifted(beam_spectrum), backend, cells, angles,
             "The power of a beam over [..., channels], at each of the angles in degrees.");
  module.def(
      "mvdr_spectrum", lifted(mvdr_spectrum), backend, cells, angles,
      "Capon's estimate of the power in [..., channels] from each of the angles in degrees.");
  module.def("music_spectrum", lifted(music_spectrum), backend, cells, angles, "sources"_a,
             "The MUSIC spectrum of [..., channels] at each of the angles in degrees.");
  nb::class_<Detector>(module, "Detector",
                       "The whole chain, which is compiled at the first frame of each shape.")
      .def(nb::new_([](const Backend& on, const FmcwRadar& radar, std::string_view kind,
                       double chance, const BinCounts& skipped, const BinCounts& used, double share,
                       nb::handle taper, std::string_view method, int targets, double decibels) {
             return Detector(
                 on, radar,
                 {window_called(taper), cfar_options(kind, chance, skipped, used, share),
                  angle_method_named(method), targets, decibels});
           }),
           backend, "radar"_a, nb::kw_only(), "cfar"_a = "os", rate, guard, training, rank, window,
           "angles"_a = "beam", "targets_per_cell"_a = usual.targets_per_cell,
           "dynamic_range"_a = usual.dynamic_range,
           "angles is 'beam', 'mvdr' or 'music'. dynamic_range is the most decibels that a target "
           "may lie "
           "below the strongest in its cell. The rest are as for cfar.")
      .def("__call__", lifted(&Detector::operator()), "frame"_a,
           "Finds the targets in complex [chirps, channels, samples].");
}

}  // namespace bk::python
