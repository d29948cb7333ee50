#include "bk/posterior.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/stats/conditions.hpp"

namespace bk::stats {
namespace {

using detail::element_count;

/// The coordinates of a value, which must be one that they map back to.
Tensor checked_coordinates(const std::string& name, const Domain& domain, In value,
                           const Values& earlier) {
  Tensor free = domain.unconstrain(value, earlier);
  const Tensor restored = domain.constrain(free, earlier).value;
  const double tolerance = unit_tolerance(float32);
  if (holds_anywhere(!isfinite(free)) == true ||
      holds_anywhere(!isclose(restored, value, {tolerance, tolerance})) == true)
    detail::fail<ValueError>("the value of \"{}\" is outside its domain, or on its edge", name);
  return free;
}

}  // namespace

Parameters::Parameters(Declarations declarations) : declarations_(std::move(declarations)) {
  if (declarations_.empty()) detail::fail<ValueError>("no parameter is declared");
  std::set<std::string> names;
  for (const auto& [name, domain] : declarations_) {
    if (!names.insert(name).second)
      detail::fail<ValueError>("the parameter \"{}\" is declared twice", name);
    size_ += element_count(domain.free_shape);
  }
}

Constrained<Values> Parameters::constrain(const Tensor& point) const {
  if (point.shape() != Shape(size_) || !detail::is_inexact(point.dtype()) ||
      is_complex(point.dtype()))
    detail::fail<ValueError>("constrain: a point is a vector of {} floats, not {}", size_,
                             describe(point));
  Constrained<Values> all{{}, 0.0};
  std::int64_t start = 0;
  for (const auto& [name, domain] : declarations_) {
    const std::int64_t stop = start + element_count(domain.free_shape);
    const auto [value, log_jacobian] =
        domain.constrain(reshape(slice(point, {{start, stop}}), domain.free_shape), all.value);
    all.value.emplace(name, value);
    all.log_jacobian = all.log_jacobian + log_jacobian;
    start = stop;
  }
  return all;
}

Tensor Parameters::unconstrain(const Values& values, DType dtype, Device& device) const {
  if (dtype != float32 && dtype != float64)
    detail::fail<TypeError>("parameters are float32 or float64, not {}", bk::name(dtype));
  for (const auto& given : values) {
    if (std::ranges::count(declarations_, given.first, &Declarations::value_type::first) == 0)
      detail::fail<ValueError>("there is a value for \"{}\", which is no parameter", given.first);
  }
  Values earlier;
  std::vector<Tensor> parts;
  for (const auto& [name, domain] : declarations_) {
    Tensor free = zeros(domain.free_shape, dtype, device);
    if (const auto given = values.find(name); given != values.end()) {
      detail::require_broadcast(name, given->second, domain.shape);
      const Tensor value = broadcast_to(astype(given->second, dtype).to(device), domain.shape);
      free = checked_coordinates(name, domain, value, earlier);
    }
    earlier.emplace(name, domain.constrain(free, earlier).value);
    parts.push_back(flatten(free));
  }
  return concat(parts);
}

Tensor NamedSamples::operator[](const std::string& name) const {
  std::int64_t start = 0;
  for (const mcmc::Variable& variable : variables) {
    const std::int64_t stop = start + element_count(variable.shape);
    if (variable.name == name) {
      Shape shape = variable.shape;
      shape.insert(0, draws.shape(1));
      shape.insert(0, draws.shape(0));
      return reshape(slice_axis(draws, -1, {start, stop}), shape);
    }
    start = stop;
  }
  detail::fail<ValueError>("the draws have no variable \"{}\"", name);
}

Posterior::Posterior(Parameters::Declarations parameters, LogDensity log_density,
                     PosteriorOptions options)
    : parameters_(std::move(parameters)),
      log_density_(std::move(log_density)),
      options_(std::move(options)) {}

Tensor Posterior::initial_point() const {
  return parameters_.unconstrain(options_.initial, options_.dtype,
                                 options_.device != nullptr ? *options_.device : default_device());
}

Tensor Posterior::evaluate(const Values& values) const {
  Tensor result = log_density_(values);
  if (result.ndim() != 0)
    detail::fail<ValueError>("the log density must be a scalar, not {}. Sum each of its terms",
                             describe(result));
  return result;
}

Tensor Posterior::free_log_density(const Tensor& point) const {
  const auto [values, log_jacobian] = parameters_.constrain(point);
  return evaluate(values) + log_jacobian;
}

NamedSamples Posterior::sample(mcmc::NutsOptions options) const {
  if (options.keep)
    detail::fail<ValueError>("sample: in place of `keep`, give the posterior `derived`");
  std::vector<mcmc::Variable> variables;
  std::once_flag named;
  options.keep = [&](In point) {
    const Values values = parameters_.constrain(point).value;
    std::vector<mcmc::Variable> found;
    std::vector<Tensor> parts;
    const auto add = [&](const std::string& name, In value) {
      found.push_back({name, value.shape()});
      parts.push_back(flatten(astype(value, float64).to(point.device())));
    };
    for (const auto& [name, domain] : parameters_.declarations()) add(name, values.at(name));
    for (const auto& [name, value] : options_.derived ? options_.derived(values) : Values()) {
      if (values.contains(name))
        detail::fail<ValueError>("sample: the derived \"{}\" has a parameter's name", name);
      add(name, value);
    }
    // Each chain's thread traces this.
    std::call_once(named, [&] { variables = std::move(found); });
    return concat(parts);
  };
  mcmc::Samples samples = mcmc::sample_nuts([this](In point) { return free_log_density(point); },
                                            initial_point(), options);
  return {std::move(samples), std::move(variables)};
}

Mode Posterior::maximize(const optimize::LbfgsOptions& options) const {
  const auto loss = [this](In point) { return -evaluate(parameters_.constrain(point).value); };
  const optimize::Minimum search = optimize::lbfgs(loss, initial_point(), options);
  return {parameters_.constrain(search.point).value, -search.loss, search};
}

}  // namespace bk::stats
