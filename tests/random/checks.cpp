#include "tests/random/checks.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "src/conformance/comparison.hpp"

namespace bk::test::random {
namespace {

using Complex = std::complex<double>;

constexpr double scalar_argument = 0.5;

Tensors map_over(Tensors list, const std::function<Tensor(const Tensor&)>& function) {
  for (Tensor& x : list) x = function(x);
  return list;
}

Tensor in_double(const Tensor& x) { return astype(x, promote_types(x.dtype(), float64)); }

/// The program within its first `depth` transforms.
struct Function {
  Function inner() const { return {program, depth - 1, spelling}; }

  /// It is not linear in the results, so that a second derivative has every kind of term.
  Tensor loss(const Tensors& x, const Tensor& scalar) const {
    Tensor total = 0;
    for (const Tensor& y : (*this)(x, scalar)) {
      const Tensor offsets = arange(y.size(), int64, y.device()) * 5 % 7 - 3;
      const Tensor wide = astype(y, promote_types(y.dtype(), float32));
      total += sum(abs_squared(wide + astype(reshape(offsets, y.shape()), float32) / 4)) / 2;
    }
    return total;
  }

  Tensors operator()(const Tensors& x, const Tensor& scalar) const {
    if (depth == 0) return interpret(program, x, scalar, spelling);
    if (program.transforms[depth - 1].kind == Transform::Kind::grad)
      return grad([&](const Tensors& at) { return inner().loss(at, scalar); })(x);
    return vmap(
        [&](const Tensor& a, const Tensor& b, const Tensor& c) {
          return inner()({a, b, c}, scalar);
        },
        {.in_axes = program.batch_axes(depth - 1)})(x[0], x[1], x[2]);
  }

  const Program& program;
  std::size_t depth;
  Spelling spelling;
};

/// Infinite if anything is not finite.
double distance(const Tensors& a, const Tensors& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<Complex> first = a[i].to_vector<Complex>(),
                               second = b[i].to_vector<Complex>();
    for (std::size_t at = 0; at < first.size(); ++at) {
      const double gap = std::abs(first[at] - second[at]);
      largest = std::isnan(gap) ? HUGE_VAL : std::max(largest, gap);
    }
  }
  return largest;
}

class Checker {
 public:
  Checker(const Program& program, Device& device)
      : program_(program),
        function_{program, program.transforms.size(), Spelling::unrolled},
        staged_{program, program.transforms.size(), Spelling::staged},
        device_(device),
        arguments_(program.arguments(reference_)),
        expected_(function_(arguments_, scalar_argument)) {}

  Verdict run() && {
    if (program_.smooth && !set_tolerance()) return verdict_;
    const Tensors on_device = map_over(arguments_, [&](const Tensor& x) { return x.to(device_); });
    const auto compiled = compile(staged_);
    compare("compiled on the reference backend", compiled(arguments_, scalar_argument));
    compare("eager", staged_(on_device, scalar_argument));
    compare("compiled", compiled(on_device, scalar_argument));
    if (program_.transforms.empty()) return verdict_;
    program_.transforms.back().kind == Transform::Kind::vmap ? check_batch() : check_slopes();
    return verdict_;
  }

 private:
  template <class... Parts>
  void report(const Parts&... parts) {
    std::ostringstream text;
    text.precision(12);
    (text << ... << parts);
    if (verdict_.fault.empty()) verdict_.fault = text.str();
  }

  /// How much a program magnifies rounding is measured, by running it in float64 as well. False if
  /// its values have grown too large to tell anything.
  bool set_tolerance() {
    const DType precision = real_dtype(program_.dtype);
    exact_ = precision == float64 ? expected_
                                  : function_(map_over(arguments_, in_double), scalar_argument);
    const double scale = std::max(1.0, distance(exact_, map_over(exact_, zeros_like)));
    if (!std::isfinite(scale)) report("a result is not finite in float64");
    const double rounding = distance(expected_, exact_);
    const bool is_half = precision < float32;
    if (is_half ? !(rounding < scale / 8) : scale > 1e6) {
      verdict_.partial = true;
      return false;
    }
    if (!is_half && rounding > 1e-2 * scale)
      report("the reference backend is ", rounding, " from its result in float64");
    const double floor = precision == float64   ? 1e-10
                         : precision == float32 ? 0x1p-16
                         : precision == float16 ? 0x1p-7
                                                : 0x1p-4;
    tolerance_ = 8 * rounding + floor * scale;
    return true;
  }

  void compare(const char* way, const Tensors& results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!program_.smooth || describe(results[i]) != describe(expected_[i])) {
        const std::string problem =
            conformance::difference(results[i], expected_[i], conformance::Accuracy::exact);
        if (!problem.empty()) report(way, ", result ", i, ": ", problem);
      } else if (const double gap = distance({results[i]}, {exact_[i]}); gap > tolerance_) {
        report(way, ", result ", i, " is off by ", gap, ", and may be by ", tolerance_);
      }
    }
  }

  void check_batch() {
    const auto axes = program_.batch_axes(function_.depth - 1);
    std::vector<Tensors> columns(expected_.size());
    for (int64_t member = 0; member < program_.transforms.back().batch; ++member) {
      Tensors x = arguments_;
      for (int i = 0; i < argument_count; ++i) {
        if (axes[i]) x[i] = moveaxis(x[i], *axes[i], 0)[member];
      }
      const Tensors results = function_.inner()(x, scalar_argument);
      for (std::size_t i = 0; i < results.size(); ++i) columns[i].push_back(results[i]);
    }
    Tensors stacked;
    for (const Tensors& column : columns) stacked.push_back(stack(column));
    compare("a loop over the batch", stacked);
  }

  /// Along one random direction in all the arguments, in float64.
  void check_slopes() {
    // Rounding to 16 bits makes ties, where there is no derivative.
    if (real_dtype(program_.dtype) < float32) return;
    Dice dice(program_.seed);
    Tensors directions;
    double found = 0, size = 0;
    for (const Tensor& gradient : exact_) {
      std::vector<Complex> steps;
      for (const Complex g : gradient.to_vector<Complex>()) {
        const double along_real = dice.signed_fraction();
        steps.emplace_back(along_real, is_complex(program_.dtype) ? dice.signed_fraction() : 0);
        found += std::real(std::conj(g) * steps.back());
        size += std::abs(g * steps.back());
      }
      const Tensor direction = asarray(steps, gradient.shape(), reference_);
      directions.push_back(is_complex(program_.dtype) ? direction : real(direction));
    }
    const auto loss = [&](const Tensors& x) { return staged_.inner().loss(x, scalar_argument); };
    const auto tangent =
        jvp(loss, map_over(arguments_, in_double), directions).second.item<double>();
    if (!(std::abs(tangent - found) <= 1e-9 * (1 + size)))
      report("the gradient gives the slope ", found, ", and jvp gives ", tangent);
    const auto loss_at = [&](double offset) {
      Tensors x = map_over(arguments_, in_double);
      for (int i = 0; i < argument_count; ++i) x[i] = x[i] + offset * directions[i];
      return function_.inner().loss(x, scalar_argument).item<double>();
    };
    // At a kink, the slopes on the two sides differ however small the step is.
    const double here = loss_at(0);
    for (const double step : {1e-6, 1e-8}) {
      const double ahead = (loss_at(step) - here) / step, behind = (here - loss_at(-step)) / step;
      const double allowed = 1e-6 * size + 1e-14 * (1 + here) / step;
      const double error = std::abs(found - (ahead + behind) / 2);
      if (error <= allowed) return;
      if (error > allowed + 2 * std::abs(ahead - behind) && step == 1e-8)
        return report("the gradient gives the slope ", found, ", and differences give ", ahead,
                      " and ", behind);
    }
    verdict_.partial = true;
  }

  const Program& program_;
  Function function_;  ///< It gives the expected values.
  Function staged_;
  Device& device_;
  Device& reference_ = open_device({.backend = "reference"});
  Tensors arguments_;
  Tensors expected_;
  Tensors exact_;  ///< The results in float64.
  double tolerance_ = 0;
  Verdict verdict_;
};

}  // namespace

Verdict check(const Program& program, Device& device) {
  try {
    return Checker(program, device).run();
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace bk::test::random
