#include "src/algorithms/initial_point.hpp"

#include <algorithm>
#include <cmath>

namespace bk::detail {
namespace {

constexpr int max_ascents = 100;

/// The best of the points along the gradient whose distances are powers of 2. It does not look
/// closer than where `min_gain` could still be had.
Point ascend(const Point& start, const NutsKernel::Evaluate& evaluate, double min_gain) {
  double steepest = 0, slope = 0;
  for (const double g : start.gradient) steepest = std::max(steepest, std::abs(g));
  // On a gentle slope, a great gain can only lie far off, as down the neck of a funnel.
  if (steepest <= min_gain) return start;
  for (const double g : start.gradient) slope += g / steepest * g;

  Point best = start, trial = start;
  const auto improves = [&](double distance) {
    for (std::size_t i = 0; i < start.position.size(); ++i)
      trial.position[i] = start.position[i] + distance * (start.gradient[i] / steepest);
    evaluate(trial);
    if (!trial.is_finite() || trial.log_density <= best.log_density) return false;
    std::swap(best, trial);
    return true;
  };
  if (improves(1)) {
    // The limit stops a density that rises for ever.
    for (double distance = 2; distance < 1e12 && improves(distance);) distance *= 2;
  }
  for (double distance = 0.5; distance * slope > min_gain; distance /= 2) {
    if (!improves(distance) && best.log_density > start.log_density) break;
  }
  return best;
}

}  // namespace

void leave_far_tails(Point& point, const NutsKernel::Evaluate& evaluate) {
  // Typical draws lie about half the dimension below the mode, so a step that gains far more than
  // that starts well outside them.
  const double min_gain = 1000 + 10.0 * static_cast<double>(point.position.size());
  for (int ascent = 0; ascent < max_ascents; ++ascent) {
    Point next = ascend(point, evaluate, min_gain);
    if (next.log_density - point.log_density <= min_gain) return;
    point = std::move(next);
  }
}

}  // namespace bk::detail
