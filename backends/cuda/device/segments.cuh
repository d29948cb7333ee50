#pragma once

#include "accumulators.cuh"
#include "shared.hpp"

// Scatters and sparse products without atomics, so that every run gives the same bits. A scatter's
// `indices` are [rows, length], and `order` holds the positions that sort each row stably, which
// brings equal indices together.

/// The first of [0, count) for which `is_before` is false, or `count`.
template <class Predicate>
__device__ i64 partition_point(i64 count, Predicate is_before) {
  i64 first = 0;
  while (first < count) {
    const i64 guess = (first + count) / 2;
    if (is_before(guess))
      first = guess + 1;
    else
      count = guess;
  }
  return first;
}

/// Marks each index that no later one of its row equals.
template <class Mark>
__global__ void mark_last(const i64* indices, const i64* order, Mark* marks, i64 rows, i64 length) {
  for (i64 at = grid_thread(); at < rows * length; at += grid_size()) {
    const i64 row = at - at % length;
    marks[row + order[at]] =
        at + 1 == row + length || indices[row + order[at]] != indices[row + order[at + 1]];
  }
}

/// Where each of the `size` indices of each row begins in `order`, and then where the last ends.
template <class Start>
__global__ void find_starts(const i64* indices, const i64* order, Start* starts, i64 rows,
                            i64 length, i64 size) {
  for (i64 at = grid_thread(); at <= rows * size; at += grid_size()) {
    const i64 row = at / size * length, index = at % size;
    starts[at] = row + partition_point(index == 0 ? 0 : length, [&](i64 guess) {
                   return indices[row + order[row + guess]] < index;
                 });
  }
}

/// The terms of one column of one segment.
template <class T, Weights kind>
struct Terms {
  __device__ Terms(const SegmentedSum& sum, i64 segment, i64 chosen_column)
      : sources(sum.sources),
        weights((const T*)sum.weights),
        x((const T*)sum.x),
        width(sum.width),
        column(chosen_column) {
    if (kind == Weights::none) x += segment / sum.group_segments * sum.group_rows * width;
  }

  __device__ T at(i64 entry) const {
    if constexpr (kind == Weights::none) return x[((const i64*)sources)[entry] * width + column];
    const T* row = x + ((const i32*)sources)[entry] * width;
    if constexpr (kind == Weights::real) return weights[entry] * row[column];
    const T across = weights[2 * entry + 1] * row[column ^ 1];
    return weights[2 * entry] * row[column] + (column % 2 == 0 ? -across : across);
  }

  /// Adds every `team`th term from `first` on. Four are fetched before the first is needed.
  __device__ void add_to(LongSum<T>& accumulator, i64 first, i64 end, i64 team) const {
    for (; first + 3 * team < end; first += 4 * team) {
      const T terms[] = {at(first), at(first + team), at(first + 2 * team), at(first + 3 * team)};
#pragma unroll
      for (const T term : terms) accumulator.merge(accumulator.of(term));
    }
#pragma unroll 1
    for (; first < end; first += team) accumulator.merge(accumulator.of(at(first)));
  }

  const void* sources;
  const T *weights, *x;
  i64 width, column;
};

// So that one long segment is not left to one team, the entries are cut in pieces of equal length,
// and those that lie within a segment are summed first, into `partials` [pieces, width].

template <class T, Weights kind>
__global__ void sum_pieces(SegmentedSum sum, LongSum<T>* partials, i64 piece_bits, i64 team) {
  const i64* starts = (const i64*)sum.starts;
  for (Teams<i64> teams((sum.entries >> piece_bits) * sum.width, team); teams.remains();
       teams.advance()) {
    const i64 first = teams.item() / sum.width << piece_bits, end = first + (1LL << piece_bits);
    const i64 segment =
        partition_point(sum.segments, [&](i64 guess) { return starts[guess + 1] <= first; });
    LongSum<T> accumulator = LongSum<T>::empty();
    if (end <= starts[segment + 1])
      Terms<T, kind>(sum, segment, teams.item() % sum.width)
          .add_to(accumulator, first + teams.lane, end, team);
    accumulator = team_reduce(accumulator, team);
    if (teams.lane == 0 && teams.stores()) partials[teams.item()] = accumulator;
  }
}

template <class T, Weights kind>
__global__ void sum_segments(SegmentedSum sum, const LongSum<T>* partials, i64 piece_bits,
                             i64 team) {
  const i64* starts = (const i64*)sum.starts;
  for (Teams<i64> teams(sum.segments * sum.width, team); teams.remains(); teams.advance()) {
    const i64 segment = teams.item() / sum.width, column = teams.item() % sum.width;
    const Terms<T, kind> terms(sum, segment, column);
    i64 first = starts[segment];
    const i64 end = starts[segment + 1];
    const i64 first_piece = (first + (1LL << piece_bits) - 1) >> piece_bits;
    LongSum<T> accumulator = LongSum<T>::empty();
    if (partials != nullptr && first_piece < end >> piece_bits) {
      terms.add_to(accumulator, first + teams.lane, first_piece << piece_bits, team);
      for (i64 piece = first_piece + teams.lane; piece < end >> piece_bits; piece += team)
        accumulator.merge(partials[piece * sum.width + column]);
      first = end >> piece_bits << piece_bits;
    }
    terms.add_to(accumulator, first + teams.lane, end, team);
    accumulator = team_reduce(accumulator, team);
    if (teams.lane == 0 && teams.stores()) ((T*)sum.sums)[teams.item()] = accumulator.result();
  }
}
