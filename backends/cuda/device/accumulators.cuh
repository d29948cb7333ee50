#pragma once

#include "scalar.cuh"
#include "shared.hpp"

// An accumulator is a reduction in progress. It has `empty()`, `of(term)`, `merge(later)` and
// `result()`. Threads that work on one accumulator are a team: a power of two of a block's threads,
// which are neighbours or evenly spaced.

/// For integers, and for floats when there are few terms.
template <class T>
struct Sum {
  static __device__ Sum empty() { return {0}; }
  static __device__ Sum of(T term) { return {term}; }
  __device__ void merge(Sum later) {
    if constexpr (is_float<T>)
      value += later.value;
    else
      value = T(u64(value) + u64(later.value));
  }
  __device__ T result() const { return value; }

  T value;
};

/// A sum whose error does not grow with its length.
template <class T>
struct LongSum : Sum<T> {
  static __device__ LongSum empty() { return {{0}}; }
  static __device__ LongSum of(T term) { return {{term}}; }
};

/// What the addition that gave `sum` rounded away (Knuth's two-sum). The intrinsics are never fused
/// into a multiply-add.
inline __device__ f32 rounded_away(f32 a, f32 b, f32 sum) {
  const f32 share = sum - a;
  return (a - (sum - share)) + __fadd_rn(b, -share);
}
inline __device__ f64 rounded_away(f64 a, f64 b, f64 sum) {
  const f64 share = sum - a;
  return (a - (sum - share)) + __dadd_rn(b, -share);
}

/// Two floats that hold 48 bits between them. Most cards add doubles 32 or 64 times slower.
template <>
struct LongSum<f32> {
  static __device__ LongSum empty() { return {0, 0}; }
  static __device__ LongSum of(f32 term) { return {term, -0.0F}; }
  __device__ void merge(LongSum later) {
    const f32 sum = __fadd_rn(value, later.value);
    const f32 rest = rounded_away(value, later.value, sum) + (lost + later.lost);
    // Left to grow, `lost` would itself drift. Beside an infinity it means nothing.
    const f32 moved = fabsf(rest) < highest<f32>() ? rest : 0;
    value = sum + moved;
    lost = moved - (value - sum);
  }
  __device__ f32 result() const { return value; }

  f32 value;
  f32 lost;
};

template <>
struct LongSum<f64> {
  static __device__ LongSum empty() { return {0, 0}; }
  static __device__ LongSum of(f64 term) { return {term, -0.0}; }
  __device__ void merge(LongSum later) {
    const f64 sum = __dadd_rn(value, later.value);
    lost += later.lost + rounded_away(value, later.value, sum);
    value = sum;
  }
  __device__ f64 result() const { return lost - lost == 0 ? value + lost : value; }

  f64 value;
  f64 lost;
};

template <class T>
struct Product {
  static __device__ Product empty() { return {1}; }
  static __device__ Product of(T term) { return {term}; }
  __device__ void merge(Product later) {
    if constexpr (is_float<T>)
      value *= later.value;
    else
      value = T(u64(value) * u64(later.value));
  }
  __device__ T result() const { return value; }

  T value;
};

template <class T, bool greatest>
struct Extreme {
  static __device__ Extreme empty() { return {greatest ? lowest<T>() : highest<T>()}; }
  static __device__ Extreme of(T term) { return {term}; }
  __device__ void merge(Extreme later) {
    value = greatest ? maximum(value, later.value) : minimum(value, later.value);
  }
  __device__ T result() const { return value; }

  T value;
};

template <class T, bool greatest>
struct ExtremePosition {
  static __device__ ExtremePosition empty() {
    return {Extreme<T, greatest>::empty().value, highest<i64>()};
  }
  static __device__ ExtremePosition of(T term, i64 position) { return {term, position}; }
  __device__ void merge(ExtremePosition other) {
    const bool is_nan = other.value != other.value;
    const bool tie = other.value == value || (is_nan && value != value);
    if (tie ? other.position < position
            : is_nan || (greatest ? other.value > value : other.value < value))
      *this = other;
  }
  __device__ i64 result() const { return position; }

  T value;
  i64 position;
};

constexpr int warp_size = 32;

/// The accumulator of the warp's lane `source`. Every lane must call this.
template <class Accumulator>
__device__ Accumulator shuffle(Accumulator accumulator, int source) {
  u32 words[(sizeof(Accumulator) + 3) / 4] = {};
  memcpy(words, &accumulator, sizeof accumulator);
#pragma unroll
  for (u32& word : words) word = __shfl_sync(~0U, word, source);
  memcpy(&accumulator, words, sizeof accumulator);
  return accumulator;
}

/// All-reduce: gives every thread of a team the merge of the team's accumulators. `spacing` is the
/// distance between its threads, a power of two up to a warp. The whole block must call this.
template <class Accumulator>
__device__ Accumulator team_reduce(Accumulator accumulator, int team, int spacing = 1) {
  if (team == 1) return accumulator;
  const int lane = threadIdx.x % warp_size, span = team * spacing;
#pragma unroll 1
  for (int distance = spacing; distance < span && distance < warp_size; distance *= 2)
    accumulator.merge(shuffle(accumulator, lane ^ distance));
  const int first = threadIdx.x & ~(span - spacing);
  if (span <= warp_size) return shuffle(accumulator, first % warp_size);

  __shared__ Accumulator of_thread[block_threads];
  if (lane < spacing) of_thread[threadIdx.x] = accumulator;
  __syncthreads();
  accumulator = of_thread[first];
#pragma unroll 1
  for (int next = warp_size; next < span; next += warp_size)
    accumulator.merge(of_thread[first + next]);
  __syncthreads();
  return accumulator;
}

/// Counts this block among `blocks`, and says whether it is the last, which then sees all that the
/// others wrote before. The count goes back to 0. The whole block must call this.
inline __device__ bool arrives_last(u32* count, u32 blocks) {
  __shared__ bool last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(count, blocks - 1) == blocks - 1;
    __threadfence();
  }
  __syncthreads();
  return last;
}

/// A grid-stride loop over `items`, each of which a team takes. Loop while `remains`. A team past
/// the end repeats the last item, so that it reaches each barrier, and stores nothing.
template <class Count>
struct Teams {
  __device__ Teams(Count item_count, int team)
      : Teams(item_count, team, 1, 1, blockIdx.x, gridDim.x) {}

  /// For block number `block` of `blocks`. Each `parts` consecutive blocks share the same items.
  __device__ Teams(Count item_count, int team, int spacing, u32 parts, u32 block, u32 blocks)
      : items(item_count),
        in_block(blockDim.x / team),
        number(threadIdx.x / (team * spacing) * spacing + threadIdx.x % spacing),
        lane(threadIdx.x / spacing % team),
        part(block % parts),
        first(block / parts * in_block),
        stride(blocks / parts * in_block) {}

  __device__ bool remains() const { return first < items; }
  __device__ void advance() { first += stride; }
  __device__ bool stores() const { return first + number < items; }
  __device__ Count item() const { return stores() ? first + number : items - 1; }
  /// The number of the set of items that this block is on. Blocks that share items have the same.
  __device__ Count group() const { return first / in_block; }

  Count items, in_block, number, lane, part, first, stride;
};
