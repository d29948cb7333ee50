// What all distributions share: checks, dtypes, shapes and the edge of the support.

#include <algorithm>
#include <limits>

#include "bk/ops/creation.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/stats/definition.hpp"

namespace bk::stats {
namespace {

using detail::data_of;
using detail::fail;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Requirement requirement_of(Range range, In x) {
  switch (range) {
    case Range::positive:
    case Range::scale: return {"must be positive and finite", !((x > 0) & (x < HUGE_VAL))};
    case Range::not_negative:
      return {"must be finite and not negative", !((x >= 0) & (x < HUGE_VAL))};
    case Range::probability: return {"must be from 0 to 1", !((x >= 0) & (x <= 1))};
    case Range::count:
      return {"must be a whole number, and not negative", is_no_count(x) | isnan(x)};
    default: return {"", false};
  }
}

Shape without_last_axes(Shape shape, int count) {
  for (; count > 0; --count) shape.erase(shape.size() - 1);
  return shape;
}

/// A mask of a batch, in a shape that broadcasts with its values of `rank` axes.
Tensor over_events(Tensor mask, int rank) {
  for (; rank > 0; --rank) mask = expand_dims(mask, -1);
  return mask;
}

std::vector<Tensor> values_of(const std::vector<Argument>& arguments) {
  std::vector<Tensor> values;
  values.reserve(arguments.size() + 1);
  for (const Argument& argument : arguments) values.push_back(argument.value);
  return values;
}

/// That of the floating tensors, and at least float32. Counts and plain numbers have no say.
std::optional<DType> floating_dtype(Given tensors) {
  std::optional<DType> dtype;
  for (In x : tensors) {
    if (detail::is_inexact(x.dtype()) && !data_of(x).weak)
      dtype = promote_types(dtype.value_or(float32), x.dtype());
  }
  return dtype;
}

std::vector<Tensor> as_floats(std::vector<Tensor> tensors) {
  const bool are_numbers = std::ranges::all_of(tensors, [](In x) { return data_of(x).weak; });
  const DType dtype = floating_dtype(tensors).value_or(float64);
  // Plain numbers stay weak, so that their density does not widen a sum in float32.
  for (Tensor& x : tensors) x = are_numbers ? x * 1.0 : astype(x, dtype);
  return tensors;
}

/// Finds the batch and the device.
void place_arguments(Distribution::Definition& family) {
  for (const auto& [name, value, range, rank] : family.arguments) {
    if (!value.has_value()) fail<ValueError>("{}: {} is absent", family.name, name);
    detail::require_real(family.name, value);
    if (!detail::broadcast_into(family.batch_shape, without_last_axes(value.shape(), rank)))
      fail<ValueError>("{}: {} is {}, which does not broadcast with the other parameters' {}",
                       family.name, name, describe(value), to_string(family.batch_shape));
    family.device = detail::common_device(family.name, family.device, data_of(value).device);
  }
}

void check_arguments(Distribution::Definition& family) {
  const auto note = [&](In broken) {
    family.invalid = is_never(family.invalid) ? broken : family.invalid | broken;
  };
  for (const auto& [name, value, range, rank] : family.arguments) {
    if (range == Range::scale && data_of(value).is_symbolic()) continue;
    const auto [text, broken] = requirement_of(range, as_floats({value})[0]);
    const std::optional<bool> known = holds_anywhere(broken);
    if (known == true) fail<ValueError>("{}: {} {}", family.name, name, text);
    if (!known) note(rank == 0 ? broken : any(broken, -1));
  }
  if (family.requirement == nullptr) return;
  const auto [text, broken] = family.requirement(as_floats(values_of(family.arguments)));
  const std::optional<bool> known = holds_anywhere(broken);
  if (known == true) fail<ValueError>("{}: {}", family.name, text);
  if (!known) note(broken);
}

void check_values(const Distribution::Definition& family, In x) {
  detail::require_real(family.name, x);
  const Shape& event = family.event_shape;
  if (x.ndim() < event.size() ||
      !std::equal(event.begin(), event.end(), x.shape().end() - event.size()))
    fail<ValueError>("{}: the last axes of the values must be {}: {}", family.name,
                     to_string(event), describe(x));
  Shape batch = without_last_axes(x.shape(), event.size());
  if (!detail::broadcast_into(batch, family.batch_shape))
    fail<ValueError>("{}: the values {} do not broadcast with the parameters' {}", family.name,
                     describe(x), to_string(family.batch_shape));
}

}  // namespace

std::int64_t last_size(std::string_view family, std::string_view name, In parameter) {
  if (parameter.ndim() == 0 || parameter.shape(-1) == 0)
    fail<ValueError>("{}: {} must have a last axis that is not empty: {}", family, name,
                     describe(parameter));
  return parameter.shape(-1);
}

Distribution::Distribution(Definition definition) {
  place_arguments(definition);
  check_arguments(definition);
  definition_ = std::make_shared<const Definition>(std::move(definition));
}

std::string_view Distribution::name() const { return definition_->name; }
const Shape& Distribution::batch_shape() const { return definition_->batch_shape; }
const Shape& Distribution::event_shape() const { return definition_->event_shape; }
Device* Distribution::device() const { return definition_->device; }

Tensor Distribution::log_density(const Tensor& x) const {
  const Definition& family = *definition_;
  check_values(family, x);
  std::vector<Tensor> operands = values_of(family.arguments);
  operands.push_back(x);
  operands = as_floats(std::move(operands));
  const Given p = Given(operands).first(family.arguments.size());
  Tensor value = operands.back(), outside = false;
  if (family.outside != nullptr) {
    const auto [mask, stand_in] = family.outside(value, p);
    if (!is_never(mask)) {
      outside = mask;
      value = where(over_events(mask, family.event_shape.size()), stop_gradient(stand_in), value);
    }
  }
  const Tensor result = replaced(family.log_density(value, p), outside, -HUGE_VAL);
  return replaced(result, family.invalid, not_a_number);
}

Tensor Distribution::draw(const RandomStream& stream, const DrawOptions& options) const {
  const Definition& family = *definition_;
  const Shape shape = options.shape.value_or(family.batch_shape);
  detail::element_count(shape);
  if (Shape both = shape; !detail::broadcast_into(both, family.batch_shape) || both != shape)
    fail<ValueError>("{}: the parameters' {} do not broadcast to the draw's shape {}", family.name,
                     to_string(family.batch_shape), to_string(shape));
  std::vector<Tensor> p = values_of(family.arguments);
  const DType dtype = options.dtype.value_or(
      family.is_discrete ? int64 : floating_dtype(p).value_or(default_precision()));
  if (is_complex(dtype) || !(family.is_discrete || detail::is_inexact(dtype)))
    fail<TypeError>("{}: a draw cannot be {}", family.name, bk::name(dtype));
  Device* chosen = options.device != nullptr ? options.device : family.device;
  Device& place = chosen != nullptr ? *chosen : default_device();

  Tensor invalid = family.invalid;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (family.arguments[i].range == Range::scale && data_of(p[i]).is_symbolic())
      invalid = invalid | requirement_of(Range::scale, p[i]).broken;
    p[i] = astype(p[i], float64).to(place);
  }
  const Tensor drawn = family.draw({stream, shape, place}, p);
  const Tensor failed =
      is_never(invalid) ? false : over_events(invalid.to(place), family.event_shape.size());
  return astype(family.is_discrete ? where(failed | isnan(drawn), -1, drawn)
                                   : replaced(drawn, failed, not_a_number),
                dtype);
}

}  // namespace bk::stats
