// cuFFT transforms up to three trailing axes at once. Others are moved there by a copy.

#include <algorithm>
#include <functional>
#include <numeric>

#include "copy.hpp"
#include "fft_plans.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

using plugin::FftKind;

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

/// The strides of an array whose axes `last` vary fastest, in that order.
Strides strides_with_last(const Shape& shape, std::span<const std::int64_t> last) {
  Strides strides = Strides::filled(shape.size(), 0);
  std::int64_t stride = 1;
  const auto place = [&](int axis) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  };
  for (auto axis = last.rbegin(); axis != last.rend(); ++axis) place(static_cast<int>(*axis));
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (std::ranges::find(last, axis) == last.end()) place(axis);
  }
  return strides;
}

/// The data of one launch, on its way from the operand to the result.
class Pipeline {
 public:
  Pipeline(Context& context, FftPlans& plans, const plugin::Fft& work,
           std::span<void* const> buffers)
      : context_(context),
        plans_(plans),
        work_(work),
        complex_(complex_of(work.precision)),
        result_(buffers[1]),
        shape_(work.kind == FftKind::real_backward ? work.spectrum_shape() : work.shape),
        data_{buffers[0], work.kind == FftKind::real_forward ? work.precision : complex_,
              strides_with_last(shape_, {})} {}

  void run() {
    // Along an axis of length 1 a transform changes nothing. The real axis is the last listed.
    const bool real = is_real(work_.kind) && work_.shape[static_cast<int>(work_.axes.back())] > 1;
    std::vector<std::int64_t> axes;
    std::ranges::copy_if(work_.axes, std::back_inserter(axes), [&](std::int64_t axis) {
      return work_.shape[static_cast<int>(axis)] > 1;
    });
    std::sort(axes.begin(), axes.end() - (real ? 1 : 0));

    const bool forward = work_.kind == FftKind::forward || work_.kind == FftKind::real_forward;
    // cuFFT's inverse over several real axes needs a symmetry that spectra need not have.
    const bool ends_real = real && !forward;
    const DType result_dtype = work_.kind == FftKind::real_backward ? work_.precision : complex_;
    if (!real && data_.dtype != complex_) move_to_scratch(complex_, data_.strides);
    for (std::span rest = std::span(axes).first(axes.size() - (ends_real ? 1 : 0));
         !rest.empty();) {
      const std::span group = rest.last(std::min<std::size_t>(3, rest.size()));
      rest = rest.first(rest.size() - group.size());
      const Strides strides = strides_with_last(shape_, group);
      if (strides != data_.strides || !is_aligned(data_.memory, bytes_of(1, complex_)))
        move_to_scratch(data_.dtype, strides);
      transform(data_.dtype != complex_ ? FftKind::real_forward
                : forward               ? FftKind::forward
                                        : FftKind::backward,
                group, rest.empty() && result_dtype == complex_);
    }
    if (ends_real) {
      // Always a copy, because cuFFT overwrites it.
      const std::span last = std::span(axes).last(1);
      const auto axis = static_cast<int>(last[0]);
      move_to_scratch(complex_, strides_with_last(shape_, last), {axis, work_.shape[axis]});
      transform(FftKind::real_backward, last, true);
    }
    if (data_.memory != result_)
      copy(context_, shape_, data_, {result_, result_dtype, strides_with_last(shape_, {})});
  }

 private:
  void move_to_scratch(DType dtype, const Strides& strides, HalfSpectrum half = {}) {
    Scratch scratch(context_, bytes_of(element_count(shape_), dtype));
    const View moved{scratch.get(), dtype, strides};
    copy(context_, shape_, data_, moved, half);
    data_ = moved;
    scratch_ = std::move(scratch);
  }

  void transform(FftKind kind, std::span<const std::int64_t> axes, bool is_last) {
    Transform step{kind, work_.precision, {}, element_count(shape_)};
    for (const std::int64_t axis : axes) {
      step.lengths.push_back(work_.shape[static_cast<int>(axis)]);
      step.batch /= shape_[static_cast<int>(axis)];
    }
    if (is_real(kind))
      shape_ = kind == FftKind::real_forward ? work_.spectrum_shape() : work_.shape;
    View out{result_, kind == FftKind::real_backward ? work_.precision : complex_,
             strides_with_last(shape_, axes)};
    Scratch scratch;
    if (!is_last || out.strides != strides_with_last(shape_, {}) ||
        !is_aligned(result_, bytes_of(1, complex_))) {
      scratch = Scratch(context_, bytes_of(element_count(shape_), out.dtype));
      out.memory = scratch.get();
    }
    plans_.run(step, data_.memory, out.memory);
    data_ = out;
    scratch_ = std::move(scratch);
  }

  Context& context_;
  FftPlans& plans_;
  const plugin::Fft& work_;
  DType complex_;
  void* result_;
  Shape shape_;
  View data_;
  Scratch scratch_;  ///< Holds `data_`, unless that is the operand or the result.
};

}  // namespace

Preparer<plugin::Fft> ffts(Context& context) {
  return [&context, plans = std::make_shared<FftPlans>(context)](const plugin::Fft& work) {
    return make_work(context, [&context, plans, work](const plugin::Arguments& arguments) {
      Pipeline(context, *plans, work, arguments.buffers).run();
    });
  };
}

}  // namespace bk::cuda
