#pragma once

#include "scalar.cuh"
#include "shared.hpp"

// A stable merge sort of rows. Values become unsigned keys that have the order wanted.

template <class T>
__device__ u64 sort_key(T value) {
  if constexpr (is_float<T>) {
    if (value != value) return ~0ULL;
    const u64 bits = value == 0 ? 0 : __double_as_longlong(value);
    return bits & sign_bit ? ~bits : bits | sign_bit;
  } else {
    return u64(value) ^ u64(lowest<T>());
  }
}

/// Sorts each run of `run` elements, a power of two that divides a tile, with a bitonic network in
/// shared memory. Rows are padded to whole runs. Ties are broken by position, which keeps it
/// stable.
template <class T>
__global__ void sort_runs(const T* x, u64* keys, i64* positions, i64 rows, i64 length, i64 run,
                          i64 descending) {
  __shared__ u64 key[sort_tile];
  __shared__ u16 origin[sort_tile];
  const i64 padded = (length + run - 1) / run * run;
  for (i64 first = i64(blockIdx.x) * sort_tile; first < rows * padded;
       first += i64(gridDim.x) * sort_tile) {
    const int count = int(minimum<i64>(sort_tile, rows * padded - first));
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      const i64 row = (first + i) / padded, column = (first + i) % padded;
      key[i] = column < length ? sort_key(x[row * length + column]) ^ -descending : ~0ULL;
      origin[i] = u16(i);
    }
    __syncthreads();
    for (int size = 2; size <= run; size *= 2) {
      for (int distance = size / 2; distance > 0; distance /= 2) {
        for (int pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
          const int a = 2 * pair - (pair & (distance - 1));
          const int b = a ^ (distance == size / 2 ? size - 1 : distance);
          const u64 key_a = key[a];
          const u16 origin_a = origin[a];
          if (key_a < key[b] || (key_a == key[b] && origin_a < origin[b])) continue;
          key[a] = key[b], origin[a] = origin[b];
          key[b] = key_a, origin[b] = origin_a;
        }
        __syncthreads();
      }
    }
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      const i64 row = (first + i) / padded, column = (first + i) % padded;
      if (column >= length) continue;
      if (keys != nullptr) keys[row * length + column] = key[i];
      positions[row * length + column] = column - i + origin[i];
    }
    __syncthreads();
  }
}

/// Merges pairs of sorted runs. A thread bisects for the start of its share of the output.
template <int share>
__global__ void merge_runs(const u64* keys, const i64* positions, u64* merged_keys,
                           i64* merged_positions, i64 rows, i64 length, i64 run) {
  const i64 shares = (length + share - 1) / share;
  for (i64 item = grid_thread(); item < rows * shares; item += grid_size()) {
    const i64 row = item / shares * length;
    const i64 first = row + item % shares * share;
    const i64 begin = first - (first - row) % (2 * run);
    const i64 middle = minimum(begin + run, row + length);
    const i64 end = minimum(middle + run, row + length);

    // The next elements of the two runs are `a` and `sum - a`.
    const i64 sum = first + middle;
    i64 a = maximum(begin, sum - end);
    for (i64 limit = minimum(first, middle); a < limit;) {
      const i64 guess = (a + limit) / 2;
      if (keys[guess] <= keys[sum - guess - 1])
        a = guess + 1;
      else
        limit = guess;
    }
    for (i64 at = first, b = sum - a; at < minimum(first + share, end); ++at) {
      const i64 from = b == end || (a < middle && keys[a] <= keys[b]) ? a++ : b++;
      merged_keys[at] = keys[from];
      merged_positions[at] = positions[from];
    }
  }
}
