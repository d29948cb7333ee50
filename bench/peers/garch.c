// The likelihood of loop_programs.py as a plain loop.

#include <math.h>

double garch(const double* p, const double* returns, long count) {
  double variance = 1, total = 0;
  for (long t = 0; t < count; ++t) {
    const double square = returns[t] * returns[t];
    total += log(variance) + square / variance;
    variance = p[0] + p[1] * square + p[2] * variance;
  }
  return -0.5 * total;
}
