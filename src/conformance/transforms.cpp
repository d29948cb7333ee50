#include "src/conformance/transforms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bk::conformance {
namespace {

using Complex = std::complex<double>;

constexpr double step = 0x1p-17;
/// Of the sum of the sizes of a slope's terms.
constexpr double tolerance = 1e-6;
/// Of the function's value, for its rounding, which a difference magnifies.
constexpr double noise = 1e-9;
/// Most points have an element too near the pole of an op such as `reciprocal`. So after this many
/// anywhere, as many more are drawn from (0, 1), where only a rare kink can spoil one.
constexpr int free_points = 32;

bool is_inexact(const Tensor& x) { return detail::is_inexact(x.dtype()); }

Tensors moved(Tensors list, Device& device) {
  for (Tensor& x : list) x = x.to(device);
  return list;
}

/// A case as a real function of its floating operands, at one point.
class Problem {
 public:
  Problem(const Case& source, DType dtype, int order, Device& reference, std::uint64_t seed,
          bool confined)
      : source_(source), order_(order), reference_(reference) {
    Operands make(reference, dtype, Form::odd, seed);
    operands_ = source.operands(make);
    const auto like = [&](const Tensor& x) {
      return make.values(x.shape(), is_complex(x.dtype()) ? complex128 : float64);
    };
    for (const Tensor& x : operands_) {
      if (!is_inexact(x)) continue;
      point.push_back(astype(x, promote_types(x.dtype(), float64)));
      directions.push_back(like(x) - 1);
      first_directions_.push_back(like(x) - 1);
    }
    const auto is_defined = [&] { return all(isfinite(result(reference, point))).item<bool>(); };
    // Into (0, 1), and then into (1, 2), until the function is defined.
    if (confined || !is_defined()) {
      for (Tensor& x : point) x = x * 0.2 + 0.3;
      if (!is_defined()) {
        for (Tensor& x : point) x = x + 1;
      }
    }
    offsets_ = like(result(reference, point));
  }

  Tensor result(Device& device, const Tensors& x) const {
    Tensors all = moved(operands_, device);
    auto next = x.begin();
    for (Tensor& operand : all) {
      if (is_inexact(operand)) operand = *next++;
    }
    return source_.run(Backend(device, float64), all);
  }

  /// The square makes the gradient that reaches the op depend on the operands, so that the second
  /// order differentiates the op's derivative by that gradient too.
  Tensor value(Device& device, const Tensors& x) const {
    const auto loss = [&](const Tensors& at) {
      return sum(abs_squared(result(device, at) + offsets_.to(device)));
    };
    if (order_ == 1) return loss(x);
    const Tensors gradients = grad(loss)(x);
    Tensor slope = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      slope += sum(real(conj(gradients[i]) * first_directions_[i].to(device)));
    return slope;
  }

  /// The value at this distance along the direction of one operand.
  double value_at(std::size_t operand, double distance) const {
    Tensors x = point;
    x[operand] = x[operand] + distance * directions[operand];
    return value(reference_, x).item<double>();
  }

  Tensors point;
  Tensors directions;

 private:
  const Case& source_;
  int order_;
  Device& reference_;
  Tensors operands_;
  Tensors first_directions_;
  Tensor offsets_;
};

struct Slope {
  Slope(const Tensor& gradient, const Tensor& direction) {
    const std::vector<Complex> a = gradient.to_vector<Complex>(),
                               b = direction.to_vector<Complex>();
    for (std::size_t i = 0; i < a.size(); ++i) {
      value += std::real(std::conj(a[i]) * b[i]);
      size += std::abs(a[i] * b[i]);
    }
  }

  double value = 0;
  double size = 0;
};

/// From central differences at `h` and 2 `h`. Absent if the function is not smooth within them.
std::optional<double> difference_slope(const Problem& problem, std::size_t operand, double h,
                                       double centre, double rounding) {
  const auto rise = [&](double steps) { return problem.value_at(operand, steps * h) - centre; };
  const double up = rise(1), down = rise(-1), far_up = rise(2), far_down = rise(-2);
  const double near = (up - down) / (2 * h), far = (far_up - far_down) / (4 * h);
  // A kink at the centre gives both the mean of its two slopes, but it bends unlike a parabola.
  const double kink = (far_up + far_down - 4 * (up + down)) / (2 * h);
  const double allowed = tolerance * std::abs(near) + rounding;
  if (!(std::abs(near - far) <= allowed && std::abs(kink) <= allowed)) return std::nullopt;
  return (4 * near - far) / 3;
}

/// Absent if the function is not smooth around the point, as at a kink or near a pole.
std::optional<std::string> compare(const Problem& problem, double h, bool blocked, Device& device,
                                   Device& reference) {
  const auto centre = problem.value(reference, problem.point).item<double>();
  const double rounding = noise * (1 + std::abs(centre));
  std::vector<double> expected(problem.point.size());
  for (std::size_t i = 0; i < expected.size() && !blocked; ++i) {
    const std::optional<double> slope = difference_slope(problem, i, h, centre, rounding);
    if (!slope) return std::nullopt;
    expected[i] = *slope;
  }
  const auto eager = grad([&](const Tensors& x) { return problem.value(device, x); });
  const Tensors point = moved(problem.point, device);
  double size = 0;
  for (const bool compiled : {false, true}) {
    const Tensors gradients = compiled ? compile(eager)(point) : eager(point);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const char* way = compiled ? "compiled" : "eager";
      if (describe(gradients[i]) != describe(point[i]))
        return fmt::format("{}: the gradient of {} is {}", way, describe(point[i]),
                           describe(gradients[i]));
      const Slope found(gradients[i], problem.directions[i]);
      if (!std::isfinite(found.size) ||
          std::abs(found.value - expected[i]) > tolerance * found.size + rounding)
        return fmt::format("{}: the slope by floating operand {} is {}, and should be {}", way, i,
                           found.value, expected[i]);
      size += compiled ? found.size : 0;
    }
  }
  const auto tangent = jvp([&](const Tensors& x) { return problem.value(device, x); }, point,
                           moved(problem.directions, device))
                           .second.item<double>();
  const double total = std::accumulate(expected.begin(), expected.end(), 0.0);
  if (!(std::abs(tangent - total) <=
        tolerance * size + rounding * static_cast<double>(expected.size())))
    return fmt::format("jvp: the slope is {}, and should be {}", tangent, total);
  return "";
}

}  // namespace

std::string check_gradient(const Case& source, DType dtype, int order, Device& device,
                           Device& reference, std::uint64_t seed) {
  const bool blocked = source.under == TransformChecks::blocked;
  for (int attempt = 0; attempt < 2 * free_points; ++attempt) {
    const Problem problem(source, dtype, order, reference, seed + attempt, attempt >= free_points);
    auto verdict = compare(problem, step, blocked, device, reference);
    // A small jump can pass for smooth at one step. A wrong derivative is wrong at any.
    if (verdict && !verdict->empty())
      verdict = compare(problem, step / 8, blocked, device, reference);
    if (verdict) return *verdict;
  }
  return "no point was found where the op is smooth";
}

std::string check_vmap(const Case& source, DType dtype, Device& device, Device& reference,
                       std::uint64_t seed) {
  Operands make(reference, dtype, Form::odd, seed);
  const std::array members{source.operands(make), source.operands(make)};
  const std::size_t count = members[0].size();
  const auto run = [&](Device& on, const Tensors& x) {
    return source.run(Backend(on, precision_for(dtype)), x);
  };
  for (std::size_t alone = count == 1 ? 1 : 0; alone <= count; ++alone) {
    const auto is_mapped = [&](std::size_t i) { return alone == count || i == alone; };
    Tensors second = members[0], batches;
    for (std::size_t i = 0; i < count; ++i) {
      if (!is_mapped(i)) continue;
      second[i] = members[1][i];
      batches.push_back(stack({members[0][i], second[i]}).to(device));
    }
    const auto eager = vmap([&](const Tensors& mapped) {
      Tensors x = moved(members[0], device);
      for (std::size_t i = 0, next = 0; i < count; ++i) x[i] = is_mapped(i) ? mapped[next++] : x[i];
      return run(device, x);
    });
    const Tensor expected = stack({run(reference, members[0]), run(reference, second)});
    const bool compiled = alone == count;
    const std::string problem = difference(compiled ? compile(eager)(batches) : eager(batches),
                                           expected, source.accuracy, second);
    if (!problem.empty())
      return (compiled ? "compiled: " : fmt::format("mapping operand {}: ", alone)) + problem;
  }
  return {};
}

}  // namespace bk::conformance
