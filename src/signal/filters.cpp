// lfilter and sosfilt: their checks, and their operands as a cascade.

#include <algorithm>

#include "src/signal/cascade.hpp"
#include "src/signal/samples.hpp"

namespace bk::signal {

using namespace detail;

namespace {

/// Checks a state against the shape `full`, whose `own` axes it must match and not broadcast along.
void check_state(std::string_view op, const Tensor& zi, const Shape& full,
                 std::initializer_list<int> own) {
  bool fits = zi.ndim() == full.size();
  for (int i = 0; fits && i < full.size(); ++i)
    fits = zi.shape(i) == full[i] || (zi.shape(i) == 1 && std::ranges::count(own, i) == 0);
  if (!fits)
    fail<ValueError>("{}: zi must have the shape {}, and is {}", op, to_string(full), describe(zi));
}

/// The dtype in which `operands` are filtered. Some may be absent.
DType filter_dtype(std::vector<const Tensor*> operands) {
  std::erase_if(operands, [](const Tensor* x) { return !x->has_value(); });
  return sample_dtype(common_dtype(operands));
}

/// Filters `x` along `axis` by the sections in the rows of `b` and `a`, which have one length.
/// `zi` has the shape of the last state, or is absent.
Filtered filter_in_sections(const Tensor& b, const Tensor& a, const Tensor& x, int axis,
                            const Tensor& zi) {
  const std::int64_t sections = a.shape(0), order = a.shape(1) - 1;
  const Tensor samples = moveaxis(x, axis, 0);
  Shape delays = samples.shape();
  delays[0] = order;
  delays.insert(0, sections);
  const Tensor state =
      full(delays, zi.has_value() ? moveaxis(zi, axis + 1, 1) : Tensor(0), x.dtype(), x.device());
  if (x.size() == 0) return {x, moveaxis(state, 1, axis + 1)};
  const Tensor leading = samples_of(a, {0, 1});
  const auto [y, zf] = apply_cascade(
      {expand_dims(b / leading, 2), expand_dims(samples_of(a, {1}) / leading, 2),
       reshape(samples, {samples.shape(0), -1}), reshape(state, {sections, order, -1})});
  return {moveaxis(reshape(y, samples.shape()), 0, axis),
          moveaxis(reshape(zf, delays), 1, axis + 1)};
}

/// With no feedback, the output and then the last state are the full convolution.
Filtered filter_by_taps(const Tensor& taps, const Tensor& x, int axis, const Tensor& zi) {
  const std::int64_t length = x.shape(axis);
  const Tensor samples = moveaxis(x, axis, -1);
  Tensor all = length == 0 ? zeros(with_samples(samples, {taps.size() - 1}), x.dtype(), x.device())
                           : convolve(samples, taps, {.method = Method::direct, .axis = -1});
  if (zi.has_value()) all = all + stretch_of(moveaxis(zi, axis, -1), 0, all.shape(-1));
  return {moveaxis(samples_of(all, {0, length}), -1, axis),
          moveaxis(samples_of(all, {length}), -1, axis)};
}

void check_leading(std::string_view op, std::string_view called, const Tensor& leading) {
  if (std::ranges::count(known_values(abs(leading)), 0) != 0)
    fail<ValueError>("{}: {} must not be 0", op, called);
}

}  // namespace

Filtered lfilter(const Tensor& b, const Tensor& a, const Tensor& x, int axis, const Tensor& zi) {
  const int along = normalize_axis("lfilter", axis, x.ndim());
  const DType dtype = filter_dtype({&b, &a, &x, &zi});
  const auto prepared = [&](std::string_view called, const Tensor& given) {
    common_device("lfilter", &x.device(), data_of(given).device);
    return in_precision(as_coefficients("lfilter", called, given), dtype).to(x.device());
  };
  const Tensor numerator = prepared("b", b), denominator = prepared("a", a);
  check_leading("lfilter", "a[0]", denominator[0]);
  const std::int64_t size = std::max(b.size(), a.size());
  Shape state = x.shape();
  state[along] = size - 1;
  if (zi.has_value()) check_state("lfilter", zi, state, {along});

  if (a.size() == 1) return filter_by_taps(numerator / denominator, astype(x, dtype), along, zi);
  const auto as_row = [&](const Tensor& v) { return expand_dims(stretch_of(v, 0, size), 0); };
  const auto [y, zf] = filter_in_sections(as_row(numerator), as_row(denominator), astype(x, dtype),
                                          along, zi.has_value() ? expand_dims(zi, 0) : zi);
  return {y, zf[0]};
}

Tensor lfilter(const Tensor& b, const Tensor& a, const Tensor& x, int axis) {
  return lfilter(b, a, x, axis, Tensor()).y;
}

Filtered sosfilt(const Tensor& sos, const Tensor& x, int axis, const Tensor& zi) {
  const int along = normalize_axis("sosfilt", axis, x.ndim());
  if (sos.ndim() < 1 || sos.ndim() > 2 || sos.shape(-1) != 6 || sos.size() == 0)
    fail<ValueError>("sosfilt: sos must have a row of 6 for each section, not {}", describe(sos));
  common_device("sosfilt", &x.device(), data_of(sos).device);
  const DType dtype = filter_dtype({&sos, &x, &zi});
  const Tensor rows = in_precision(reshape(sos, {-1, 6}), dtype).to(x.device());
  check_leading("sosfilt", "sos[:, 3]", samples_of(rows, {3, 4}));
  Shape state = x.shape();
  state[along] = 2;
  state.insert(0, rows.shape(0));
  if (zi.has_value()) check_state("sosfilt", zi, state, {0, along + 1});
  return filter_in_sections(samples_of(rows, {0, 3}), samples_of(rows, {3}), astype(x, dtype),
                            along, zi);
}

Tensor sosfilt(const Tensor& sos, const Tensor& x, int axis) {
  return sosfilt(sos, x, axis, Tensor()).y;
}

}  // namespace bk::signal
