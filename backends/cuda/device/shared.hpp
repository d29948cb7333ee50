#pragma once

// What the host and the kernels in this folder must agree on. Both compilers read it.

/// The threads of a block, unless there is too little work for so many.
constexpr int block_threads = 256;

/// The side of the squares in which a block transposes, and the points of one that a thread takes.
constexpr int transpose_tile = 32;
constexpr int transpose_steps = transpose_tile * transpose_tile / block_threads;

/// The elements that a block sorts in shared memory.
constexpr int sort_tile = 2048;

/// A correlation as a product of [positions, terms] with [terms, out], for each group. A term is a
/// tap and an input channel. The steps are in elements of x.
struct CorrelationSizes {
  long long positions, terms, groups, in, out;
  long long output[3], kernel[3];
  long long batch_step, position_step[3], tap_step[3];
};

/// The positions that a thread computes, and the side of a block's tile when channels are many.
constexpr int correlation_rows = 4;
constexpr int correlation_tile = 64;

/// The numbers of an FFT's signal that a thread measures or scales.
constexpr int signal_steps = 16;

/// sums[s, c] is the sum of weights[e] * x[sources[e], c] over the entries e of segment s, which
/// are those from starts[s] to starts[s + 1]. Complex rows are pairs of reals.
struct SegmentedSum {
  const void *starts, *sources, *weights, *x;
  void* sums;
  long long segments, entries, width;
  /// Each group of so many segments has so many rows of x, from which its sources count.
  long long group_segments, group_rows;
};

/// What the entries of a SegmentedSum have. With weights, the sources are int32, else int64.
enum class Weights { none, real, complex };

/// The distances between the matrices of a batch, and between their rows and their columns.
struct MatrixStrides {
  long long item, row, column;
};

/// Of a triangle, the rest becomes zeros. `hermitian` is (a + a') / 2 for a row-major matrix.
enum class MatrixPart : long long { whole, lower, upper, hermitian };

struct MatrixCopy {
  long long count, rows, columns;
  MatrixStrides from, to;
  MatrixPart part = MatrixPart::whole;
  long long zeros_if_flagged = 0;
};
