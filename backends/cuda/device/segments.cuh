#pragma once

#include "totals.cuh"

// Scatters without atomics, so that every run gives the same bits. `indices` is [rows, length], and
// `order` holds the positions that sort each row stably, which brings equal indices together.

/// Marks each index that no later one of its row equals.
template <class Mark>
__global__ void mark_last(const i64* indices, const i64* order, Mark* marks, i64 rows, i64 length) {
  for (i64 at = grid_thread(); at < rows * length; at += grid_size()) {
    const i64 row = at - at % length;
    marks[row + order[at]] =
        at + 1 == row + length || indices[row + order[at]] != indices[row + order[at + 1]];
  }
}

/// Adds values [rows, length, width] into sums [rows, size, width].
template <class T>
__global__ void sum_segments(const i64* indices, const i64* order, const T* values, T* sums,
                             i64 rows, i64 length, i64 size, i64 width, i64 team) {
  for (Teams<i64> teams(rows * size * width, team); teams.remains(); teams.advance()) {
    const i64 item = teams.item();
    const i64 index = item / width % size;
    const i64 row = item / (width * size) * length;
    i64 first = 0;
    for (i64 limit = length; first < limit;) {
      const i64 guess = (first + limit) / 2;
      if (indices[row + order[row + guess]] < index)
        first = guess + 1;
      else
        limit = guess;
    }
    LongSum<T> total = LongSum<T>::empty();
    for (i64 at = first + teams.lane; at < length; at += team) {
      const i64 source = row + order[row + at];
      if (indices[source] != index) break;
      total.merge(LongSum<T>::of(values[source * width + item % width]));
    }
    total = team_total(total, team);
    if (teams.lane == 0 && teams.stores()) sums[item] = total.result();
  }
}
