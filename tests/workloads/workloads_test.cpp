#include <cmath>
#include <numbers>

#include "bk/workloads/matrix.hpp"
#include "bk/workloads/radar.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace workloads;

BK_TEST_EVERY_WAY(Workloads);

TEST_P(Workloads, RadarMatchesALongDoubleLoop) {
  const RadarJob job;
  const RadarScene scene = radar_scene(backend, job);
  const auto frame = [&](const Tensor& t) { return radar_field(backend, scene, t); };
  EXPECT_TRUE(holds(run(frame, 3.21)[3][177], {4.737054163048}, 1e-11));
  for (const double t : {3.21, 99.99}) {
    std::vector<Complex> expected;
    for (int y = 0; y < 200; ++y) {
      for (int x = 0; x < 200; ++x) {
        long double total = 0;
        for (int k = -2; k <= 2; ++k)
          total += std::cos(2 * std::numbers::pi_v<long double> * (::hypotl(y - 100 - k, x) + t) +
                            t * k);
        expected.emplace_back(static_cast<double>(total));
      }
    }
    EXPECT_TRUE(holds(run(frame, t), expected, 1e-10));
  }
}

TEST(Radar, IsOneKernelWithNoIntermediate) {
  const Backend backend("cpu", float64);
  for (const RadarJob& job : {RadarJob(), line_array(2048, 2048, 64)}) {
    const RadarScene scene = radar_scene(backend, job);
    const CompileReport report =
        compile([&](const Tensor& t) { return radar_field(backend, scene, t); }).report(0.0);
    EXPECT_EQ(report.launches, 1) << report;
    EXPECT_EQ(report.workspace_bytes, 0);
    EXPECT_EQ(report.result_bytes, 8 * job.width * job.height);
  }
}

TEST_P(Workloads, MatrixJobsGiveNumPysValues) {
  const Tensor twice = run([&](const Tensor& x) { return doubled(backend, x); },
                           astype(asarray(matrix_entries(64), {8, 8}, backend), float32));
  EXPECT_TRUE(holds(twice[0], {12, 6, 20, 14, 8, 12, 18, 4}));
  EXPECT_TRUE(holds(twice[-1], {0, 6, 2, 14, 6, 2, 10, 10}));

  const Tensor both =
      astype(asarray(matrix_entries(std::size_t{2} * 128 * 128), {2, -1}, backend), float32);
  const Tensor total = run(
      [&](Tensor b, const Tensor& c) {
        add_in_place(backend, b, c);
        return b;
      },
      both[0], both[1]);
  EXPECT_TRUE(holds(take(total, make_indices({0, 1, 2, -3, -2, -1})), {14, 7, 13, 8, 10, 9}));
}

}  // namespace
}  // namespace bk::test
