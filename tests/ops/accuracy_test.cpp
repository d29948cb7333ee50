// The elementary functions of the cpu backend against long double, over the whole range of each
// type.

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "tests/support.hpp"

namespace bk::test {
namespace {

/// Random bit patterns, values of moderate size, and the special ones.
template <class T>
std::vector<T> samples(std::uint64_t seed) {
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
  while (values.size() < 30000) {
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

template <class T>
void expect_within_four_ulp() {
  Device& cpu = open_device({.backend = "cpu"});
  const std::vector<T> a = samples<T>(1);
  const std::vector<T> b = samples<T>(2);
  for (const Function& function :
       {UNARY(sqrt),  UNARY(exp),  UNARY(expm1), UNARY(log),  UNARY(log1p),  UNARY(log2),
        UNARY(log10), UNARY(sin),  UNARY(cos),   UNARY(tan),  UNARY(asin),   UNARY(acos),
        UNARY(atan),  UNARY(sinh), UNARY(cosh),  UNARY(tanh), UNARY(asinh),  UNARY(acosh),
        UNARY(atanh), UNARY(erf),  UNARY(erfc),  BINARY(pow), BINARY(atan2), BINARY(hypot)}) {
    const std::vector<T> results =
        function.op(asarray(a, cpu), asarray(b, cpu)).template to_vector<T>();
    std::pair<double, std::size_t> worst;
    for (std::size_t i = 0; i < a.size(); ++i)
      worst = std::max(worst, {ulp_error(results[i], function.exact(a[i], b[i])), i});
    EXPECT_LE(worst.first, 4) << function.name << " at " << a[worst.second] << ", "
                              << b[worst.second];
  }
}

TEST(ElementaryFunctions, AreWithinFourUlpInFloat32) { expect_within_four_ulp<float>(); }
TEST(ElementaryFunctions, AreWithinFourUlpInFloat64) { expect_within_four_ulp<double>(); }

}  // namespace
}  // namespace bk::test
