// bktensor.fft.

#include "calls.hpp"

namespace bk::python {
namespace {

fft::Norm norm_named(std::optional<std::string_view> name) {
  if (!name || name == "backward") return fft::Norm::backward;
  if (name != "ortho" && name != "forward")
    throw ValueError("norm must be backward, ortho or forward, and not " + std::string(*name));
  return name == "ortho" ? fft::Norm::ortho : fft::Norm::forward;
}

template <Tensor (*transform)(In, const fft::FftOptions&)>
Tensor along_one(In x, std::optional<int64_t> n, int axis, std::optional<std::string_view> norm) {
  return transform(x, {n, axis, norm_named(norm)});
}

template <Tensor (*transform)(In, const fft::FftnOptions&)>
Tensor along_several(In x, const std::optional<Sizes>& s, const Axes& axes,
                     std::optional<std::string_view> norm) {
  return transform(x, {s ? shape_from(*s) : Shape(), axes, norm_named(norm)});
}

}  // namespace

void bind_fft(nb::module_ module) {
  const auto norm = "norm"_a.none() = "backward";
  const auto one = [&](const char* name, decltype(&along_one<fft::fft>) transform,
                       const char* doc) {
    module.def(name, lifted(transform), nb::arg(), nb::kw_only(), optional_argument("n"),
               "axis"_a = -1, norm, doc);
  };
  one("fft", along_one<fft::fft>, "The discrete Fourier transform along an axis.");
  one("ifft", along_one<fft::ifft>, "The inverse of fft.");
  one("rfft", along_one<fft::rfft>, "The first n // 2 + 1 bins of the transform of a real signal.");
  one("irfft", along_one<fft::irfft>, "The inverse of rfft. Give n for a signal of odd length.");
  one("hfft", along_one<fft::hfft>,
      "The real transform of a Hermitian signal, from its first half.");
  one("ihfft", along_one<fft::ihfft>, "The inverse of hfft.");
  const auto several = [&](const char* name, decltype(&along_several<fft::fftn>) transform,
                           const char* doc) {
    module.def(name, lifted(transform), nb::arg(), nb::kw_only(), optional_argument("s"),
               optional_argument("axes"), norm, doc);
  };
  several("fftn", along_several<fft::fftn>, "The transform along some axes, or all.");
  several("ifftn", along_several<fft::ifftn>, "The inverse of fftn.");
  several("rfftn", along_several<fft::rfftn>,
          "The transform of a real signal, with the last of the axes halved.");
  several("irfftn", along_several<fft::irfftn>, "The inverse of rfftn.");
  module.def("fftshift", quick(fft::fftshift), nb::arg(), nb::kw_only(), optional_argument("axes"),
             "The spectrum with the zero frequency in the middle.");
  module.def("ifftshift", quick(fft::ifftshift), nb::arg(), nb::kw_only(),
             optional_argument("axes"), "The inverse of fftshift.");
  const auto frequencies = [&](const char* name, decltype(&fft::fftfreq) make, const char* doc) {
    module.def(
        name,
        [make](int64_t n, double d, std::optional<DType> dtype, DeviceArgument place) {
          return lifted(make)(n, d, dtype.value_or(precision_of(place)), place);
        },
        nb::arg(), nb::kw_only(), "d"_a = 1.0, optional_argument("dtype"),
        optional_argument("device"), doc);
  };
  frequencies("fftfreq", fft::fftfreq,
              "The frequency of each bin of fft, for samples that are d apart.");
  frequencies("rfftfreq", fft::rfftfreq, "The frequency of each bin of rfft.");
}

}  // namespace bk::python
