#include "fft/passes.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

namespace bk::test {
namespace {

using plugin::Fft;
using plugin::FftKind;
using std::int64_t;
using Complex = std::complex<double>;

/// By the definition, the transform at `at` of a spike at `spike`, both counted in row-major order.
Complex response(const Fft& work, const Shape& shape_at, int64_t at, int64_t spike) {
  double turns = 0;
  for (int axis = work.shape.size() - 1; axis >= 0; --axis) {
    const int64_t length = work.shape[axis], k = at % shape_at[axis], j = spike % length;
    if (std::ranges::count(work.axes, axis) == 0 && k != j) return 0;
    if (std::ranges::count(work.axes, axis) != 0)
      turns += static_cast<double>(j * k % length) / static_cast<double>(length);
    at /= shape_at[axis];
    spike /= length;
  }
  return std::polar(1.0, (work.kind == FftKind::backward ? 2 : -2) * std::numbers::pi * turns);
}

/// The input starts at an address that does not suit FFTW's vectors, where its type allows.
template <class Real>
std::vector<Real> transformed(const Fft& work, std::vector<Real> input) {
  cpu::Context context({.id = "cpu"}, std::size_t{1} << 30);
  std::deque<cpu::MeasuredPlan> plans;
  const cpu::FftPasses passes(work, true, plans);
  input.insert(input.begin(), 2, 0);
  const std::vector<Real> before = input;
  std::vector<Real> alone(cpu::output_bytes(work) / sizeof(Real)), shared(alone.size());
  passes.execute(input.data() + 2, alone.data(), 1, context);
  passes.execute(input.data() + 2, shared.data(), 3, context);
  EXPECT_TRUE(alone == shared && input == before);
  return alone;
}

template <class Real>
void check_spikes(FftKind kind, const Shape& shape, const Shape& axes, double tolerance) {
  SCOPED_TRACE(to_string(shape) + " along " + to_string(axes));
  const Fft work{kind, dtype_of<Real>, shape, axes};
  ASSERT_TRUE(cpu::FftPasses::suits(work));
  const int64_t points = cpu::count_of(shape), parts = is_real(kind) ? 1 : 2;
  const std::vector<int64_t> spikes{1, points / 3, points - 1};
  std::vector<Real> signal(parts * points);
  for (const int64_t spike : spikes) signal[parts * spike] = 1;
  const std::vector<Real> spectrum = transformed(work, signal);
  const Shape bins = work.spectrum_shape();
  for (int64_t at = 0; at < cpu::count_of(bins); ++at) {
    Complex expected;
    for (const int64_t spike : spikes) expected += response(work, bins, at, spike);
    ASSERT_LT(std::abs(Complex(spectrum[2 * at], spectrum[2 * at + 1]) - expected), tolerance)
        << at;
  }
  if (!is_real(kind)) return;
  const std::vector<Real> again =
      transformed({FftKind::real_backward, dtype_of<Real>, shape, axes}, spectrum);
  double scale = 1;
  for (const int64_t axis : axes) scale *= static_cast<double>(shape[static_cast<int>(axis)]);
  for (int64_t at = 0; at < points; ++at)
    ASSERT_NEAR(again[at] / scale, signal[at], tolerance) << at;
}

void check_spikes(FftKind kind, const Shape& shape, const Shape& axes) {
  check_spikes<float>(kind, shape, axes, 2e-6);
  check_spikes<double>(kind, shape, axes, 1e-14);
}

TEST(FftPasses, GiveTheSpectraOfSpikesOnAnyThreads) {
  for (const FftKind kind : {FftKind::forward, FftKind::backward, FftKind::real_forward}) {
    check_spikes(kind, {1, 135, 250}, {1, 2});
    check_spikes(kind, {259, 131}, {1});
    check_spikes(kind, {3301, 10}, {1});
    check_spikes(kind, {6, 1, 50, 123}, {1, 0, 3});
  }
  check_spikes(FftKind::forward, {41, 270, 3}, {1});
  check_spikes(FftKind::backward, {3, 7, 1601}, {1, 0});
}

TEST(FftPasses, TransformStripsOfEachPowerOfTwo) {
  for (const FftKind kind : {FftKind::forward, FftKind::backward}) {
    // The last strip of each matrix is not whole.
    for (int64_t length = 32; length <= 4096; length *= 2)
      check_spikes(kind, {2, length, 16384 / length + 19}, {1});
  }
  check_spikes(FftKind::real_forward, {256, 128}, {0, 1});
}

TEST(FftPasses, SplitALongLine) {
  check_spikes(FftKind::forward, {65536}, {0});
  check_spikes(FftKind::backward, {2, 135 * 490, 1}, {1});
}

TEST(FftPasses, LeaveOtherTransformsToFftw) {
  for (const Fft& work : {Fft{FftKind::forward, float32, {128, 128}, {0, 1}},
                          {FftKind::real_forward, float32, {256, 256}, {1, 0}},
                          {FftKind::real_forward, float32, {1 << 20}, {0}},
                          {FftKind::forward, float32, {65537}, {0}},
                          {FftKind::forward, float32, {65536, 1}, {1}},
                          {FftKind::forward, float32, {4096, 8, 2}, {1}}})
    EXPECT_FALSE(cpu::FftPasses::suits(work)) << to_string(work.shape);
}

}  // namespace
}  // namespace bk::test
