#pragma once

#include "accumulators.cuh"
#include "shared.hpp"

// Kernels that stop cuFFT from mixing the signals of a batch: see fft_batches.hpp. Each signal is
// `length` real numbers, and a team takes a piece of `signal_steps` for each of its threads.

/// Calls `visit(signal, begin, end, teams)` for each piece, and for the last again to fill a block.
template <class Visit>
__device__ void for_each_piece(i64 batch, i64 length, i64 team, Visit visit) {
  const i64 piece = team * signal_steps, pieces = (length + piece - 1) / piece;
  for (Teams<i64> teams(batch * pieces, team); teams.remains(); teams.advance()) {
    const i64 signal = teams.item() / pieces, first = teams.item() % pieces * piece;
    visit(signal, signal * length + first, signal * length + minimum(first + piece, length), teams);
  }
}

template <class T>
__device__ T not_a_number() {
  return from_word<T>(~0ULL);
}

/// Fills with NaN the signals whose number has this bit, and the others with 0.
template <class T>
__global__ void mark_signals(T* x, i64 bit, i64 batch, i64 length, i64 team) {
  for_each_piece(batch, length, team, [&](i64 signal, i64 begin, i64 end, const Teams<i64>& teams) {
    for (i64 at = begin + teams.lane; at < end && teams.stores(); at += team)
      x[at] = (signal >> bit & 1) != 0 ? not_a_number<T>() : 0;
  });
}

/// Sets `found` if a signal that was marked with 0 holds anything else.
template <class T>
__global__ void find_leak(const T* x, i64 bit, i64* found, i64 batch, i64 length, i64 team) {
  for_each_piece(batch, length, team, [&](i64 signal, i64 begin, i64 end, const Teams<i64>& teams) {
    for (i64 at = begin + teams.lane; at < end && (signal >> bit & 1) == 0; at += team) {
      if (x[at] != 0) *found = 1;
    }
  });
}

/// Raises `peaks` to the bits of each signal's greatest magnitude, which order as magnitudes do,
/// with NaN on top.
template <class T>
__global__ void measure_signals(const T* x, u64* peaks, i64 batch, i64 length, i64 team) {
  for_each_piece(batch, length, team, [&](i64 signal, i64 begin, i64 end, const Teams<i64>& teams) {
    Extreme<u64, true> peak{0};
    for (i64 at = begin + teams.lane; at < end; at += team) {
      if constexpr (is_same<T, f32>)
        peak.merge({__float_as_uint(x[at]) & ~(1U << 31)});
      else
        peak.merge({__double_as_longlong(x[at]) & ~sign_bit});
    }
    peak = team_reduce(peak, team);
    if (teams.lane == 0) atomicMax(peaks + signal, peak.result());
  });
}

/// Scales each signal by a power of two that brings its peak near 1, or `back`. One that is not
/// finite goes in as zeros, and comes back as NaN.
template <class T, bool back>
__global__ void scale_signals(const T* x, T* out, const u64* peaks, i64 batch, i64 length,
                              i64 team) {
  constexpr int fraction_bits = is_same<T, f32> ? 23 : 52;
  constexpr i64 bias = is_same<T, f32> ? 127 : 1023;
  for_each_piece(batch, length, team, [&](i64 signal, i64 begin, i64 end, const Teams<i64>& teams) {
    const i64 exponent = peaks[signal] >> fraction_bits;
    // Both the factor and its inverse must be normal numbers.
    const i64 usable = minimum(maximum(exponent, i64(1)), 2 * bias - 1);
    const T factor = from_word<T>((back ? usable : 2 * bias - usable) << fraction_bits);
    const bool finite = exponent <= 2 * bias, scaled = finite && peaks[signal] != 0;
    const T otherwise = back && !finite ? not_a_number<T>() : 0;
    for (i64 at = begin + teams.lane; at < end && teams.stores(); at += team)
      out[at] = scaled ? x[at] * factor : otherwise;
  });
}
