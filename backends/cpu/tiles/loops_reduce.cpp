// The precompiled loops that reduce.

#include <algorithm>
#include <limits>
#include <utility>

#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"
#include "compensated.hpp"
#include "loops.hpp"

namespace bk::cpu {
namespace {

using plugin::Op;
using plugin::Reducer;

template <Op op, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if (op == Op::add || op == Op::multiply) return op == Op::add ? 0 : 1;
  if (std::is_same_v<T, Lane<bool>>) return op == Op::minimum ? 1 : 0;
  if (op == Op::minimum) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

/// Reduces a tile in the type Accumulator. Independent partial results keep the vector units busy.
/// Their number is fixed, so the order of the operations is the same on every processor.
template <Op op, class Accumulator, class T>
Accumulator reduce_tile(const T* values, int64_t count) {
  constexpr int64_t partials = 256 / sizeof(Accumulator);
  constexpr int64_t few = partials / 4;
  Accumulator total = identity<op, Accumulator>();
  int64_t i = 0;
  if (count >= few) {
    std::array<Accumulator, partials> partial;
    partial.fill(total);
    for (; i + partials <= count; i += partials) {
#pragma omp simd
      for (int64_t j = 0; j < partials; ++j)
        partial[j] = plugin::apply<op, Accumulator>(partial[j], values[i + j]);
    }
    for (; i + few <= count; i += few) {
#pragma omp simd
      for (int64_t j = 0; j < few; ++j)
        partial[j] = plugin::apply<op, Accumulator>(partial[j], values[i + j]);
    }
#pragma GCC unroll 8
    for (int64_t half = partials / 2; half > 0; half /= 2) {
#pragma omp simd
      for (int64_t j = 0; j < half; ++j)
        partial[j] = plugin::apply<op, Accumulator>(partial[j], partial[j + half]);
    }
    total = partial[0];
  }
  for (; i < count; ++i) total = plugin::apply<op, Accumulator>(total, values[i]);
  return total;
}

// Plain, Compensated and Extreme are reduction policies, whose state is a First and a Second. `add`
// merges in another state. One value is the state (value, Second{}) or, if the policy is
// positional, (value, position).

template <Op op, class T, class Accumulator = T>
struct Plain {
  using In = T;
  using Out = T;
  using First = Accumulator;
  using Second = std::uint8_t;
  static constexpr bool paired = false;
  static constexpr bool positional = false;
  static constexpr First empty_first = identity<op, Accumulator>();
  static constexpr Second empty_second = 0;

  static void add(First& total, Second& /*unused*/, First value, Second /*unused*/) {
    total = plugin::apply<op, Accumulator>(total, value);
  }
  static void fold(First& total, Second& unused, const In* values, const int64_t* /*positions*/,
                   int64_t count) {
    add(total, unused, reduce_tile<op, Accumulator>(values, count), 0);
  }
  static Out result(First total, Second /*unused*/) { return static_cast<Out>(total); }
};

/// A float64 sum and what its additions have rounded away.
struct Compensated {
  using In = double;
  using Out = double;
  using First = double;
  using Second = double;
  static constexpr bool paired = true;
  static constexpr bool positional = false;
  static constexpr First empty_first = 0;
  static constexpr Second empty_second = 0;

  static void add(double& sum, double& lost, double value, double value_lost) {
    add_compensated(sum, lost, value);
    lost += value_lost;
  }
  static void fold(double& sum, double& lost, const double* values, const int64_t* /*positions*/,
                   int64_t count) {
    constexpr int64_t block = 512;  // 16 additions in a row for each partial result.
    for (int64_t i = 0; i < count; i += block)
      add(sum, lost, reduce_tile<Op::add, double>(values + i, std::min(block, count - i)), 0);
  }
  static double result(double sum, double lost) { return compensated_total(sum, lost); }
};

template <Op op, class T>
struct Extreme {
  using In = T;
  using Out = int64_t;
  using First = T;
  using Second = int64_t;
  static constexpr bool paired = true;
  static constexpr bool positional = true;
  static constexpr First empty_first = identity<op, T>();
  static constexpr Second empty_second = std::numeric_limits<int64_t>::max();

  static bool same(T a, T b) { return (a == b) | ((a != a) & (b != b)); }
  // std::min gives a reference, which stops GCC from vectorising.
  static int64_t earlier(int64_t a, int64_t b) { return a < b ? a : b; }
  static void add(T& best, int64_t& where, T value, int64_t position) {
    const T held = best;
    const int64_t held_at = where;
    const bool keeps = (op == Op::maximum ? held >= value : held <= value) | (held != held);
    const bool takes = (op == Op::maximum ? value >= held : value <= held) | (value != value);
    where = earlier(keeps ? held_at : empty_second, takes ? position : empty_second);
    best = keeps ? held : value;
  }
  static void fold(T& best, int64_t& where, const T* values, const int64_t* positions,
                   int64_t count) {
    const T extreme = reduce_tile<op, T>(values, count);
    if (!same(plugin::apply<op, T>(best, extreme), extreme)) return;
    int64_t first = empty_second;
    for (int64_t i = 0; i < count; ++i)
      first = earlier(
          first, positions[i] | empty_second * static_cast<int64_t>(!same(values[i], extreme)));
    add(best, where, extreme, first);
  }
  static int64_t result(T /*best*/, int64_t where) { return where; }
};

template <class Policy>
struct States {
  using First = typename Policy::First;
  using Second = typename Policy::Second;

  States(const Frame& frame, int first_slot, int second_slot, int64_t at = 0)
      : first(frame.slot<First>(first_slot) + at), second(frame.slot<Second>(second_slot) + at) {}
  States(const Instruction& instruction, const Frame& frame)
      : States(frame, instruction.out, instruction.extra,
               instruction.access < 0 ? 0 : frame.address(instruction)) {}

  Second second_at(int64_t i) const { return Policy::paired ? second[i] : Second{}; }

  First* first;
  Second* second;
};

template <class Policy>
void start(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(instruction, frame);
  std::fill_n(states.first, frame.lanes(instruction), Policy::empty_first);
  if (Policy::paired) std::fill_n(states.second, frame.lanes(instruction), Policy::empty_second);
}

template <class Policy>
const int64_t* positions_of(const Instruction& instruction, const Frame& frame) {
  return Policy::positional ? frame.slot<const int64_t>(instruction.in[1]) : nullptr;
}

template <class Policy>
void combine(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(instruction, frame);
  const auto* values = frame.slot<const typename Policy::In>(instruction.in[0]);
  [[maybe_unused]] const int64_t* positions = positions_of<Policy>(instruction, frame);
  const int64_t stride = instruction.access < 0 ? 1 : frame.stride(instruction);
  const int64_t lanes = frame.lanes(instruction);
  const auto add = [&](int64_t state, int64_t lane) {
    typename Policy::Second second{};
    if constexpr (Policy::positional) second = positions[lane];
    Policy::add(states.first[state], states.second[state], values[lane], second);
  };
  if (stride == 1) {
    // The hardware prefetcher misses the jump to the next row, as in sums of columns. The prefetch
    // is into L2, since one into L1 takes twice as long.
    constexpr int64_t line = 64 / sizeof *values;
    const auto here = reinterpret_cast<std::uintptr_t>(values);
    const std::uintptr_t next = 2 * here - std::exchange(frame.last_combined, here);
    const bool leaps = next != here + lanes * sizeof *values;
    int64_t first = 0;
    for (; first + line <= lanes; first += line) {
      if (leaps)
        __builtin_prefetch(std::bit_cast<const void*>(next + first * sizeof *values), 0, 2);
#pragma omp simd
      for (int64_t i = first; i < first + line; ++i) add(i, i);
    }
    for (int64_t i = first; i < lanes; ++i) add(i, i);
  } else {
    for (int64_t i = 0; i < lanes; ++i) add(i * stride, i);
  }
}

template <class Policy>
void fold(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(instruction, frame);
  Policy::fold(*states.first, *states.second,
               frame.slot<const typename Policy::In>(instruction.in[0]),
               positions_of<Policy>(instruction, frame), frame.lanes(instruction));
}

template <class Policy>
void scatter(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(instruction, frame);
  const auto* values = frame.slot<const typename Policy::In>(instruction.in[0]);
  const auto* indices = frame.slot<const int64_t>(instruction.in[1]);
  const int64_t stride = frame.stride(instruction);
  const int64_t step = frame.geometry.step(instruction.access);
  const int64_t lanes = frame.lanes(instruction);
  for (int64_t i = 0; i < lanes; ++i) {
    const int64_t at = i * stride + indices[i] * step;
    Policy::add(states.first[at], states.second[at], values[i], {});
  }
}

template <class Policy>
void merge(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(instruction, frame);
  const States<Policy> others(frame, instruction.in[0], instruction.in[1]);
  const int64_t lanes = frame.lanes(instruction);
  for (int64_t i = 0; i < lanes; ++i)
    Policy::add(states.first[i], states.second[i], others.first[i], others.second_at(i));
}

template <class Policy>
void finish(const Instruction& instruction, Frame& frame) {
  const States<Policy> states(frame, instruction.in[0], instruction.in[1]);
  auto* out = frame.slot<typename Policy::Out>(instruction.out);
  const int64_t lanes = frame.lanes(instruction);
#pragma omp simd
  for (int64_t i = 0; i < lanes; ++i) out[i] = Policy::result(states.first[i], states.second_at(i));
}

template <class Policy>
constexpr ReductionLoops loops{start<Policy>,   combine<Policy>, fold<Policy>,
                               scatter<Policy>, merge<Policy>,   finish<Policy>};

}  // namespace

ReductionLoops reduction_loops(Reducer reducer, DType type, Summation summation) {
  if (reducer == Reducer::sum && type == float32 && summation != Summation::plain)
    return loops<Plain<Op::add, float, double>>;
  if (reducer == Reducer::sum && type == float64 && summation == Summation::accurate)
    return loops<Compensated>;
  return plugin::visit_computed(type, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      return reducer == Reducer::min ? loops<Plain<Op::minimum, Lane<T>>>
                                     : loops<Plain<Op::maximum, Lane<T>>>;
    } else {
      using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
      switch (reducer) {
        case Reducer::sum: return loops<Plain<Op::add, Wrapping>>;
        case Reducer::product: return loops<Plain<Op::multiply, Wrapping>>;
        case Reducer::min: return loops<Plain<Op::minimum, T>>;
        case Reducer::max: return loops<Plain<Op::maximum, T>>;
        case Reducer::argmin: return loops<Extreme<Op::minimum, T>>;
        default: return loops<Extreme<Op::maximum, T>>;
      }
    }
  });
}

}  // namespace bk::cpu
