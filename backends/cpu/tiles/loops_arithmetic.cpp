// The precompiled loops for arithmetic, comparisons, selects and conversions.

#include <algorithm>
#include <utility>

#include "bk/plugin/scalar.hpp"
#include "bk/plugin/storage.hpp"
#include "loops.hpp"
#include "vector.hpp"

namespace bk::cpu {
namespace {

using plugin::Op;
using plugin::visit_computed;

template <class Out, class Function>
[[gnu::always_inline]] inline void fill(const Instruction& instruction, const Frame& frame,
                                        Function function) {
  Out* out = frame.slot<Out>(instruction.out);
  const int64_t lanes = frame.lanes(instruction);
#pragma omp simd
  for (int64_t i = 0; i < lanes; ++i) out[i] = static_cast<Out>(function(i));
}

template <Op op, class T, unsigned scalars>
void arithmetic(const Instruction& instruction, Frame& frame) {
  using L = Lane<T>;
  const Input<L, (scalars & 1U) != 0> a(instruction, frame, 0);
  const Input<L, (scalars & 2U) != 0> b(instruction, frame, op_info(op).operands - 1);
  if constexpr (op == Op::invert && std::is_same_v<T, bool>) {
    fill<L>(instruction, frame, [&](int64_t i) { return a[i] ^ 1U; });
  } else {
    using Out = std::conditional_t<is_comparison(op), Lane<bool>, L>;
    fill<Out>(instruction, frame, [&](int64_t i) { return plugin::apply<op, L>(a[i], b[i]); });
  }
}

template <class T, unsigned scalars>
void multiply_add(const Instruction& instruction, Frame& frame) {
  const Input<T, (scalars & 1U) != 0> a(instruction, frame, 0);
  const Input<T, (scalars & 2U) != 0> b(instruction, frame, 1);
  const Input<T, (scalars & 4U) != 0> c(instruction, frame, 2);
  fill<T>(instruction, frame, [&](int64_t i) { return std::fma(a[i], b[i], c[i]); });
}

template <class T, unsigned scalars>
void select(const Instruction& instruction, Frame& frame) {
  const Input<Lane<bool>, (scalars & 1U) != 0> condition(instruction, frame, 0);
  const Input<T, (scalars & 2U) != 0> a(instruction, frame, 1);
  const Input<T, (scalars & 4U) != 0> b(instruction, frame, 2);
  fill<T>(instruction, frame, [&](int64_t i) {
    // Both are read first, so that the choice is a blend and not a branch.
    const T first = a[i];
    const T second = b[i];
    return condition[i] != 0 ? first : second;
  });
}

template <class From, class To>
void convert(const Instruction& instruction, Frame& frame) {
  const auto* a = frame.slot<const Lane<From>>(instruction.in[0]);
  fill<Lane<To>>(instruction, frame, [&](int64_t i) { return plugin::convert<To>(a[i]); });
}

template <class T, class Stored>
void narrow(const Instruction& instruction, Frame& frame) {
  const T* a = frame.slot<const T>(instruction.in[0]);
  fill<T>(instruction, frame, [&](int64_t i) {
    return static_cast<plugin::Computed<Stored>>(static_cast<Stored>(a[i]));
  });
}

template <class T>
void splat(const Instruction& instruction, Frame& frame) {
  const Input<T, true> value(instruction, frame, 0);
  fill<T>(instruction, frame, [&](int64_t i) { return value[i]; });
}

void check_index(const Instruction& instruction, Frame& frame) {
  const auto* indices = frame.slot<const int64_t>(instruction.in[0]);
  const auto* sizes = frame.slot<const int64_t>(instruction.in[1]);
  int64_t outside = 0;
  for (int64_t i = 0; i < frame.lanes(instruction); ++i) {
    outside |=
        static_cast<int64_t>(indices[i] < -sizes[i]) | static_cast<int64_t>(indices[i] >= sizes[i]);
  }
  for (int64_t i = 0; outside != 0 && i < frame.lanes(instruction); ++i) {
    if (indices[i] < -sizes[i] || indices[i] >= sizes[i])
      plugin::throw_index_error(indices[i], sizes[i]);
  }
  fill<int64_t>(instruction, frame,
                [&](int64_t i) { return indices[i] + (sizes[i] & (indices[i] >> 63)); });
}

/// The loop that `make` gives for `scalars`, which is less than `count`.
template <unsigned count, class Make>
Loop variant(unsigned scalars, Make make) {
  return [&]<unsigned... all>(std::integer_sequence<unsigned, all...>) {
    return std::array<Loop, count>{make(std::integral_constant<unsigned, all>{})...}[scalars];
  }
  (std::make_integer_sequence<unsigned, count>{});
}

}  // namespace

Loop arithmetic_loop(Op op, DType type, unsigned scalars) {
  return visit_computed(type, [&]<class T>(T) {
    return plugin::visit_op(op, [&]<Op chosen>(std::integral_constant<Op, chosen>) -> Loop {
      if constexpr (plugin::is_defined<chosen, T>) {
        return variant < op_info(chosen).operands == 1
                   ? 1
                   : 3 > (scalars, [](auto s) { return arithmetic<chosen, T, s()>; });
      } else {
        return nullptr;
      }
    });
  });
}

Loop multiply_add_loop(DType type, unsigned scalars) {
  if (has_fma && type == float32)
    return variant<7>(scalars, [](auto s) { return multiply_add<float, s()>; });
  if (has_fma && type == float64)
    return variant<7>(scalars, [](auto s) { return multiply_add<double, s()>; });
  return nullptr;
}

Loop select_loop(DType type, unsigned scalars) {
  // Signed and unsigned integers may alias, so one loop serves both.
  return visit_computed(type, [&]<class T>(T) {
    using L = std::conditional_t<std::is_same_v<T, std::uint64_t>, int64_t, Lane<T>>;
    return variant<7>(scalars, [](auto s) { return select<L, s()>; });
  });
}

Loop convert_loop(DType from, DType to) {
  return visit_computed(from, [&]<class From>(From) {
    return visit_computed(to, []<class To>(To) -> Loop { return convert<From, To>; });
  });
}

Loop narrow_loop(DType type, DType storage) {
  return plugin::visit_stored(storage, [&]<class Stored>(Stored) -> Loop {
    if constexpr (std::is_class_v<Stored>) {
      return type == float32 ? narrow<float, Stored> : narrow<double, Stored>;
    } else if constexpr (std::is_same_v<plugin::Computed<Stored>, int64_t>) {
      return narrow<int64_t, Stored>;
    } else {
      return nullptr;
    }
  });
}

Loop check_index_loop() { return check_index; }

Loop splat_loop(DType type) {
  return visit_computed(type, []<class T>(T) -> Loop { return splat<Lane<T>>; });
}

}  // namespace bk::cpu
