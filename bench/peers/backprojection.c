// Backprojection by hand. A block of rows stays in the cache while each pulse is added to it.

#include <math.h>

enum { block_rows = 8 };

static inline void add_row(int size, double spacing, double antenna_x, double across_squared,
                           double reference_range, const float* restrict profile, int bins,
                           double bins_per_metre, double turns_per_metre, float* restrict real,
                           float* restrict imaginary) {
#pragma omp simd
  for (int column = 0; column < size; ++column) {
    const double dx = antenna_x - (column - size / 2) * spacing;
    const double range = sqrt(dx * dx + across_squared) - reference_range;
    const double place = range * bins_per_metre, below = floor(place);
    const float weight = (float)(place - below);
    const int at = 2 * ((int)below & (bins - 1));
    const float re = profile[at] + (profile[at + 2] - profile[at]) * weight;
    const float im = profile[at + 1] + (profile[at + 3] - profile[at + 1]) * weight;
    const double turns = range * turns_per_metre;
    const float angle = (float)(turns - rint(turns)) * (float)(2 * M_PI);
    // With sinf, GCC would join the two in a sincosf, which it does not vectorise.
    const float cosine = cosf(angle), sine = cosf(angle - (float)M_PI_2);
    real[column] += re * cosine - im * sine;
    imaginary[column] += re * sine + im * cosine;
  }
}

// `profiles` is complex [pulses, bins + 1], and `image` is [2, size, size], the real part first.
void backproject(int pulses, int bins, int size, double spacing, double bins_per_metre,
                 double turns_per_metre, const float* profiles, const double* positions,
                 const double* reference_ranges, float* image) {
#pragma omp parallel for schedule(dynamic)
  for (int first = 0; first < size; first += block_rows) {
    for (long pulse = 0; pulse < pulses; ++pulse) {
      const double* antenna = positions + 3 * pulse;
      for (long row = first; row < first + block_rows && row < size; ++row) {
        const double dy = antenna[1] - (double)(row - size / 2) * spacing;
        add_row(size, spacing, antenna[0], dy * dy + antenna[2] * antenna[2],
                reference_ranges[pulse], profiles + 2 * pulse * (bins + 1), bins, bins_per_metre,
                turns_per_metre, image + row * size, image + (size + row) * size);
      }
    }
  }
}
