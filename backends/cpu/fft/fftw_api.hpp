#pragma once

#include <fftw3.h>

#include <algorithm>
#include <vector>

#include "bk/plugin/work.hpp"

/// FFTW's interface in either precision, for the backend and for the program that measures plans.
namespace bk::cpu::fftw {

// FFTW has one set of names for each precision.
#define BK_FFTW_NAMES(Name, Element, prefix)                                  \
  struct Name {                                                               \
    using Real = Element;                                                     \
    using Complex = prefix##_complex;                                         \
    using Plan = prefix##_plan;                                               \
    static constexpr auto init_threads = prefix##_init_threads;               \
    static constexpr auto set_parallel_loop = prefix##_threads_set_callback;  \
    static constexpr auto plan_with_nthreads = prefix##_plan_with_nthreads;   \
    static constexpr auto planner_nthreads = prefix##_planner_nthreads;       \
    static constexpr auto set_timelimit = prefix##_set_timelimit;             \
    static constexpr auto export_wisdom = prefix##_export_wisdom_to_string;   \
    static constexpr auto import_wisdom = prefix##_import_wisdom_from_string; \
    static constexpr auto forget_wisdom = prefix##_forget_wisdom;             \
    static constexpr auto destroy_plan = prefix##_destroy_plan;               \
    static constexpr auto plan_c2c = prefix##_plan_guru64_dft;                \
    static constexpr auto plan_r2c = prefix##_plan_guru64_dft_r2c;            \
    static constexpr auto plan_c2r = prefix##_plan_guru64_dft_c2r;            \
    static constexpr auto execute_c2c = prefix##_execute_dft;                 \
    static constexpr auto execute_r2c = prefix##_execute_dft_r2c;             \
    static constexpr auto execute_c2r = prefix##_execute_dft_c2r;             \
  }
BK_FFTW_NAMES(Single, float, fftwf);
BK_FFTW_NAMES(Double, double, fftw);
#undef BK_FFTW_NAMES

/// The transformed axes, with the halved one last, and the others.
struct Dimensions {
  explicit Dimensions(const plugin::Fft& work) {
    const Shape bins = work.spectrum_shape();
    const bool from_bins = work.kind == plugin::FftKind::real_backward;
    std::vector<fftw_iodim64> all(static_cast<std::size_t>(bins.size()));
    std::int64_t signal_stride = 1;
    std::int64_t bin_stride = 1;
    for (int axis = bins.size() - 1; axis >= 0;
         signal_stride *= work.shape[axis], bin_stride *= bins[axis], --axis) {
      all[axis] = {work.shape[axis], from_bins ? bin_stride : signal_stride,
                   from_bins ? signal_stride : bin_stride};
      if (std::ranges::count(work.axes, axis) == 0) batch.insert(batch.begin(), all[axis]);
    }
    for (const std::int64_t axis : work.axes) transformed.push_back(all[axis]);
  }

  std::vector<fftw_iodim64> transformed;
  std::vector<fftw_iodim64> batch;
};

template <class Api>
void* call_planner(const plugin::Fft& work, unsigned flags, void* input, void* output) {
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  const Dimensions axes(work);
  const auto call = [&](auto planner, auto... rest) {
    return planner(static_cast<int>(axes.transformed.size()), axes.transformed.data(),
                   static_cast<int>(axes.batch.size()), axes.batch.data(), rest..., flags);
  };
  switch (work.kind) {
    case plugin::FftKind::real_forward:
      return call(Api::plan_r2c, static_cast<Real*>(input), static_cast<Complex*>(output));
    case plugin::FftKind::real_backward:
      return call(Api::plan_c2r, static_cast<Complex*>(input), static_cast<Real*>(output));
    default:
      return call(Api::plan_c2c, static_cast<Complex*>(input), static_cast<Complex*>(output),
                  work.kind == plugin::FftKind::forward ? FFTW_FORWARD : FFTW_BACKWARD);
  }
}

}  // namespace bk::cpu::fftw
