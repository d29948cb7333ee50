#include "fft_batches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/expressions.hpp"

namespace bk::cuda {
namespace {

using plugin::FftKind;

/// The operand or the result of a transform, as signals of real numbers.
class Signals {
 public:
  Signals(Context& context, const Transform& transform, bool is_result)
      : context_(context), precision_(transform.precision), batch_(transform.batch) {
    const std::int64_t last = transform.lengths.back();
    if (!is_real(transform.kind)) {
      length_ = 2 * last;
    } else {
      length_ = is_result == (transform.kind == FftKind::real_forward) ? 2 * (last / 2 + 1) : last;
    }
    for (int axis = 0; axis + 1 < transform.lengths.size(); ++axis)
      length_ *= transform.lengths[axis];
  }

  std::int64_t bytes() const { return bytes_of(batch_ * length_, precision_); }

  /// `kernel` is one of fft_scaling.cuh, with {} for its type.
  void launch(fmt::format_string<std::string_view> kernel, auto... arguments) const {
    const auto team = static_cast<std::int64_t>(
        std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(block_threads, ceil_div(length_, 4))));
    context_.launch("fft_scaling.cuh", fmt::format(kernel, type_name(precision_)),
                    context_.grid_for(batch_ * ceil_div(length_, team * signal_steps) * team),
                    arguments..., batch_, length_, team);
  }

 private:
  Context& context_;
  DType precision_;
  std::int64_t batch_;
  std::int64_t length_ = 0;
};

}  // namespace

bool mixes_signals(Context& context, const Transform& transform, const RunPlan& run, void* out) {
  if (transform.batch == 1) return false;
  const Signals operand(context, transform, false), result(context, transform, true);
  const Scratch in(context, operand.bytes());
  const Scratch found = zeroed(context, sizeof(std::int64_t));
  // The numbers of any two signals differ in some bit.
  for (std::int64_t bit = 0; (transform.batch - 1) >> bit != 0; ++bit) {
    operand.launch("mark_signals<{}>", in.get(), bit);
    run(in.get(), out);
    result.launch("find_leak<{}>", out, bit, found.get());
  }
  return context.is_set(found.get());
}

void run_apart(Context& context, const Transform& transform, const RunPlan& run, void* in,
               void* out) {
  const Signals operand(context, transform, false), result(context, transform, true);
  const Scratch peaks = zeroed(context, bytes_of(transform.batch, uint64));
  const Scratch scaled(context, operand.bytes());
  operand.launch("measure_signals<{}>", in, peaks.get());
  operand.launch("scale_signals<{}, false>", in, scaled.get(), peaks.get());
  run(scaled.get(), out);
  result.launch("scale_signals<{}, true>", out, out, peaks.get());
}

}  // namespace bk::cuda
