#pragma once

#include "scalar.cuh"
#include "shared.hpp"

// Correlation as an implicit matrix product: see `CorrelationSizes`. The element of x for a
// position and a term lies at the sum of an offset for each. Terms are taken a slab at a time, and
// each slab is summed apart, which keeps long sums accurate.

inline __device__ i64 offset_of(i64& number, const i64 (&extents)[3], const i64 (&steps)[3]) {
  i64 offset = 0;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    offset += number % extents[axis] * steps[axis];
    number /= extents[axis];
  }
  return offset;
}

/// A position past the end repeats the last.
inline __device__ i64 position_offset(const CorrelationSizes& sizes, i64 position) {
  i64 rest = minimum(position, sizes.positions - 1);
  const i64 offset = offset_of(rest, sizes.output, sizes.position_step);
  return offset + rest * sizes.batch_step;
}

inline __device__ i64 term_offset(const CorrelationSizes& sizes, i64 term) {
  i64 tap = term / sizes.in;
  return offset_of(tap, sizes.kernel, sizes.tap_step) + term % sizes.in;
}

template <class T, int columns>
struct Accumulators {
  __device__ void add(const Accumulators& slab) {
#pragma unroll
    for (int i = 0; i < correlation_rows * columns; ++i) at[i] += slab.at[i];
  }
  __device__ void add_products(int row, T element, const T* weights) {
#pragma unroll
    for (int column = 0; column < columns; ++column)
      at[row * columns + column] += element * weights[column];
  }
  /// Rows are `spacing` positions apart.
  __device__ void store(T* y, const CorrelationSizes& sizes, i64 position, int spacing, i64 group,
                        i64 channel) const {
#pragma unroll
    for (int i = 0; i < correlation_rows * columns; ++i) {
      const i64 row = position + i / columns * spacing, column = channel + i % columns;
      if (row < sizes.positions && column < sizes.out)
        y[(row * sizes.groups + group) * sizes.out + column] = at[i];
    }
  }

  T at[correlation_rows * columns] = {};
};

/// Fills weights[terms][columns] from `term` and `channel` on, with zeros past the ends.
template <class T, int terms, int columns>
__device__ void load_weights(T (&weights)[terms][columns], const T* w,
                             const CorrelationSizes& sizes, i64 term, i64 group, i64 channel) {
  for (int i = threadIdx.x; i < terms * columns; i += block_threads) {
    const i64 row = term + i / columns, column = channel + i % columns;
    weights[i / columns][i % columns] = row < sizes.terms && column < sizes.out
                                            ? w[(row * sizes.groups + group) * sizes.out + column]
                                            : 0;
  }
}

/// For few output channels. Only the weights are tiled, since a thread uses an element of x once.
template <class T, int columns>
__global__ void __launch_bounds__(block_threads)
    correlate_few(const T* x, const T* w, T* y, CorrelationSizes sizes, i64 tiles) {
  constexpr int slab = 128;
  __shared__ T weights[slab][columns];
  __shared__ i64 offsets[slab];
  const i64 across = (sizes.out + columns - 1) / columns;
  for (i64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const i64 channel = tile % across * columns, group = tile / across % sizes.groups;
    const i64 position =
        tile / (across * sizes.groups) * block_threads * correlation_rows + threadIdx.x;
    const T* windows[correlation_rows];
#pragma unroll
    for (int row = 0; row < correlation_rows; ++row)
      windows[row] = x + group * sizes.in + position_offset(sizes, position + row * block_threads);

    Accumulators<T, columns> totals;
    for (i64 term = 0; term < sizes.terms; term += slab) {
      const int count = int(minimum<i64>(slab, sizes.terms - term));
      load_weights(weights, w, sizes, term, group, channel);
      if (int(threadIdx.x) < count) offsets[threadIdx.x] = term_offset(sizes, term + threadIdx.x);
      __syncthreads();
      Accumulators<T, columns> part;
      for (int k = 0; k < count && position < sizes.positions; ++k) {
#pragma unroll
        for (int row = 0; row < correlation_rows; ++row)
          part.add_products(row, windows[row][offsets[k]], weights[k]);
      }
      totals.add(part);
      __syncthreads();
    }
    totals.store(y, sizes, position, block_threads, group, channel);
  }
}

/// For many output channels: both operands are tiled, and a thread computes 4 x 4 of a 64 x 64
/// tile.
template <class T>
__global__ void __launch_bounds__(block_threads)
    correlate_many(const T* x, const T* w, T* y, CorrelationSizes sizes, i64 tiles) {
  constexpr int side = correlation_tile, slab = 32, columns = 4, spacing = side / correlation_rows;
  __shared__ T elements[side][slab + 1];
  __shared__ T weights[slab][side];
  __shared__ i64 windows[side];
  __shared__ i64 offsets[slab];
  const i64 across = (sizes.out + side - 1) / side;
  const int first_row = threadIdx.x / (side / columns),
            first_column = threadIdx.x % (side / columns) * columns;
  for (i64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const i64 channel = tile % across * side, group = tile / across % sizes.groups;
    const i64 position = tile / (across * sizes.groups) * side;
    if (threadIdx.x < side)
      windows[threadIdx.x] = group * sizes.in + position_offset(sizes, position + threadIdx.x);

    Accumulators<T, columns> totals;
    for (i64 term = 0; term < sizes.terms; term += slab) {
      const int count = int(minimum<i64>(slab, sizes.terms - term));
      if (int(threadIdx.x) < count) offsets[threadIdx.x] = term_offset(sizes, term + threadIdx.x);
      __syncthreads();
      load_weights(weights, w, sizes, term, group, channel);
      for (int i = threadIdx.x; i < side * slab; i += block_threads) {
        if (i % slab < count)
          elements[i / slab][i % slab] = x[windows[i / slab] + offsets[i % slab]];
      }
      __syncthreads();
      Accumulators<T, columns> part;
#pragma unroll 4
      for (int k = 0; k < count; ++k) {
#pragma unroll
        for (int row = 0; row < correlation_rows; ++row)
          part.add_products(row, elements[first_row + row * spacing][k], &weights[k][first_column]);
      }
      totals.add(part);
    }
    totals.store(y, sizes, position + first_row, spacing, group, channel + first_column);
  }
}
