// Holds native code against tiles: every scalar operation, feeding every sink, with every number of
// lanes in the last vector, for each instruction set. With BK_TEST_SAMPLE=n it builds one kernel in
// n, and a different one for each instruction set.

#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <random>
#include <tuple>

#include "bk/plugin/verify.hpp"
#include "native/native_kernel.hpp"
#include "sweep_kernel.hpp"
#include "tiles/tile_kernel.hpp"

namespace bk::test::sweep {

void PrintTo(const Destination& destination, std::ostream* out) { *out << destination.name; }

namespace {

using cpu::native::Target;
using Kind = Destination::Kind;

struct Level {
  int number;
  const char* name;
  Target target;
  bool runs_here;
};

void PrintTo(const Level& level, std::ostream* out) { *out << level.name; }

std::vector<Level> levels() {
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("x86-64-v3") != 0,
             avx512 = __builtin_cpu_supports("x86-64-v4") != 0;
  // Without AVX-512, its vectors can still be tried, each in two of AVX2's registers.
  return {{0, "sse2", {16, false, "x86-64"}, true},
          {1, "avx2", {32, true, "x86-64-v3"}, avx2},
          avx512 ? Level{2, "avx512", {64, true, "x86-64-v4"}, true}
                 : Level{2, "avx2_in_pairs", {64, true, "x86-64-v3"}, avx2}};
#elif defined(__aarch64__)
  // The second is the core of NVIDIA's Grace, for which LLVM mixes SVE into NEON's code.
  return {{0, "neon", {16, true, "generic"}, true},
          {1, "sve2", {16, true, "neoverse-v2"}, (getauxval(AT_HWCAP2) & HWCAP2_SVE2) != 0}};
#else
  return {{0, "host", {}, true}};
#endif
}

/// Operands are read as one vector, by a wide load and a shuffle, lane by lane, and backwards.
constexpr std::array<int64_t, 4> strides{1, 3, 5, -1};

/// Operations that get vectors of the same length, few enough to keep the plan of a small kernel.
std::vector<std::vector<Operation>> bundles() {
  constexpr std::size_t most = 8;
  std::map<std::pair<DType, bool>, std::vector<Operation>> open;
  std::vector<std::vector<Operation>> full;
  for (const Operation& operation : every_operation()) {
    auto& bundle = open[{plugin::compute_type(operation.operand),
                         operation.result == float32 || operation.result == bool_}];
    bundle.push_back(operation);
    if (bundle.size() == most) full.push_back(std::exchange(bundle, {}));
  }
  for (const auto& [types, bundle] : open) {
    if (!bundle.empty()) full.push_back(bundle);
  }
  return full;
}

class NativeSweep : public testing::TestWithParam<std::tuple<Level, Destination>> {
 protected:
  void SetUp() override {
    if (!level_.runs_here) GTEST_SKIP() << "this processor lacks the instructions";
  }

  cpu::native::Plan plan_of(const SweepKernel& sweep) const {
    return make_plan(sweep.kernel(), level_.target, plugin::axis_bit(lane_axis)).value();
  }

  int64_t lanes_of(const std::vector<Operation>& bundle) const {
    return plan_of(SweepKernel(bundle, destination_, 1000, 1)).lanes[lane_axis];
  }

  /// Each side is within 4 ULP in each term. Terms that can cancel are about 1 in size, or are
  /// small integers that add exactly, except for random bits.
  double tolerance(plugin::Op op, DType dtype, double expected, int64_t extent) const {
    const bool stores = destination_.kind <= Kind::complex_store;
    if (!is_floating(dtype)) return 0;
    const double ulp = dtype == float32 ? 0x1p-23 : 0x1p-52;
    const double min_normal = dtype == float32 ? 0x1p-126 : 0x1p-1022;
    const auto terms = static_cast<double>(stores ? 1 : destination_.rows * extent);
    if (stores || destination_.reducer != plugin::Reducer::sum)
      return 8 * ulp * terms * std::max(std::abs(expected), min_normal);
    const double term_size = op == plugin::Op::random_bits ? 0x1p63 : 1;
    return 16 * ulp * std::max(std::abs(expected), terms * term_size);
  }

  /// It goes by a seeded draw, since a fixed period would always meet the same strides.
  bool is_sampled() {
    const char* sample = std::getenv("BK_TEST_SAMPLE");
    return sample == nullptr || (sampler_() + level_.number) % std::stoul(sample) == 0;
  }

  void check(const std::vector<Operation>& bundle, int64_t extent, int64_t stride) {
    if (!is_sampled()) return;
    const SweepKernel sweep(bundle, destination_, extent, stride);
    verify(sweep.kernel());
    const auto native = cpu::prepare_native(plan_of(sweep), context_);
    const auto tiles = cpu::prepare_tiles(sweep.kernel(), context_);
    for (const Values values : {Values::ordinary, Values::special}) {
      // Whether a sum or product of extremes overflows depends on its order.
      if (values == Values::special && destination_.kind > Kind::complex_store &&
          destination_.reducer < plugin::Reducer::min)
        continue;
      const auto found = sweep.run(*native, values), expected = sweep.run(*tiles, values);
      for (std::size_t i = 0; i < bundle.size(); ++i) {
        const std::size_t sinks_each = sweep.kernel().sinks.size() / bundle.size();
        const DType dtype =
            real_dtype(sweep.kernel().dtype(sweep.kernel().sinks[i * sinks_each].access));
        const auto [ours,
                    theirs] = std::ranges::mismatch(found[i], expected[i], [&](double a, double b) {
          return a == b || (std::isnan(a) && std::isnan(b)) ||
                 (std::isfinite(b) && std::abs(a - b) <= tolerance(bundle[i].op, dtype, b, extent));
        });
        EXPECT_TRUE(ours == found[i].end())
            << bundle[i].name() << " over " << extent << " elements, " << stride
            << " apart: result " << ours - found[i].begin() << " is " << *ours << ", and "
            << *theirs << " on tiles";
      }
    }
  }

  const Level level_ = std::get<Level>(GetParam());
  const Destination destination_ = std::get<Destination>(GetParam());
  std::mt19937 sampler_{static_cast<std::uint32_t>(std::hash<std::string>()(destination_.name))};
  cpu::Context context_{{.id = "cpu", .threads = 1}, std::size_t{1} << 30};
};

// LLVM has instructions and folds of its own for one lane, and some apply only where a kernel holds
// nothing else.
TEST_P(NativeSweep, AgreesWithTilesOnALoneLastLane) {
  for (const Operation& operation : every_operation()) {
    const int64_t extent = lanes_of({operation}) + 1;
    for (const int64_t stride : {1, 5}) check({operation}, extent, stride);
  }
}

TEST_P(NativeSweep, AgreesWithTilesAtEveryTailWidth) {
  std::size_t turn = 0;
  for (const std::vector<Operation>& bundle : bundles()) {
    const int64_t lanes = lanes_of(bundle);
    for (int64_t tail = 1; tail <= lanes; ++tail)
      check(bundle, lanes + tail, strides[turn++ % strides.size()]);
    // An axis shorter than a vector gets a narrower one.
    check(bundle, 3, strides[turn++ % strides.size()]);
  }
}

INSTANTIATE_TEST_SUITE_P(, NativeSweep,
                         testing::Combine(testing::ValuesIn(levels()),
                                          testing::ValuesIn(every_destination())),
                         [](const auto& way) {
                           return std::string(std::get<Level>(way.param).name) + "_" +
                                  std::get<Destination>(way.param).name;
                         });

}  // namespace
}  // namespace bk::test::sweep
