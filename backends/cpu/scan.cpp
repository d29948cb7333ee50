// Prefix scans: running sums, products, minima and maxima.

#include <algorithm>
#include <array>
#include <complex>

#include "bk/plugin/scalar.hpp"
#include "compensated.hpp"
#include "work.hpp"

namespace bk::cpu {
namespace {

using plugin::Op;
using plugin::Reducer;
using std::int64_t;

// A state starts from a line's first element, and `next` gives the result at each later one.

template <Op op, class T, class Accumulator = T>
struct Running {
  T next(T value) {
    if constexpr (std::is_class_v<T>) {
      total *= Accumulator(value);
    } else {
      total = plugin::apply<op, Accumulator>(total, value);
    }
    return static_cast<T>(total);
  }

  Accumulator total;
};

struct RunningSum {
  double next(double value) {
    add_compensated(total, lost, value);
    return compensated_total(total, lost);
  }

  double total;
  double lost = 0;
};

template <class T, class State>
class ScanWork final : public plugin::Work {
 public:
  ScanWork(const plugin::Scan& work, Context& context) : work_(work), context_(context) {}

  void launch(const plugin::Arguments& arguments) const override {
    const int64_t bands = (work_.inner - 1) / band + 1;
    const double cost =
        static_cast<double>(work_.outer * work_.length * work_.inner) * (work_.inner == 1 ? 16 : 4);
    context_.parallel_for(work_.outer * bands, cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task % bands * band;
        const int64_t at = task / bands * work_.length * work_.inner + first;
        const T* input = static_cast<const T*>(arguments.buffers[0]) + at;
        T* output = static_cast<T*>(arguments.buffers[1]) + at;
        work_.inner == 1 ? scan_line(input, output)
                         : scan_band(input, output, std::min(band, work_.inner - first));
      }
    });
  }

 private:
  /// This many neighbouring lines advance together.
  static constexpr int64_t band = 512;

  void scan_line(const T* input, T* output) const {
    State state{output[0] = input[0]};
    for (int64_t i = 1, length = work_.length; i < length; ++i) output[i] = state.next(input[i]);
  }

  void scan_band(const T* input, T* output, int64_t lines) const {
    std::array<State, band> states;
    for (int64_t line = 0; line < lines; ++line) states[line] = {output[line] = input[line]};
    for (int64_t i = 1; i < work_.length; ++i) {
      input += work_.inner;
      output += work_.inner;
      for (int64_t line = 0; line < lines; ++line) output[line] = states[line].next(input[line]);
    }
  }

  plugin::Scan work_;
  Context& context_;
};

template <class T, class State>
std::unique_ptr<plugin::Work> make(const plugin::Scan& work, Context& context) {
  return std::make_unique<ScanWork<T, State>>(work, context);
}

template <class T>
std::unique_ptr<plugin::Work> make_real(const plugin::Scan& work, Context& context) {
  if (work.reducer == Reducer::min) return make<T, Running<Op::minimum, T>>(work, context);
  if (work.reducer == Reducer::max) return make<T, Running<Op::maximum, T>>(work, context);
  if (work.reducer == Reducer::product) return make<T, Running<Op::multiply, T>>(work, context);
  using Plain = Running<Op::add, T, std::conditional_t<std::is_same_v<T, float>, double, T>>;
  return make<T, std::conditional_t<std::is_same_v<T, double>, RunningSum, Plain>>(work, context);
}

}  // namespace

std::unique_ptr<plugin::Work> prepare(const plugin::Scan& work, Context& context) {
  using Wide = std::complex<double>;
  switch (work.dtype) {
    case int64: return make_real<int64_t>(work, context);
    case uint64: return make_real<std::uint64_t>(work, context);
    case float32: return make_real<float>(work, context);
    case float64: return make_real<double>(work, context);
    case complex64:
      return make<std::complex<float>, Running<Op::multiply, std::complex<float>, Wide>>(work,
                                                                                         context);
    default: return make<Wide, Running<Op::multiply, Wide>>(work, context);
  }
}

}  // namespace bk::cpu
