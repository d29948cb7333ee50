// Each function reduces its argument and evaluates a polynomial. The coefficients are fits of the
// function named beside them, highest power first: by mpmath's chebyfit, and for erf by Lawson's
// iteration on 120 Chebyshev nodes.

#include "elementary.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace bk::cpu::native {
namespace {

using plugin::Op;

struct Format {
  int mantissa;  ///< In bits.
  int bias;
  /// Each constant is split into parts, whose sum has two or three times the precision.
  std::vector<double> ln2, pi;
  std::vector<double> exp;  ///< (e^r - 1 - r) / r^2, for |r| up to ln(2) / 2.
  std::vector<double> sin;  ///< (sin(r) / r - 1) / r^2, in r^2, for |r| a little beyond pi / 2.
  std::vector<double> log;  ///< (2 atanh(s) / s - 2) / s^2, in s^2, for |s| up to 0.1716.
  double largest_angle;     ///< For which the parts of pi suffice.
};

const Format& format_of(const Val& x) {
  static const Format single{
      23,
      127,
      {0x1.62e430p-1, -0x1.05c610p-29},
      {0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49},
      {0x1.6d112cp-10, 0x1.120b90p-7, 0x1.55551ap-5, 0x1.5554dcp-3, 0x1p-1},
      {-0x1.9d4ab0p-26, 0x1.71930cp-19, -0x1.a018f2p-13, 0x1.111110p-7, -0x1.555556p-3},
      {0x1.2ee64ap-2, 0x1.997c30p-2, 0x1.55555cp-1},
      0x1p17};
  static const Format twice{
      52,
      1023,
      {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
      {0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109},
      {0x1.1f7315649f2d7p-29, 0x1.af4e092e1705bp-26, 0x1.27e4db5bb725ap-22, 0x1.71de02225a2f3p-19,
       0x1.a01a01a6db488p-16, 0x1.a01a01abeccc3p-13, 0x1.6c16c16c162cfp-10, 0x1.11111111100d3p-7,
       0x1.5555555555556p-5, 0x1.5555555555557p-3, 0x1p-1},
      {0x1.89a42410bfdc8p-49, -0x1.ae5135ac28d1dp-41, 0x1.61240151b793fp-33, -0x1.ae6455a1b940ap-26,
       0x1.71de3a5456429p-19, -0x1.a01a01a018aa9p-13, 0x1.1111111111107p-7, -0x1.5555555555555p-3},
      {0x1.2b58e1fea16c6p-3, 0x1.39fe54273fda1p-3, 0x1.7462b50978d9ap-3, 0x1.c71c62e434baap-3,
       0x1.2492492df24c9p-2, 0x1.99999999952d9p-2, 0x1.5555555555558p-1},
      0x1p32};
  return x.type.bits == 32 ? single : twice;
}

Val bits_of(const Val& x) { return reinterpret(x, x.type.as_integer()); }
Val from_bits(const Val& bits) {
  return reinterpret(bits, {Type::Kind::floating, bits.type.bits, bits.type.lanes});
}
Val shifted(std::string_view op, const Val& bits, int count) {
  return binary(op, bits, bits.constant(count));
}

/// NaN passes through.
Val at_most(const Val& x, double bound) {
  return select(compare("olt", x.constant(bound), x), x.constant(bound), x);
}

/// By Horner's rule. A long one has its even and odd powers apart, which halves the wait for it.
Val polynomial(std::span<const double> coefficients, const Val& x) {
  const std::size_t chains = coefficients.size() >= 7 ? 2 : 1, last = coefficients.size() - 1;
  const Val step = chains == 2 ? x * x : x;
  std::array<Val, 2> totals;
  for (std::size_t i = 0; i < last; ++i) {
    Val& total = totals[(last - 1 - i) % chains];
    total = total.present() ? fma(total, step, x.constant(coefficients[i]))
                            : x.constant(coefficients[i]);
  }
  return fma(chains == 2 ? fma(totals[1], x, totals[0]) : totals[0], x,
             x.constant(coefficients[last]));
}

/// x - count * the sum of `parts`.
Val reduced(Val x, const Val& count, std::span<const double> parts) {
  for (const double piece : parts) x = fma(count, x.constant(-piece), x);
  return x;
}

/// Adding this rounds a value to a whole number, which is left in the lowest bits.
Val rounder(const Val& x) { return x.constant(std::ldexp(1.5, format_of(x).mantissa)); }

/// The power of two whose exponent, with its bias, is in the lowest bits of `biased`.
Val two_to(const Val& biased, const Format& format) {
  return from_bits(shifted("shl", biased, format.mantissa));
}

/// e^x as 2^n (1 + excess).
struct Exponential {
  Exponential(const Val& x, int bias) {
    const Format& format = format_of(x);
    const Val offset = x.constant(std::ldexp(1.5, format.mantissa) + bias);
    const Val marked = fma(x, x.constant(std::numbers::log2e), offset);
    const Val r = reduced(x, marked - offset, format.ln2);
    excess = fma(r * r, polynomial(format.exp, r), r);
    biased = bits_of(marked);
  }

  Val biased;  ///< Its lowest bits are n + `bias`.
  Val excess;
};

Val exp(const Val& x) {
  const Format& format = format_of(x);
  const double reach = x.type.bits == 32 ? 104 : 746;
  // Underflowing takes some processors a hundred cycles, so what would give 0 is not computed.
  const Val vanishes = compare("olt", x, x.constant(-reach));
  const Exponential e(select(vanishes, x.constant(0), at_most(x, reach)), 2 * format.bias);
  // Scaling in two steps reaches the subnormals and infinity.
  const Val half = shifted("lshr", e.biased, 1), first = two_to(half, format);
  return select(vanishes, x.constant(0),
                fma(e.excess, first, first) * two_to(e.biased - half, format));
}

/// e^x - 1, where 2^n is a normal number.
Val moderate_expm1(const Val& x) {
  const Exponential e(x, format_of(x).bias);
  const Val scale = two_to(e.biased, format_of(x));
  return fma(e.excess, scale, scale - x.constant(1));
}

Approximation expm1(const Val& x) {
  const Val lowest = x.constant(-40);
  const Val size = moderate_expm1(select(compare("olt", x, lowest), lowest, x));
  return {intrinsic("copysign", {size, x}),
          compare("ogt", x, x.constant(x.type.bits == 32 ? 87 : 708))};
}

/// tanh |x| = m / (m + 2), where m = e^(2 |x|) - 1.
Val tanh(const Val& x) {
  const Val size = at_most(intrinsic("fabs", {x}), 20);
  const Val m = moderate_expm1(size + size);
  return intrinsic("copysign", {m / (m + x.constant(2)), x});
}

/// In float32. In float64 the polynomials would be slower than libmvec's table.
Val erf(const Val& x) {
  // erf(x) / x - 1, in x^2, for |x| up to 1.
  constexpr std::array small{0x1.4ae16ep-14, -0x1.a484a8p-11, 0x1.5419c8p-8, -0x1.b7fbaep-6,
                             0x1.ce2d20p-4,  -0x1.81273ep-2,  0x1.06eba8p-3};
  // log(erfc(1 + t)), up to where erf rounds to 1. Its error is weighted by erfc.
  constexpr std::array log_erfc{0x1.85550cp-13, -0x1.dec95ap-10, 0x1.441d92p-7, -0x1.53f9a0p-5,
                                -0x1.afad34p-1, -0x1.51c9aap+1,  -0x1.d97fc0p+0};
  const Val size = at_most(intrinsic("fabs", {x}), 4), one = x.constant(1);
  const Val near_zero = fma(size, polynomial(small, size * size), size);
  const Val near_one = moderate_expm1(polynomial(log_erfc, size - one));
  return intrinsic("copysign", {select(compare("ult", size, one), near_zero, near_one), x});
}

/// sin(r + n pi) = (-1)^n sin r, and cos(r + (n - 1/2) pi) is the same.
Approximation sine(const Val& x, bool cosine) {
  const Format& format = format_of(x);
  const Val size = intrinsic("fabs", {x}), turns = x.constant(std::numbers::inv_pi);
  const Val marked =
      cosine ? fma(size, turns, x.constant(0.5)) + rounder(x) : fma(size, turns, rounder(x));
  const Val n = marked - rounder(x);
  const Val r = reduced(size, cosine ? n - x.constant(0.5) : n, format.pi), r2 = r * r;
  Val bits = bits_of(fma(r * r2, polynomial(format.sin, r2), r)) ^
             shifted("shl", bits_of(marked), x.type.bits - 1);
  if (!cosine) bits = bits ^ bits_of(size) ^ bits_of(x);
  return {from_bits(bits), compare("ogt", size, x.constant(format.largest_angle))};
}

/// With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh s, and 2 s = f - s f.
Approximation log(const Val& x) {
  const Format& format = format_of(x);
  const Val k =
      shifted("ashr", bits_of(x) - bits_of(x.constant(std::numbers::sqrt2 / 2)), format.mantissa);
  const Val f = from_bits(bits_of(x) - shifted("shl", k, format.mantissa)) - x.constant(1);
  const Val s = f / (f + x.constant(2)), s2 = s * s;
  const Val whole = from_bits(k + bits_of(rounder(x))) - rounder(x);
  const Val near_one = fma(s, fma(s2, polynomial(format.log, s2), negate(f)), f);
  const Val value =
      fma(whole, x.constant(format.ln2[0]), fma(whole, x.constant(format.ln2[1]), near_one));
  return {value, compare("ult", x, x.constant(std::ldexp(1.0, 1 - format.bias))) |
                     compare("oeq", x, x.constant(HUGE_VAL))};
}

/// With u = 1 + x rounded, the first-order term puts back what that rounding lost.
Approximation log1p(const Val& x) {
  const Val one = x.constant(1), u = one + x;
  const Approximation of_u = log(u);
  return {intrinsic("copysign", {of_u.value + (x - (u - one)) / u, x}), of_u.outside};
}

/// The plain formula holds where the squares neither overflow nor lose bits.
Approximation hypot(const Val& a, const Val& b) {
  const Format& format = format_of(a);
  const Val squares = fma(a, a, b * b);
  const Val tiny =
      compare("olt", squares, a.constant(std::ldexp(1.0, format.mantissa - format.bias))) &
      compare("one", intrinsic("fabs", {a}) + intrinsic("fabs", {b}), a.constant(0));
  return {intrinsic("sqrt", {squares}), tiny | compare("ueq", squares, a.constant(HUGE_VAL))};
}

/// The rounded quotient is the true one or, just below a whole number, 1 too large. Either way, the
/// fused multiply-add gives what is left exactly.
Approximation truncated_remainder(const Val& a, const Val& b) {
  const Val size = intrinsic("fabs", {a}), divisor = intrinsic("fabs", {b});
  const Val quotient = intrinsic("trunc", {size / divisor});
  const Val left = fma(negate(quotient), divisor, size);
  return {
      intrinsic("copysign", {select(compare("olt", left, a.constant(0)), left + divisor, left), a}),
      compare("uge", quotient, a.constant(std::ldexp(1.0, format_of(a).mantissa))) |
          compare("oeq", divisor, a.constant(HUGE_VAL))};
}

}  // namespace

bool has_approximation(Op op, DType type, const Target& target) {
  return target.has_fma &&
         (op == Op::exp || op == Op::log || op == Op::sin || op == Op::cos || op == Op::tanh ||
          op == Op::hypot || op == Op::fmod || op == Op::expm1 || op == Op::log1p ||
          (op == Op::erf && type == float32));
}

Approximation approximate(Op op, const Val& x, const Val& y) {
  if (op == Op::hypot) return hypot(x, y);
  if (op == Op::fmod) return truncated_remainder(x, y);
  if (op == Op::exp) return {exp(x)};
  if (op == Op::expm1) return expm1(x);
  if (op == Op::log1p) return log1p(x);
  if (op == Op::erf) return {erf(x)};
  if (op == Op::tanh) return {tanh(x)};
  return op == Op::log ? log(x) : sine(x, op == Op::cos);
}

}  // namespace bk::cpu::native
