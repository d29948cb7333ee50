#include "fft_row_column.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <numbers>
#include <vector>

namespace bk::test {
namespace {

using plugin::FftKind;
using std::int64_t;

/// The transform of a spike at (r, c) is exp(-+2 pi i (r j / rows + c k / columns)).
template <class Real>
void check_spikes(FftKind kind, int64_t rows, int64_t columns, double tolerance) {
  const plugin::Fft work{kind, dtype_of<Real>, {1, rows, columns}, {1, 2}};
  ASSERT_TRUE(cpu::RowColumnFft::suits(work));
  cpu::Context context({.id = "cpu"}, std::size_t{1} << 30);
  const cpu::RowColumnFft fft(work, context);
  const std::vector<std::pair<int64_t, int64_t>> spikes{{1, 5}, {rows - 1, columns - 1}, {40, 0}};
  std::vector<std::complex<Real>> input(rows * columns), alone(input.size()), shared(input.size());
  for (const auto& [r, c] : spikes) input[r * columns + c] = 1;
  fft.execute(input.data(), alone.data(), 1, context);
  fft.execute(input.data(), shared.data(), 3, context);
  EXPECT_TRUE(alone == shared);

  const double turn = (kind == FftKind::forward ? -2 : 2) * std::numbers::pi;
  for (int64_t at = 0; at < rows * columns; ++at) {
    std::complex<double> expected;
    for (const auto& [r, c] : spikes) {
      const int64_t phase = r * (at / columns) % rows * columns + c * at % columns * rows;
      expected +=
          std::polar(1.0, turn * static_cast<double>(phase) / static_cast<double>(rows * columns));
    }
    ASSERT_LT(std::abs(std::complex<double>(alone[at]) - expected), tolerance) << at;
  }
}

TEST(RowColumnFft, GivesTheSpectraOfSpikesOnAnyThreads) {
  for (const FftKind kind : {FftKind::forward, FftKind::backward}) {
    check_spikes<float>(kind, 128, 256, 2e-6);
    check_spikes<float>(kind, 135, 130, 2e-6);
    check_spikes<double>(kind, 144, 131, 1e-14);
  }
}

TEST(RowColumnFft, LeavesOtherTransformsToFftw) {
  for (const plugin::Fft& work : {plugin::Fft{FftKind::real_forward, float32, {128, 128}, {0, 1}},
                                  {FftKind::forward, float32, {128, 129}, {0, 1}},
                                  {FftKind::forward, float32, {2, 128, 128}, {1, 2}},
                                  {FftKind::forward, float32, {1, 128, 128}, {0, 2}},
                                  {FftKind::forward, float32, {128, 128}, {1}}})
    EXPECT_FALSE(cpu::RowColumnFft::suits(work)) << to_string(work.shape);
}

}  // namespace
}  // namespace bk::test
