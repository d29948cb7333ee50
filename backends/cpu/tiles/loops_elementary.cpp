// Elementary functions from glibc's libmvec, called by their names in the x86-64 vector ABI.

#include <algorithm>
#include <cstring>

#include "loops.hpp"

#ifdef BK_HAVE_LIBMVEC

#if defined(__AVX512F__)
#define BK_VECTOR_BYTES 64
#define BK_FLOAT_PREFIX "_ZGVeN16"
#define BK_DOUBLE_PREFIX "_ZGVeN8"
#elif defined(__AVX2__)
#define BK_VECTOR_BYTES 32
#define BK_FLOAT_PREFIX "_ZGVdN8"
#define BK_DOUBLE_PREFIX "_ZGVdN4"
#else
#define BK_VECTOR_BYTES 16
#define BK_FLOAT_PREFIX "_ZGVbN4"
#define BK_DOUBLE_PREFIX "_ZGVbN2"
#endif

// clang-format off
#define BK_UNARY_FUNCTIONS(X) \
  X(exp) X(expm1) X(log) X(log1p) X(log2) X(log10) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
#define BK_BINARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot)
// clang-format on

namespace bk::cpu {

using Floats = float __attribute__((vector_size(BK_VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(BK_VECTOR_BYTES)));

namespace mvec {
#define BK_DECLARE_UNARY(name)                                    \
  BK_API Floats name(Floats) asm(BK_FLOAT_PREFIX "v_" #name "f"); \
  BK_API Doubles name(Doubles) asm(BK_DOUBLE_PREFIX "v_" #name);
#define BK_DECLARE_BINARY(name)                                            \
  BK_API Floats name(Floats, Floats) asm(BK_FLOAT_PREFIX "vv_" #name "f"); \
  BK_API Doubles name(Doubles, Doubles) asm(BK_DOUBLE_PREFIX "vv_" #name);
BK_UNARY_FUNCTIONS(BK_DECLARE_UNARY)
BK_BINARY_FUNCTIONS(BK_DECLARE_BINARY)
}  // namespace mvec

namespace {

template <class T>
using Vector = std::conditional_t<std::is_same_v<T, float>, Floats, Doubles>;
template <class T>
constexpr int64_t width = BK_VECTOR_BYTES / sizeof(T);

/// Lanes past `count` repeat the first, so that they take no slow path that it does not take.
template <class T>
[[gnu::always_inline]] inline Vector<T> load(const T* source, int64_t count) {
  Vector<T> vector;
  if (count == width<T>) {
    std::memcpy(&vector, source, sizeof vector);
  } else {
    for (int i = 0; i < width<T>; ++i) vector[i] = source[i < count ? i : 0];
  }
  return vector;
}

/// The last, partial vector goes through the same function, so no result depends on where tiles
/// end.
template <class T, class Function>
[[gnu::always_inline]] inline void fill(T* out, int64_t lanes, Function function) {
  int64_t i = 0;
  for (; i + width<T> <= lanes; i += width<T>) {
    const Vector<T> result = function(i, width<T>);
    std::memcpy(out + i, &result, sizeof result);
  }
  if (i == lanes) return;
  const Vector<T> result = function(i, lanes - i);
  for (int lane = 0; lane < lanes - i; ++lane) out[i + lane] = result[lane];
}

template <class T, Vector<T> (*function)(Vector<T>)>
void unary(const Instruction& instruction, Frame& frame) {
  const T* a = frame.slot<const T>(instruction.in[0]);
  fill(frame.slot<T>(instruction.out), frame.lanes(instruction),
       [&](int64_t i, int64_t count) { return function(load(a + i, count)); });
}

template <class T, Vector<T> (*function)(Vector<T>, Vector<T>), unsigned scalars>
void binary(const Instruction& instruction, Frame& frame) {
  const T* a = frame.slot<const T>(instruction.in[0]);
  const T* b = frame.slot<const T>(instruction.in[1]);
  fill(frame.slot<T>(instruction.out), frame.lanes(instruction), [&](int64_t i, int64_t count) {
    return function(scalars == 1 ? load(a, 1) : load(a + i, count),
                    scalars == 2 ? load(b, 1) : load(b + i, count));
  });
}

template <class T, Vector<T> (*function)(Vector<T>, Vector<T>)>
Loop binary_variant(unsigned scalars) {
  return std::array<Loop, 3>{binary<T, function, 0>, binary<T, function, 1>,
                             binary<T, function, 2>}[scalars];
}

#define BK_TRY_UNARY(name) \
  if (op == plugin::Op::name) return unary<T, mvec::name>;
#define BK_TRY_BINARY(name) \
  if (op == plugin::Op::name) return binary_variant<T, mvec::name>(scalars);

template <class T>
Loop loop_for(plugin::Op op, unsigned scalars) {
  BK_UNARY_FUNCTIONS(BK_TRY_UNARY)
  BK_BINARY_FUNCTIONS(BK_TRY_BINARY)
  return nullptr;
}

}  // namespace

Loop elementary_loop(plugin::Op op, DType type, unsigned scalars) {
  if (!is_floating(type)) return nullptr;
  return type == float32 ? loop_for<float>(op, scalars) : loop_for<double>(op, scalars);
}

}  // namespace bk::cpu

#else

bk::cpu::Loop bk::cpu::elementary_loop(plugin::Op /*op*/, DType /*type*/, unsigned /*scalars*/) {
  return nullptr;
}

#endif
