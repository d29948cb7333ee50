#include "fft/measured_plan.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <cstdlib>
#include <filesystem>
#include <numbers>
#include <thread>
#include <vector>

namespace bk::test {
namespace {

using namespace std::chrono_literals;

class MeasuredPlan : public testing::Test {
 protected:
  static constexpr int length = 96;

  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    if (const char* previous = std::getenv("BK_CACHE_DIR")) previous_ = previous;
    setenv("BK_CACHE_DIR", folder_.c_str(), 1);
  }

  void TearDown() override {
    previous_ ? setenv("BK_CACHE_DIR", previous_->c_str(), 1) : unsetenv("BK_CACHE_DIR");
    std::filesystem::remove_all(folder_);
  }

  /// A spike at 1 gives the roots of unity.
  static void expect_right(const cpu::MeasuredPlan& plan) {
    std::vector<std::complex<double>> spike(length), spectrum(length);
    spike[1] = 1;
    plan.best().execute(spike.data(), spectrum.data());
    for (int k = 0; k < length; ++k)
      EXPECT_LT(std::abs(spectrum[k] - std::polar(1.0, -2 * std::numbers::pi * k / length)), 1e-14);
  }

  static void use_until_settled(cpu::MeasuredPlan& plan) {
    while (!plan.is_settled()) {
      plan.note_use(1s);
      std::this_thread::sleep_for(1ms);
    }
  }

  const plugin::Fft work{plugin::FftKind::forward, float64, {length}, {0}};

 private:
  std::string folder_ = testing::TempDir() + "bk-plans-XXXXXX";
  std::optional<std::string> previous_;
};

TEST_F(MeasuredPlan, NoCallWaitsForTheMeasuring) {
  cpu::MeasuredPlan plan(work, 1, false);
  const cpu::FftPlan* estimate = &plan.best();
  for (int launch = 0; launch < 4; ++launch) plan.note_use(1s);
  EXPECT_EQ(&plan.best(), estimate);
  expect_right(plan);
  use_until_settled(plan);
  EXPECT_NE(&plan.best(), estimate);
  expect_right(plan);
}

TEST_F(MeasuredPlan, WhatWasMeasuredIsKeptOnDisk) {
  cpu::MeasuredPlan first(work, 1, false);
  EXPECT_FALSE(first.is_settled());
  use_until_settled(first);
  const cpu::MeasuredPlan later(work, 1, false);
  EXPECT_TRUE(later.is_settled());
  expect_right(later);
  EXPECT_FALSE(cpu::MeasuredPlan(work, 2, false).is_settled());
}

TEST_F(MeasuredPlan, ARepeatableOneIsNeverMeasured) {
  const cpu::MeasuredPlan plan(work, 1, true);
  EXPECT_TRUE(plan.is_settled());
  expect_right(plan);
}

}  // namespace
}  // namespace bk::test
