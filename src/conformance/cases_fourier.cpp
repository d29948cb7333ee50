#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

/// Half spectra of at least two bins.
Tensors spectra(Operands& make) {
  const Shape shape = make.cube();
  return {make.values({shape[0], shape[1], shape[2] + 1})};
}

}  // namespace

Cases fourier_cases() {
  using enum Accuracy;
  return {
      {"fft", every_dtype, one_cube, spectrum, BK_ACTION(fft::fft(x[0]))},
      {"fft.padded", every_dtype, one_cube, spectrum,
       BK_ACTION(fft::fft(x[0], {.length = 20, .axis = 1, .norm = fft::Norm::ortho}))},
      {"ifft", every_dtype, one_cube, spectrum,
       BK_ACTION(fft::ifft(x[0], {.length = 4, .norm = fft::Norm::forward}))},
      {"irfft", every_dtype, spectra, spectrum, BK_ACTION(fft::irfft(x[0]))},
      {"irfft.odd", every_dtype, spectra, spectrum,
       BK_ACTION(fft::irfft(x[0], {.length = 7, .axis = 1}))},
      {"hfft", precisions | complexes, spectra, spectrum,
       BK_ACTION(fft::hfft(x[0], {.length = 7}))},
      {"ihfft", precisions, one_cube, spectrum, BK_ACTION(fft::ihfft(x[0], {.axis = 1}))},
      {"fftn", every_dtype, one_cube, spectrum, BK_ACTION(fft::fftn(x[0], {.lengths = {6, 10}}))},
      {"ifftn", every_dtype, one_cube, spectrum, BK_ACTION(fft::ifftn(x[0], {.axes = {2, 0}}))},
      {"irfftn", every_dtype, spectra, spectrum, BK_ACTION(fft::irfftn(x[0], {.axes = {1, 2}}))},
      {"irfftn.reordered", every_dtype, spectra, spectrum,
       BK_ACTION(fft::irfftn(x[0], {.lengths = {4, 3, 5}, .axes = {2, 0, 1}}))},
      {"bk_fft", every_dtype, one_cube, spectrum, BK_ACTION(b.bk_fft(x[0]))},
      {"bk_ifft", every_dtype, one_cube, spectrum, BK_ACTION(b.bk_ifft(x[0]))},
      {"bk_irfft", every_dtype, spectra, spectrum, BK_ACTION(b.bk_irfft(x[0], 21))},
      {"bk_fftn", every_dtype, one_tensor, spectrum, BK_ACTION(b.bk_fftn(x[0]))},
      {"bk_ifftn", every_dtype, one_cube, spectrum, BK_ACTION(b.bk_ifftn(x[0], {-2, -1}, "ortho"))},
      {"rfft", reals, one_cube, spectrum,
       BK_ACTION(fft::rfft(x[0], {.axis = 1, .norm = fft::Norm::forward}))},
      {"rfftn", reals, one_cube, spectrum, BK_ACTION(fft::rfftn(x[0], {.axes = {2, 1}}))},
      {"bk_rfft", reals, one_cube, spectrum, BK_ACTION(b.bk_rfft(x[0]))},
      {"fftshift", every_dtype, one_tensor, exact, BK_ACTION(fft::fftshift(x[0]))},
      {"ifftshift", every_dtype, one_cube, exact, BK_ACTION(fft::ifftshift(x[0], {1, 2}))},
      {"fftfreq", floats, one_cube, each,
       BK_ACTION(fft::fftfreq(x[0].shape(1), 0.3, x[0].dtype(), b))},
      {"rfftfreq", floats, one_cube, each,
       BK_ACTION(fft::rfftfreq(x[0].shape(1), 0.3, x[0].dtype(), b))},
  };
}

}  // namespace bk::conformance
