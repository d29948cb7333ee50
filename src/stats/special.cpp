#include "src/stats/special.hpp"

namespace bk::stats {
namespace {

/// From 8 on, Stirling's series is accurate to float64.
constexpr int stirling_shift = 8;

/// lgamma(z) less (z - 1/2) log w - w + log(2 pi) / 2, where w = z + 8. It vanishes as z grows.
Tensor stirling_remainder(In z) {
  const Tensor r = 1 / (z + stirling_shift), step = square(r);
  Tensor series = 1. / 156;
  for (const double term : {-691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12})
    series = series * step + term;
  // The factors z / w to (z + 7) / w, in pairs: (z + j)(z + 7 - j) is z (z + 7) + j (7 - j).
  const Tensor pair = (z * r) * (1 - r);
  return series * r - log(pair * (pair + 6 * step) * (pair + 10 * step) * (pair + 12 * step));
}

/// `x` with `safe` where it is `pole` and `a` is 0.
Tensor off_pole(In a, In x, double pole, double safe) {
  const Tensor vanishes = a == 0, at_pole = x == pole;
  return is_never(vanishes) || is_never(at_pole) ? x : where(vanishes & at_pole, safe, x);
}

}  // namespace

Tensor log1p_square(In x) {
  const Tensor size = abs(x), far = size > 0x1p60;
  const Tensor logarithm = log1p(where(far, size, square(x)));
  return where(far, 2 * logarithm, logarithm);
}

Tensor times_log(In a, In x) { return a * log(off_pole(a, x, 0, 1)); }

Tensor times_log1p(In a, In x) { return a * log1p(off_pole(a, x, -1, 0)); }

Tensor times(In count, In logarithm) { return count * replaced(logarithm, count == 0, 0); }

Tensor log_rising(In a, In k) {
  const Tensor shifted = a + stirling_shift, end = a + k;
  return (end - 0.5) * log1p(k / shifted) + k * (log(shifted) - 1) +
         (stirling_remainder(end) - stirling_remainder(a));
}

Tensor log_beta(In a, In b) {
  const Tensor ascends = a < b, lesser = where(ascends, a, b);
  return lgamma(lesser) - log_rising(where(ascends, b, a), lesser);
}

Tensor log_choose(In n, In k) {
  const Tensor fewer = minimum(k, n - k);
  return log_rising(n - fewer + 1, fewer) - lgamma(fewer + 1);
}

}  // namespace bk::stats
