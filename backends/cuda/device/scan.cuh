#pragma once

#include "accumulators.cuh"

// Prefix scans along the middle axis of [outer, length, inner]. A team, of a warp at most, walks
// one chunk of one line. Lines of several chunks take three launches: the chunks' accumulators,
// their prefix scan, and the walk that starts from those.

template <class T>
struct ComplexProduct {
  using Number = Pack<T, 2>;

  // Multiplying by 1 + 0i would turn an infinite part into NaN, so the empty product is marked.
  static __device__ ComplexProduct empty() { return {1, 0, true}; }
  static __device__ ComplexProduct of(Number term) { return {term.at[0], term.at[1], false}; }
  __device__ void merge(ComplexProduct later) {
    if (is_empty)
      *this = later;
    else if (!later.is_empty)
      *this = {re * later.re - im * later.im, re * later.im + im * later.re, false};
  }
  __device__ Number result() const { return {{re, im}}; }

  T re, im;
  bool is_empty;
};

/// An inclusive scan across a team: each lane's `accumulator` becomes the merge of `carry` and the
/// lanes up to its own, and `carry` becomes that of the last lane.
template <class Accumulator>
__device__ void scan_team(Accumulator& accumulator, Accumulator& carry, int team) {
  const int lane = threadIdx.x % warp_size;
  for (int distance = 1; distance < team; distance *= 2) {
    Accumulator earlier = shuffle(accumulator, (lane - distance) & (warp_size - 1));
    earlier.merge(accumulator);
    if (lane % team >= distance) accumulator = earlier;
  }
  carry.merge(accumulator);
  accumulator = carry;
  if (team > 1) carry = shuffle(accumulator, lane | (team - 1));
}

/// With a null `out`, this writes each chunk's total to `accumulators`, which is [outer, chunks,
/// inner]. Otherwise it scans each chunk into `out`, starting from the scanned totals.
template <class Accumulator, class T>
__global__ void scan_chunks(const T* x, T* out, Accumulator* accumulators, i64 outer, i64 length,
                            i64 inner, i64 chunk_length, i64 team) {
  const i64 chunks = (length + chunk_length - 1) / chunk_length;
  for (Teams<i64> teams(outer * chunks * inner, team); teams.remains(); teams.advance()) {
    const i64 item = teams.item();
    const i64 chunk = item / inner % chunks;
    const i64 line = item / (inner * chunks) * length * inner + item % inner;
    Accumulator carry =
        out != nullptr && chunk > 0 ? accumulators[item - inner] : Accumulator::empty();
    for (i64 step = 0; step < chunk_length; step += team) {
      const i64 position = chunk * chunk_length + step + teams.lane;
      const i64 at = line + position * inner;
      Accumulator accumulator = position < length ? Accumulator::of(x[at]) : Accumulator::empty();
      scan_team(accumulator, carry, team);
      if (out != nullptr && position < length && teams.stores()) out[at] = accumulator.result();
    }
    if (out == nullptr && teams.lane == 0 && teams.stores()) accumulators[item] = carry;
  }
}

template <class Accumulator>
__global__ void scan_carries(Accumulator* accumulators, i64 outer, i64 chunks, i64 inner) {
  for (Teams<i64> teams(outer * inner, warp_size); teams.remains(); teams.advance()) {
    Accumulator* line = accumulators + teams.item() / inner * chunks * inner + teams.item() % inner;
    Accumulator carry = Accumulator::empty();
    for (i64 chunk = teams.lane; chunk - teams.lane < chunks; chunk += warp_size) {
      const bool present = chunk < chunks && teams.stores();
      Accumulator accumulator = present ? line[chunk * inner] : Accumulator::empty();
      scan_team(accumulator, carry, warp_size);
      if (present) line[chunk * inner] = accumulator;
    }
  }
}
