#pragma once

// The part of CUDA C++ that the simulator has, for the host compiler.

#include "machine.hpp"

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Blocks run one at a time, and these variables are all that is in .bss.
#define __shared__ static

[[gnu::section(".data")]] static bk::simulator::Machine* bk_machine;
#define threadIdx (bk_machine->thread)
#define blockIdx (bk_machine->block)
#define blockDim (bk_machine->block_size)
#define gridDim (bk_machine->grid_size)

#define __threadfence()
#define __syncthreads() bk_machine->barrier()
#define __shfl_sync(mask, word, source) bk_machine->shuffle(mask, word, source)

#define BK_MATH(name, ...)                  \
  float name##f(float __VA_OPT__(, float)); \
  double name(double __VA_OPT__(, double));
// clang-format off
extern "C" {
BK_MATH(fabs) BK_MATH(floor) BK_MATH(ceil) BK_MATH(trunc) BK_MATH(rint) BK_MATH(sqrt) BK_MATH(exp)
BK_MATH(expm1) BK_MATH(log) BK_MATH(log1p) BK_MATH(log2) BK_MATH(log10) BK_MATH(sin) BK_MATH(cos)
BK_MATH(tan) BK_MATH(asin) BK_MATH(acos) BK_MATH(atan) BK_MATH(sinh) BK_MATH(cosh) BK_MATH(tanh)
BK_MATH(asinh) BK_MATH(acosh) BK_MATH(atanh) BK_MATH(erf) BK_MATH(erfc) BK_MATH(lgamma)
BK_MATH(fmod, 2) BK_MATH(pow, 2) BK_MATH(atan2, 2) BK_MATH(hypot, 2) BK_MATH(copysign, 2)
int printf(const char* format, ...);
void* memcpy(void* to, const void* from, unsigned long bytes);
[[gnu::visibility("hidden")]] extern char __bss_start[], _end[];
void __ubsan_handle_type_mismatch_v1(void*, void*) { bk_machine->misaligned(); }
}
// clang-format on

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }

inline unsigned long long atomicCAS(unsigned long long* at, unsigned long long expected,
                                    unsigned long long value) {
  return __sync_val_compare_and_swap(at, expected, value);
}

inline unsigned atomicInc(unsigned* at, unsigned most) {
  return __sync_lock_test_and_set(at, *at >= most ? 0 : *at + 1);
}

inline unsigned long long atomicMax(unsigned long long* at, unsigned long long value) {
  return __sync_lock_test_and_set(at, *at > value ? *at : value);
}

template <auto kernel, class... Parameters>
struct BkEntry {
  BkEntry(Parameters... arguments) { kernel(arguments...); }
  // Braces fix the order of the increments.
  static void call(void** arguments) { BkEntry{*static_cast<Parameters*>(*arguments++)...}; }
  static constexpr unsigned long sizes[] = {sizeof(Parameters)..., 0};
};

template <auto kernel, class... Parameters>
bk::simulator::Entry bk_describe(void (*)(Parameters...)) {
  return {BkEntry<kernel, Parameters...>::call, BkEntry<kernel, Parameters...>::sizes, __bss_start,
          _end};
}

#define BK_EXPORT_KERNEL(symbol, ...)                                                    \
  extern "C" [[gnu::visibility("default")]] void symbol(bk::simulator::Machine* machine, \
                                                        bk::simulator::Entry* entry) {   \
    bk_machine = machine;                                                                \
    *entry = bk_describe<__VA_ARGS__>(__VA_ARGS__);                                      \
  }
