// Reading and checking the echoes of a flight.

#include "phase_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

/// Of the step between frequencies. At the edge of the unambiguous range, a frequency that is this
/// far out turns its sample by a hundredth of a radian.
constexpr double max_unevenness = 0.003;

void check_finite(std::string_view name, const Tensor& values) {
  const Tensor bad = logical_not(isfinite(values));
  if (!any(bad).item<bool>()) return;
  const auto first = argmax(flatten(bad)).item<std::int64_t>();
  const std::int64_t columns = values.ndim() == 2 ? values.shape(1) : 1;
  throw ValueError(fmt::format(
      "{} has {}, first at {}", name, any(isnan(values)).item<bool>() ? "NaN" : "an infinity",
      to_string(values.ndim() == 2 ? Shape{first / columns, first % columns} : Shape{first})));
}

void check_even(const std::vector<double>& frequencies) {
  const double first = frequencies.front(), last = frequencies.back();
  const double step = (last - first) / std::max(static_cast<double>(frequencies.size()) - 1, 1.0);
  // Recordings often keep their frequencies in float32, or once did.
  const double rounding =
      std::numeric_limits<float>::epsilon() * std::max(std::abs(first), std::abs(last));
  for (std::size_t k = 0; k < frequencies.size(); ++k) {
    const double even = first + static_cast<double>(k) * step;
    if (std::abs(frequencies[k] - even) > std::max(max_unevenness * std::abs(step), rounding)) {
      throw ValueError(fmt::format(
          "the frequencies are not evenly spaced: number {} is {:.10g} Hz, where even steps from "
          "the first to the last give {:.10g}",
          k, frequencies[k], even));
    }
  }
}

/// MATLAB has no vectors, and what it saves keeps an axis of 1 when it is converted.
Tensor as_vector(const Tensor& x) {
  return x.ndim() == 2 && (x.shape(0) == 1 || x.shape(1) == 1) ? flatten(x) : x;
}

PhaseHistory from_npz(const Archive& file) {
  return {file.at("samples"), as_vector(file.at("frequencies")), file.at("positions"),
          as_vector(file.at("reference_ranges"))};
}

PhaseHistory from_gotcha(const Archive& file) {
  const Tensor& samples = file.at("data.fp");
  const Tensor x = as_vector(file.at("data.x")), y = as_vector(file.at("data.y")),
               z = as_vector(file.at("data.z"));
  if (x.shape() != y.shape() || x.shape() != z.shape())
    throw ValueError(fmt::format("x, y and z must have one shape, and are {}, {} and {}",
                                 describe(x), describe(y), describe(z)));
  return {permute_dims(samples), as_vector(file.at("data.freq")), stack({x, y, z}, -1),
          as_vector(file.at("data.r0"))};
}

PhaseHistory read_history(const Backend& backend, const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  if (extension != ".npz" && extension != ".mat")
    throw FileError(path.string() + ": a phase history must be a .npz or a .mat file");
  const Archive file = (extension == ".mat" ? load_mat : load_npz)(path, backend);
  try {
    PhaseHistory history = (extension == ".mat" ? from_gotcha : from_npz)(file);
    check_phase_history(history);
    return history;
  } catch (const TypeError& error) {
    throw FileError(path.string() + ": " + error.what());
  } catch (const ValueError& error) {
    throw FileError(path.string() + ": " + error.what());
  }
}

}  // namespace

void check_layout(const PhaseHistory& history) {
  const Tensor& samples = history.samples;
  if (!samples.has_value() || samples.ndim() != 2 || samples.size() == 0)
    throw ValueError("samples must be [pulses, frequencies], and not empty, but is " +
                     describe(samples));
  if (!is_complex(samples.dtype()))
    throw TypeError(
        "samples must be complex, since an image is made from their phases, but is real: " +
        describe(samples));
  const auto check = [&](std::string_view name, const Tensor& values, const Shape& shape) {
    if (!values.has_value() || values.shape() != shape) {
      throw ValueError(
          fmt::format("{} must have the shape {} to match samples, whose shape is {}, but is {}",
                      name, to_string(shape), to_string(samples.shape()), describe(values)));
    }
    if (is_complex(values.dtype()))
      throw TypeError(fmt::format("{} must be real, but is {}", name, describe(values)));
  };
  check("frequencies", history.frequencies, {samples.shape(1)});
  check("positions", history.positions, {samples.shape(0), 3});
  check("reference_ranges", history.reference_ranges, {samples.shape(0)});
}

void check_phase_history(const PhaseHistory& history) {
  check_layout(history);
  check_finite("samples", history.samples);
  check_finite("frequencies", history.frequencies);
  check_finite("positions", history.positions);
  check_finite("reference_ranges", history.reference_ranges);
  check_even(astype(history.frequencies, float64).to_vector<double>());
}

PhaseHistory pulses_of(const PhaseHistory& history, const Slice& pulses) {
  return {slice(history.samples, {pulses}), history.frequencies, slice(history.positions, {pulses}),
          slice(history.reference_ranges, {pulses})};
}

PhaseHistory moved_to(const Backend& backend, const PhaseHistory& history) {
  const auto precise = [&](const Tensor& x) { return astype(backend.bk_tensor(x), float64); };
  return {backend.bk_cast(history.samples), precise(history.frequencies),
          precise(history.positions), precise(history.reference_ranges)};
}

PhaseHistory load_phase_history(const Backend& backend,
                                const std::vector<std::filesystem::path>& files) {
  if (files.empty()) throw ValueError("load_phase_history: there are no files");
  Tensor frequencies;
  std::vector<Tensor> samples, positions, ranges;
  for (const std::filesystem::path& file : files) {
    const PhaseHistory part = read_history(backend, file);
    if (!frequencies.has_value()) frequencies = part.frequencies;
    if (part.frequencies.size() != frequencies.size() ||
        any(astype(part.frequencies, float32) != astype(frequencies, float32)).item<bool>())
      throw FileError(fmt::format("{}: its frequencies differ from those of {}", file.string(),
                                  files[0].string()));
    samples.push_back(part.samples);
    positions.push_back(part.positions);
    ranges.push_back(part.reference_ranges);
  }
  return {concat(samples), frequencies, concat(positions), concat(ranges)};
}

}  // namespace bk::workloads
