#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bk/tensor.hpp"

/// Signal processing, with the names, defaults and results of `scipy.signal`.
namespace bk::signal {

// Windows.

/// A window by its name in SciPy, with its parameters in SciPy's order: `"hann"`,
/// `{"kaiser", {8.6}}`. A name that ends in "_symmetric" or "_periodic" always has that symmetry.
struct Window {
  Window(const char* called) : name(called) {}
  Window(std::string called, std::vector<double> values = {})
      : name(std::move(called)), parameters(std::move(values)) {}

  std::string name;
  std::vector<double> parameters;
};

enum class Symmetry : std::uint8_t {
  periodic,   ///< For spectra: the symmetric window of one more sample, without its last.
  symmetric,  ///< For the design of filters, and for apertures.
};

/// The `length` samples of a window. They are worked out in float64, and rounded to `dtype`.
BK_API Tensor get_window(const Window& window, std::int64_t length,
                         Symmetry symmetry = Symmetry::periodic, DType dtype = default_precision(),
                         Device& device = default_device());

/// The names that `get_window` takes, without their other spellings.
BK_API std::vector<std::string_view> window_names();

}  // namespace bk::signal
