// The elementary functions of the cpu backend against long double, over the whole range of each
// type.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/support.hpp"

namespace bk::test {
namespace {

/// Random bit patterns, values of moderate size, and the special ones.
template <class T>
std::vector<T> samples(std::uint64_t seed, std::size_t count) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::mt19937_64 random(seed);
  std::vector<T> values{0,
                        -T{0},
                        1,
                        -1,
                        Limits::infinity(),
                        -Limits::infinity(),
                        Limits::quiet_NaN(),
                        Limits::max(),
                        Limits::min(),
                        Limits::denorm_min()};
  while (values.size() < count) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
    values.push_back(
        static_cast<T>(std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())),
                                  static_cast<int>(random() % 16) - 68)));
  }
  std::shuffle(values.begin(), values.end(), random);
  return values;
}

template <class T>
double ulp_error(T value, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(value))
    return value == rounded || (std::isnan(value) && std::isnan(rounded)) ? 0 : inf;
  const int exponent = std::max(std::ilogb(rounded), std::numeric_limits<T>::min_exponent - 1);
  return static_cast<double>(
      std::ldexp(std::abs(value - exact), std::numeric_limits<T>::digits - 1 - exponent));
}

struct Function {
  const char* name;
  Tensor (*op)(const Tensor&, const Tensor&);
  long double (*exact)(long double, long double);
};

#define UNARY(name)                                                                        \
  Function {                                                                               \
#name, [](const Tensor& x,                                                             \
              const Tensor&) { return name(x); }, [](long double x,                        \
                                                     long double) { return ::name##l(x); } \
  }
#define BINARY(name) \
  Function { #name, name, ::name##l }

/// Where a reduction by pi / 2 cancels most.
template <class T>
std::vector<T> near_multiples_of_half_pi() {
  std::vector<T> values;
  for (std::int64_t n = 1; n < std::int64_t{1} << 36; n += 1 + n / 1500)
    values.push_back(static_cast<T>(n * std::numbers::pi_v<long double> / 2));
  return values;
}

template <class T>
void expect_within_four_ulp(const Function& function, const std::vector<T>& a,
                            const std::vector<T>& b) {
  Device& cpu = open_device({.backend = "cpu"});
  const Tensor x = asarray(a, cpu), y = asarray(b, cpu);
  const std::vector<T> eager = function.op(x, y).template to_vector<T>();
  const std::vector<T> compiled =
      compile([&](const Tensor& p, const Tensor& q) { return function.op(p, q); })(x, y)
          .template to_vector<T>();
  std::pair<double, std::size_t> worst_eager, worst_compiled;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const long double exact = function.exact(a[i], b[i]);
    worst_eager = std::max(worst_eager, {ulp_error(eager[i], exact), i});
    worst_compiled = std::max(worst_compiled, {ulp_error(compiled[i], exact), i});
  }
  for (const auto& [error, i] : {worst_eager, worst_compiled})
    EXPECT_LE(error, 4) << function.name << " at " << a[i] << ", " << b[i];
  std::cout << function.name << ": " << worst_eager.first << " ULP eager, " << worst_compiled.first
            << " compiled\n";
}

template <class T>
void expect_all_within_four_ulp() {
  const std::vector<T> a = samples<T>(1, 30000), b = samples<T>(2, 30000),
                       angles = near_multiples_of_half_pi<T>();
  for (const Function& function :
       {UNARY(sqrt),  UNARY(exp),  UNARY(expm1), UNARY(log),  UNARY(log1p),  UNARY(log2),
        UNARY(log10), UNARY(sin),  UNARY(cos),   UNARY(tan),  UNARY(asin),   UNARY(acos),
        UNARY(atan),  UNARY(sinh), UNARY(cosh),  UNARY(tanh), UNARY(asinh),  UNARY(acosh),
        UNARY(atanh), UNARY(erf),  UNARY(erfc),  BINARY(pow), BINARY(atan2), BINARY(hypot)})
    expect_within_four_ulp(function, a, b);
  expect_within_four_ulp({"sigmoid", [](const Tensor& x, const Tensor&) { return sigmoid(x); },
                          [](long double x, long double) { return 1 / (1 + std::exp(-x)); }},
                         a, b);
  for (const Function& function : {UNARY(sin), UNARY(cos)})
    expect_within_four_ulp(function, angles, angles);
}

TEST(ElementaryFunctions, AreWithinFourUlpInFloat32) { expect_all_within_four_ulp<float>(); }
TEST(ElementaryFunctions, AreWithinFourUlpInFloat64) { expect_all_within_four_ulp<double>(); }

template <class T>
void expect_constant_powers_within_four_ulp() {
  const std::vector<T> a = samples<T>(5, 20000);
  const Tensor x = asarray(a, open_device({.backend = "cpu"}));
  for (double exponent = -9; exponent <= 17; exponent += std::abs(exponent) < 6 ? 0.5 : 1) {
    const std::vector<T> found =
        compile([&](const Tensor& base) { return pow(base, exponent); })(x).template to_vector<T>();
    for (std::size_t i = 0; i < a.size(); ++i) {
      const long double exact = std::pow(static_cast<long double>(a[i]), exponent);
      ASSERT_LE(ulp_error(found[i], exact), 4) << a[i] << " to the " << exponent;
      ASSERT_TRUE(std::isnan(exact) || std::signbit(found[i]) == std::signbit(exact))
          << a[i] << " to the " << exponent;
    }
  }
}

TEST(ElementaryFunctions, ConstantPowersAreWithinFourUlp) {
  expect_constant_powers_within_four_ulp<float>();
  expect_constant_powers_within_four_ulp<double>();
}

TEST(ElementaryFunctions, RemaindersAreExact) {
  const std::vector<double> a = samples<double>(6, 30000), b = samples<double>(7, 30000);
  Device& cpu = open_device({.backend = "cpu"});
  // Products of the divisor are where a rounded quotient is most easily one too large.
  for (const Tensor& x : {abs(asarray(a, cpu)), abs(asarray(b, cpu) * round(asarray(a, cpu)))}) {
    const std::vector<double> sizes = x.to_vector<double>(),
                              found = compile([](const Tensor&p, const Tensor&q) { return p % q; })(
                                          x, abs(asarray(b, cpu)))
                                          .to_vector<double>();
    for (std::size_t i = 0; i < a.size(); ++i)
      ASSERT_EQ(ulp_error(found[i], std::fmod(sizes[i], std::abs(b[i]))), 0)
          << sizes[i] << " by " << b[i];
  }
}

/// The source of the figures in docs/cpu.md.
TEST(ElementaryFunctionsHuge, ThoseOfNativeCodeAreWithinFourUlpOnManySamples) {
  const auto check = []<class T>(T) {
    const std::vector<T> a = samples<T>(3, 1 << 24), b = samples<T>(4, 1 << 24);
    for (const Function& function : {UNARY(exp), UNARY(expm1), UNARY(log), UNARY(log1p), UNARY(sin),
                                     UNARY(cos), UNARY(tanh), UNARY(erf), BINARY(hypot)})
      expect_within_four_ulp(function, a, b);
  };
  check(float());
  check(double());
}

}  // namespace
}  // namespace bk::test
