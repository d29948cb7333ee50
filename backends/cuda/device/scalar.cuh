#pragma once

// The scalar operations and stored types of a Kernel, with the meanings that bk/plugin/scalar.hpp
// and storage.hpp give them. NVRTC has no standard headers, so those two cannot serve here.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

constexpr u64 sign_bit = 1ULL << 63;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;
template <class T>
constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;

/// The value whose bytes are the first of `word`.
template <class T>
__device__ T from_word(u64 word) {
  if constexpr (is_same<T, f32>)
    return __uint_as_float(u32(word));
  else if constexpr (is_same<T, f64>)
    return __longlong_as_double(i64(word));
  else
    return T(word);
}

/// The least and the greatest value of a compute type.
template <class T>
__device__ T lowest() {
  return from_word<T>(is_same<T, f32>   ? 0xff800000
                      : is_same<T, f64> ? 0xfffULL << 52
                      : is_same<T, i64> ? sign_bit
                                        : 0);
}
template <class T>
__device__ T highest() {
  if constexpr (is_float<T>)
    return -lowest<T>();
  else
    return T(~u64(lowest<T>()));
}

template <class To, class From>
__device__ To convert(From value) {
  if constexpr (is_float<From> && (is_same<To, i64> || is_same<To, u64>)) {
    if (value >= From(highest<To>())) return highest<To>();
    if (value <= From(lowest<To>())) return lowest<To>();
    return value == value ? To(value) : 0;
  } else {
    return To(value);
  }
}

/// A float that rounds to a narrower format just as `value` does.
template <class T>
__device__ f32 round_to_odd(T value) {
  const f32 nearest = f32(value);
  if (nearest == value || value != value) return nearest;
  return __uint_as_float((__float_as_uint(nearest) - (fabsf(nearest) > fabs(value))) | 1);
}

struct f16 {
  f16() = default;
  template <class T>
  __device__ explicit f16(T exact) {
    const f32 value = round_to_odd(exact);
    const u32 magnitude = __float_as_uint(fabsf(value));
    u32 result = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    if (magnitude < 113 << 23) result = __float_as_uint(__fadd_rn(fabsf(value), 0.5f)) & 0x7ff;
    if (magnitude >= 143 << 23) result = value != value ? 0x7e00 : 0x7c00;
    bits = u16(result | (__float_as_uint(value) >> 16 & 0x8000));
  }
  __device__ explicit operator f32() const {
    const u32 moved = u32(bits & 0x7fff) << 13;
    // Scaling moves the exponent to a float's bias, and makes subnormals normal.
    const f32 size = moved >= 0x7c00 << 13 ? __uint_as_float(moved | 0x7f800000)
                                           : __uint_as_float(moved) * 0x1p112f;
    return bits & 0x8000 ? -size : size;
  }

  u16 bits;
};

struct bf16 {
  bf16() = default;
  template <class T>
  __device__ explicit bf16(T exact) {
    const u32 wide = __float_as_uint(round_to_odd(exact));
    bits = exact == exact ? u16((wide + 0x7fff + (wide >> 16 & 1)) >> 16) : u16(0x7fc0);
  }
  __device__ explicit operator f32() const { return __uint_as_float(u32(bits) << 16); }

  u16 bits;
};

template <class T>
__device__ T minimum(T a, T b) {
  return a < b || a != a ? a : b;
}
template <class T>
__device__ T maximum(T a, T b) {
  return a > b || a != a ? a : b;
}

// Integer operations. Their callers wrap the results to the operands' type.

template <class T>
__device__ u64 integer_divide(T a, T b) {
  return b == 0 || (b < 0 && b == T(-1)) ? u64(a) * u64(b) : u64(a / b);
}

template <class T>
__device__ u64 integer_fmod(T a, T b) {
  return b == 0 || (b < 0 && b == T(-1)) ? 0 : u64(a % b);
}

template <class T>
__device__ u64 integer_pow(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != T(-1)) return 0;
  u64 result = 1;
  for (u64 square = base, bits = exponent; bits != 0; bits >>= 1, square *= square)
    result *= bits & 1 ? square : 1;
  return result;
}

template <class T>
__device__ u64 integer_shift_left(T a, T b) {
  return u64(b) < 64 ? u64(a) << b : 0;
}

template <class T>
__device__ u64 integer_shift_right(T a, T b) {
  return u64(b) < 64 ? u64(a >> b) : a < 0 ? ~0ULL : 0;
}

/// Philox4x32-10.
template <class T>
__device__ u64 integer_random_bits(T key, T counter) {
  u32 c[4] = {u32(counter), u32(u64(counter) >> 32), 0, 0};
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    const u32 first = __umulhi(0xCD9E8D57, c[2]) ^ c[1] ^ (u32(key) + round * 0x9E3779B9);
    const u32 third =
        __umulhi(0xD2511F53, c[0]) ^ c[3] ^ (u32(u64(key) >> 32) + round * 0xBB67AE85);
    c[1] = 0xCD9E8D57 * c[2];
    c[3] = 0xD2511F53 * c[0];
    c[0] = first;
    c[2] = third;
  }
  return c[0] | u64(c[1]) << 32;
}

/// `fault` is three words: whether an index was out of range, that index, and the size.
template <class T>
__device__ T check_index(T index, T size, u64* fault) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  if (atomicCAS(fault, 0ULL, 1ULL) == 0) {
    fault[1] = index;
    fault[2] = size;
  }
  return 0;
}

/// Elements that one instruction loads or stores.
template <class T, int count>
struct alignas(sizeof(T) * count) Pack {
  T at[count];
};

/// Stops the compiler from moving earlier loads down to their uses. It is no instruction.
inline __device__ void keep_loads_above() { asm volatile("" ::: "memory"); }

/// n / d. In 32 bits, for n below 2^31, `reciprocal` holds a multiplier and above it a shift.
template <class Count>
__device__ Count quotient(Count n, u64 d, u64 reciprocal) {
  if constexpr (is_same<Count, u32>)
    return (__umulhi(n, u32(reciprocal)) + n) >> u32(reciprocal >> 32);
  else
    return n / d;
}

/// The thread's number in a one-dimensional grid, and the number of threads there.
inline __device__ i64 grid_thread() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
inline __device__ i64 grid_size() { return i64(gridDim.x) * blockDim.x; }
