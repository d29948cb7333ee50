// Ops that copy elements to new places, such as concat, roll and pad.

#include "bk/ops/rearrange.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/shape.hpp"
#include "ops/new_axis.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "ops/slicing.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

/// The step that writes `values` into some slices of a result.
Step piece(const Formula& copy, const Shape& shape, DType dtype, const std::vector<Slice>& slices,
           const Tensor& values) {
  Shape domain = shape;
  Layout target{contiguous_strides(shape)};
  apply_slices(copy.name, domain, target, slices);
  require_broadcast(copy.name, values, domain);
  check_conversion(copy.name, values, dtype);
  Step step(copy, domain, dtype);
  step.shape = shape;
  step.target = target;
  step.read(values, dtype);
  return step;
}

/// The boxes that lie around `middle`, whose bounds are not negative. Each axis adds the two that
/// lie beside the middle of the axes before it.
std::vector<std::vector<Slice>> slabs_around(const std::vector<Slice>& middle) {
  std::vector<std::vector<Slice>> slabs;
  for (std::size_t axis = 0; axis < middle.size(); ++axis) {
    for (const Slice& side : {Slice{0, middle[axis].start}, Slice{middle[axis].stop, {}}})
      slabs.emplace_back(sublist(middle, 0, axis)).push_back(side);
  }
  return slabs;
}

std::int64_t checked_sum(std::string_view op, std::int64_t a, std::int64_t b) {
  std::int64_t total = 0;
  if (__builtin_add_overflow(a, b, &total))
    fail<ValueError>("{}: the size {} + {} overflows", op, a, b);
  return total;
}

/// Makes `count` copies along a new axis at `copies_at`, and merges that with its neighbour `axis`.
Tensor replicate(std::string_view op, const Tensor& x, std::int64_t count, int axis,
                 int copies_at) {
  if (count < 0) fail<ValueError>("{}: the count {} is negative", op, count);
  if (count == 1) return x;
  Shape wide = x.shape();
  wide.insert(copies_at, count);
  const Tensor copies = broadcast_to(expand_dims(x, copies_at), wide);
  Shape merged = x.shape();
  merged[axis] *= count;
  return reshape(copies, merged);
}

Shape padded_shape(const Tensor& x, const std::vector<Padding>& widths) {
  if (std::ssize(widths) != x.ndim())
    fail<ValueError>("pad: {} pairs of widths are given for {}", widths.size(), describe(x));
  Shape shape = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0)
      fail<ValueError>("pad: the widths {} and {} on axis {} must not be negative", before, after,
                       axis);
    shape[axis] = checked_sum("pad", checked_sum("pad", shape[axis], before), after);
  }
  element_count(shape);
  return shape;
}

/// The positions within an axis of `size` that `positions` beyond it stand for.
Tensor fold_into(const Tensor& positions, std::int64_t size, Boundary boundary) {
  if (boundary == Boundary::edge || size == 1) return clip(positions, 0, size - 1);
  if (boundary == Boundary::wrap) return positions % size;
  const std::int64_t period = boundary == Boundary::reflect ? 2 * size - 2 : 2 * size;
  const Tensor phase = positions % period;
  return minimum(phase, (boundary == Boundary::reflect ? period : period - 1) - phase);
}

Tensor concat_transformed(const std::vector<Tensor>& parts, int axis) {
  std::vector<std::int64_t> starts{0};
  for (const Tensor& part : parts) starts.push_back(starts.back() + part.shape(axis));
  return transform("concat", parts,
                   {.run =
                        [axis](Inputs x) {
                          return concat({x.begin(), x.end()}, axis);
                        },
                    .batched =
                        [&](const Batch& x) {
                          std::vector<Tensor> batches;
                          for (int i = 0; i < std::ssize(parts); ++i) batches.push_back(x.full(i));
                          return concat(batches, axis + 1);
                        },
                    .derivative =
                        [&](Inputs, const Tensor&, int i) {
                          return [axis, range = Slice{starts[i], starts[i + 1]}](const Tensor& g) {
                            return slice_axis(g, axis, range);
                          };
                        }});
}

template <class T>
std::vector<T> after_batch(std::vector<T> list) {
  list.insert(list.begin(), T{});
  return list;
}

Tensor update_transformed(const Tensor& base, const std::vector<Slice>& slices,
                          const Tensor& values) {
  require_broadcast("slice_update", values, slice(stop_gradient(base), slices).shape());
  return transform("slice_update", {base, values},
                   {.run = [=](Inputs x) { return slice_update(x[0], slices, x[1]); },
                    .batched =
                        [&](const Batch& x) {
                          return slice_update(x.full(0), after_batch(slices),
                                              x.aligned(1, base.ndim()));
                        },
                    .derivative =
                        [&](Inputs, const Tensor&, int i) {
                          return [slices, i](const Tensor& g) {
                            return i == 0 ? slice_update(g, slices, 0) : slice(g, slices);
                          };
                        }});
}

Tensor pad_transformed(const Tensor& inside, const std::vector<Padding>& widths,
                       const Tensor& value, const Shape& shape) {
  std::vector<Slice> middle;
  for (int axis = 0; axis < inside.ndim(); ++axis)
    middle.push_back({widths[axis].before, shape[axis] - widths[axis].after});
  if (is_transformed(value))
    return slice_update(full(shape, value, inside.dtype(), inside.device()), middle, inside);
  return transform(
      "pad", {inside},
      {.run = [=](Inputs x) { return pad(x[0], widths, value); },
       .batched = [&](const Batch& x) { return pad(x[0], after_batch(widths), value); },
       .derivative = linear([middle](const Tensor& g) { return slice(g, middle); })});
}

}  // namespace

Tensor concat(const std::vector<Tensor>& parts, int axis) {
  static const Formula copy{"concat", copy_formula.emit};
  if (parts.empty()) fail<ValueError>("concat: there are no tensors to join");
  const int along = normalize_axis("concat", axis, parts[0].ndim());
  Shape shape = parts[0].shape();
  shape[along] = 0;
  DType dtype = parts[0].dtype();
  for (const Tensor& part : parts) {
    Shape others = part.shape();
    if (others.size() == shape.size()) others[along] = shape[along];
    if (others != shape)
      fail<ValueError>("concat: {} and {} differ on an axis other than {}", describe(parts[0]),
                       describe(part), along);
    shape[along] = checked_sum("concat", shape[along], part.shape(along));
    dtype = promote_types(dtype, part.dtype());
  }
  element_count(shape);
  if (std::ranges::any_of(parts, is_transformed<Tensor>)) return concat_transformed(parts, along);

  std::vector<Step> pieces;
  pieces.reserve(parts.size());
  std::vector<Slice> slices(static_cast<std::size_t>(along) + 1, {0, {}});
  std::int64_t start = 0;
  for (const Tensor& part : parts) {
    slices.back() = {start, start + part.shape(along)};
    pieces.push_back(piece(copy, shape, dtype, slices, part));
    start += part.shape(along);
  }
  return assemble(pieces, false);
}

Tensor stack(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) fail<ValueError>("stack: there are no tensors to join");
  const int along = normalize_new_axis<ValueError>("stack", axis, parts[0]);
  std::vector<const Tensor*> operands;
  for (const Tensor& part : parts) {
    if (part.shape() != parts[0].shape())
      fail<ValueError>("stack: the shapes differ: {} and {}", describe(parts[0]), describe(part));
    operands.push_back(&part);
  }
  const DType dtype = common_dtype(operands);
  std::vector<Tensor> layers;
  layers.reserve(parts.size());
  for (const Tensor& part : parts)
    layers.push_back(expand_dims(data_of(part).weak ? astype(part, dtype) : part, along));
  return concat(layers, along);
}

Tensor roll(const Tensor& x, std::int64_t shift, int axis) {
  const std::int64_t size = x.shape(normalize_axis("roll", axis, x.ndim()));
  if (size == 0 || shift % size == 0) return x;
  const std::int64_t cut = -(shift % size);
  return concat({slice_axis(x, axis, {.start = cut}), slice_axis(x, axis, {.stop = cut})}, axis);
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  Tensor result = x;
  while (result.ndim() < repetitions.size()) result = expand_dims(result);
  const int lead = result.ndim() - repetitions.size();
  for (int axis = result.ndim() - 1; axis >= lead; --axis)
    result = replicate("tile", result, repetitions[axis - lead], axis, axis);
  return result;
}

Tensor repeat(const Tensor& x, std::int64_t count, int axis) {
  const int along = normalize_axis("repeat", axis, x.ndim());
  return replicate("repeat", x, count, along, along + 1);
}

Tensor repeat(const Tensor& x, const std::vector<std::int64_t>& counts, int axis) {
  if (counts.size() == 1) return repeat(x, counts[0], axis);
  const int along = normalize_axis("repeat", axis, x.ndim());
  if (std::ssize(counts) != x.shape(along))
    fail<ValueError>("repeat: {} counts are given for axis {} of {}", counts.size(), along,
                     describe(x));
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    if (count < 0) fail<ValueError>("repeat: the count {} is negative", count);
    total = checked_sum("repeat", total, count);
  }
  return take(x,
              host_table<std::int64_t>({total}, x.device(),
                                       [&](std::int64_t* positions) {
                                         for (std::int64_t i = 0; i < std::ssize(counts); ++i)
                                           positions = std::fill_n(positions, counts[i], i);
                                       }),
              along);
}

Tensor slice_update(const Tensor& x, const std::vector<Slice>& slices, const Tensor& values) {
  static const Formula copy{"slice_update", copy_formula.emit};
  if (is_transformed(x, values)) return update_transformed(x, slices, values);
  std::array pieces{piece(copy, x.shape(), x.dtype(), {}, x),
                    piece(copy, x.shape(), x.dtype(), slices, apart_from(x, values))};
  const Step& update = pieces[1];
  if (!data_of(x).is_traced() || update.target.strides != pieces[0].target.strides ||
      2 * element_count(update.domain) <= x.size())
    return assemble(pieces, true);
  // Most of a compiled result is then written once, and not copied first.
  std::vector<Slice> middle;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::int64_t start = update.target.offset / update.target.strides[axis] % x.shape(axis);
    middle.push_back({start, start + update.domain[axis]});
  }
  std::vector<Step> apart{update};
  for (const std::vector<Slice>& slab : slabs_around(middle))
    apart.push_back(piece(copy, x.shape(), x.dtype(), slab, slice(x, slab)));
  return assemble(apart, false);
}

void qualified::slice_assign(Tensor& x, const std::vector<Slice>& slices, const Tensor& values) {
  static const Formula copy{"slice_assign", copy_formula.emit};
  if (is_sole_owner(x) && &x != &values && !data_of(values).is_symbolic() &&
      active_graph() == nullptr) {
    const Step step = piece(copy, x.shape(), x.dtype(), slices, values);
    Device& device = *common_device(copy.name, data_of(x).device, step.device);
    if (element_count(step.domain) != 0) execute(step, device, data_of(x).memory);
  } else {
    x = slice_update(x, slices, values);
  }
  if (is_sole_owner(x)) data_of(x).is_assigned_to = true;
}

Tensor pad(const Tensor& x, const std::vector<Padding>& widths, Boundary boundary) {
  if (boundary == Boundary::zero) return pad(x, widths, 0);
  const Shape shape = padded_shape(x, widths);
  Tensor result = x;
  for (int axis = x.ndim() - 1; axis >= 0; --axis) {
    const std::int64_t size = x.shape(axis);
    if (shape[axis] == size) continue;
    if (size == 0)
      fail<ValueError>("pad: axis {} of {} is empty, so it has no values to extend", axis,
                       describe(x));
    // A margin is taken from one end of the axis alone, so its gradient scatters into little.
    const auto margin = [&](std::int64_t start, std::int64_t width) {
      const std::int64_t reach = std::min(width + 1, size);
      const std::int64_t first = (start < 0) == (boundary == Boundary::wrap) ? size - reach : 0;
      const Tensor positions = arange(start, start + width, 1, int64, x.device());
      return take(slice_axis(result, axis, {first, first + reach}),
                  fold_into(positions, size, boundary) - first, axis);
    };
    const auto [before, after] = widths[axis];
    result = concat({margin(-before, before), result, margin(size, after)}, axis);
  }
  return result;
}

Tensor pad(const Tensor& x, const std::vector<Padding>& widths, const Tensor& value) {
  static const Formula copy{"pad", copy_formula.emit};
  const Shape shape = padded_shape(x, widths);
  if (value.ndim() != 0)
    fail<ValueError>("pad: the value must be a scalar, not {}", describe(value));
  if (is_transformed(x, value)) return pad_transformed(x, widths, value, shape);
  std::vector<Slice> middle;
  for (int axis = 0; axis < x.ndim(); ++axis)
    middle.push_back({widths[axis].before, widths[axis].before + x.shape(axis)});
  std::vector<Step> pieces;
  for (const std::vector<Slice>& slab : slabs_around(middle))
    pieces.push_back(piece(copy, shape, x.dtype(), slab, value));
  pieces.push_back(piece(copy, shape, x.dtype(), middle, x));
  return assemble(pieces, false);
}

}  // namespace bk
