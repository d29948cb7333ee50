#include <algorithm>
#include <cmath>

#include "bk/bk.hpp"
#include "bk/workloads/scattering.hpp"
#include "halving.hpp"

namespace bk::workloads {
namespace {

/// A scale with fewer pixels a side than this has too few for its errors to serve as weights.
constexpr std::int64_t min_side = 8;

/// Of a modulus, in units of the target's range. Less is only rounding in float32.
constexpr double min_usable_spread = 1e-6;

ScatteringOptions options_for(const Tensor& image, const SynthesisOptions& options) {
  int scales = scattering_scales(image.shape(0), image.shape(1), options.edge);
  while (scales > 1 && std::min(image.shape(0), image.shape(1)) >> (scales - 1) < min_side)
    --scales;
  return {.orientations = options.orientations,
          .scales = scales,
          .edge = options.edge,
          .shared = options.shared};
}

std::function<Tensor(const Tensor&)> loss_for(const Backend& backend, const Tensor& target,
                                              const SynthesisOptions& options) {
  const ScatteringOptions chosen = options_for(target, options);
  const auto statistics = compile([&](const Tensor& x) {
    const auto [values, errors] = scattering(backend, x, chosen);
    return std::pair(values, errors);
  });
  const auto [values, errors] = statistics(target);
  const double min_spread = backend.bk_min(errors[1]).item<double>() * std::sqrt(target.size());
  if (min_spread < min_usable_spread)
    throw ValueError(
        "synthesize: the target is too regular. At some scale its wavelet moduli do not vary, so "
        "their errors cannot weight the loss. Add a little noise to it");
  return [&backend, chosen, wanted = Scattering{values, errors}](const Tensor& x) {
    return scattering_loss(backend, x, wanted, chosen);
  };
}

Tensor noise_like(const Backend& backend, const Tensor& x) {
  return backend.bk_reduce_mean(x) + backend.bk_reduce_std(x) * backend.bk_random_normal(x.shape());
}

}  // namespace

Synthesis synthesize(const Backend& backend, const Tensor& target,
                     const SynthesisOptions& options) {
  if (target.ndim() != 2 || target.size() == 0 || is_complex(target.dtype()))
    throw ValueError("synthesize: the target must be one real image, [H, W], not " +
                     describe(target));
  if (options.levels < 1) throw ValueError("synthesize: it needs at least 1 level");
  // The loss depends on neither offset nor scale, and in these units float32 has room for it.
  const Tensor precise = astype(backend.bk_tensor(target), float64);
  const Tensor mean = backend.bk_reduce_mean(precise),
               range = backend.bk_max(backend.bk_abs(precise - mean));
  if (!std::isfinite(range.item<double>()))
    throw ValueError("synthesize: the target is not finite");
  if ((backend.bk_min(precise) == backend.bk_max(precise)).item<bool>())
    throw ValueError("synthesize: the target is constant");

  std::vector<Tensor> targets{backend.bk_cast((precise - mean) / range)};
  while (std::ssize(targets) < options.levels &&
         scattering_scales(targets.back().shape(0) / 2, targets.back().shape(1) / 2) > 0)
    targets.push_back(halved(backend, targets.back()));
  std::ranges::reverse(targets);
  double work = 0, done = 0;
  for (const Tensor& level : targets) work += static_cast<double>(level.size());

  Synthesis result;
  Tensor image = noise_like(backend, targets.front());
  for (const Tensor& wanted : targets) {
    const auto loss = loss_for(backend, wanted, options);
    if (&wanted == &targets.back())
      result.noise_loss = compile(loss)(noise_like(backend, wanted)).item<double>();
    SynthesisLevel& level = result.levels.emplace_back(SynthesisLevel{wanted.shape()});
    const auto report = [&](std::int64_t iterations, double value) {
      level = {level.size, iterations, iterations == 0 ? value : level.initial_loss, value};
      if (options.progress)
        options.progress(
            level, (done + wanted.size() * (iterations + 1.0) / (options.iterations + 1.0)) / work);
    };
    const Tensor start = backend.bk_resize_image(
        backend.bk_reshape(image, {1, image.shape(0), image.shape(1), 1}), wanted.shape());
    image = optimize::lbfgs(loss, backend.bk_reshape(start, wanted.shape()),
                            {.iterations = options.iterations, .progress = report})
                .point;
    done += static_cast<double>(wanted.size());
  }
  result.image =
      astype(astype(image, float64) * range + mean, promote_types(target.dtype(), image.dtype()));
  return result;
}

}  // namespace bk::workloads
