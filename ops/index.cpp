#include "ops/index.hpp"

#include "bk/detail/positions.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;

namespace {

/// Gives the operand after the index.
Number second(Numbers x) { return x[1]; }

/// The indices in [0, size), as int32 or int64. This is a step of its own, so that a compiled
/// function checks constant ones once, and keeps one narrow copy of them.
Tensor checked(std::string_view op, const Tensor& indices, std::int64_t size) {
  static constexpr Formula formula{
      "check_index", [](Numbers x) -> Number {
        // Converting the largest unsigned values would make them negative, and valid.
        const Expr index =
            x[0].re.type() == uint64 ? apply(Op::minimum, x[0].re, 0x1p62).to(int64) : x[0].re;
        return apply(Op::check_index, index, x[1].re);
      }};
  if (!is_integer(indices.dtype()))
    fail<TypeError>("{}: the indices must be integers, not {}", op, describe(indices));
  if (size == 0 && indices.size() != 0)
    fail<IndexError>("{}: every index is out of range for an axis of size 0", op);
  if (is_transformed(indices)) {
    return transform(op, {indices},
                     {.run = [=](Inputs x) { return checked(op, x[0], size); },
                      .batched = [&](const Batch& x) { return checked(op, x[0], size); }});
  }
  Graph* graph = active_graph();
  const bool constant = graph != nullptr && !data_of(indices).is_traced();
  Step step(formula, indices.shape(), constant && size <= INT32_MAX ? int32 : int64);
  step.read(indices);
  step.read(size);
  try {
    if (!constant) return submit(step);
    return graph->once(step, [&] {
      Tensor positions = submit(step);
      // A trace must not keep constants that a device which reports late has yet to refuse.
      if (!data_of(positions).is_traced()) synchronize(positions.device());
      return positions;
    });
  } catch (const IndexError& error) {
    fail<IndexError>("{}: {}", op, error.what());
  }
}

/// Indices that are a host scalar with axes belong with `x`, and not on the default device.
Tensor beside(const Tensor& x, const Tensor& indices) {
  const bool stray = data_of(indices).device == nullptr && indices.ndim() > 0;
  return stray ? indices.to(x.device()) : indices;
}

/// `list` with `middle` in place of the entry at `axis`.
Shape splice(const Shape& list, int axis, const Shape& middle) {
  Shape spliced = list;
  spliced.erase(axis);
  for (int i = 0; i < middle.size(); ++i) spliced.insert(axis + i, middle[i]);
  return spliced;
}

/// A step over the points that `take` reads, with the checked indices as its first operand.
Step indexing_step(const Formula& formula, const Tensor& x, const Tensor& indices, int axis) {
  Step step(formula, splice(x.shape(), axis, indices.shape()), x.dtype());
  common_device(formula.name, data_of(x).device, data_of(indices).device);
  const Tensor positions = checked(formula.name, beside(x, indices), x.shape(axis));
  step.read(positions, int64, {splice(Strides::filled(x.ndim(), 0), axis, positions.strides())});
  step.index = 0;
  return step;
}

Tensor gather(Step& step, const Tensor& x, int axis, const Strides& strides) {
  Operand& table = step.read(x, x.dtype(), {strides, data_of(x).layout.offset});
  table.indexed = true;
  table.step = x.strides()[axis];
  return submit(step);
}

Step scatter_step(const Formula& formula, const Tensor& x, const Tensor& indices,
                  const Tensor& updates, int axis) {
  Step step = indexing_step(formula, x, indices, axis);
  require_broadcast(formula.name, updates, step.domain);
  check_conversion(formula.name, updates, x.dtype());
  step.read(updates, x.dtype());
  step.device = common_device(formula.name, step.device, data_of(x).device);
  step.shape = x.shape();
  const Strides strides = contiguous_strides(x.shape());
  step.target = {splice(strides, axis, Strides::filled(indices.ndim(), 0))};
  step.target_indexed = true;
  step.target_step = strides[axis];
  return step;
}

/// A batch of tables, each with indices of its own, as one table that is longer along `axis`.
struct FlattenedBatch {
  FlattenedBatch(std::string_view op, const Batch& x, int axis) : shape(x.full(0).shape()) {
    const std::int64_t size = shape[axis + 1];
    shape.erase(0);
    table = reshape(moveaxis(x.full(0), 0, axis), splice(shape, axis, {x.size * size}));
    indices = checked(op, x[1], size) + coordinates(x[1], 0) * size;
  }

  Shape shape;  ///< That of one table.
  Tensor table;
  Tensor indices;
};

Tensor take_batched(const Batch& x, int axis) {
  if (!x.varies[1]) return take(x[0], x[1], axis + 1);
  if (!x.varies[0]) return moveaxis(take(x[0], x[1], axis), axis, 0);
  const FlattenedBatch joined("take", x, axis);
  return moveaxis(take(joined.table, joined.indices, axis), axis, 0);
}

using Scatter = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, int);

/// Whether comparing each index with every other costs less than a pass over an axis of `size`.
bool is_few(const Tensor& indices, std::int64_t size) {
  return indices.size() != 0 && indices.size() <= size / indices.size();
}

/// For each of the indices into an axis of `size`, whether no later one has the same place.
Tensor is_last(const Tensor& indices, std::int64_t size, Device& device) {
  const Tensor numbers = arange(indices.size(), int64, device),
               places = flatten(indices).to(device);
  if (!is_few(indices, size))
    return take(scatter(zeros({size}, int64, device), places, numbers), places) == numbers;
  const Tensor known = checked("scatter", places, size);
  return all(logical_or(expand_dims(known, 1) != known, expand_dims(numbers, 1) >= numbers), 1);
}

/// The gradient of the updates of `scatter`, of which only the last at each place counts.
Tensor last_updates_vjp(const Tensor& g, const Tensor& indices, int axis) {
  if (indices.size() == 1) return take(g, indices, axis);
  return where(reshape(is_last(indices, g.shape(axis), g.device()),
                       splice(Shape::filled(g.ndim(), 1), axis, indices.shape())),
               take(g, indices, axis), 0);
}

/// `scatter_add` as a `scatter`, which a loop can do in place. Each update is first given the total
/// of all those at its place.
Tensor add_by_update(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  const Tensor places = flatten(checked("scatter_add", beside(x, indices), x.shape(axis)));
  Tensor totals =
      reshape(broadcast_to(astype(updates, x.dtype()), splice(x.shape(), axis, indices.shape())),
              splice(x.shape(), axis, places.shape()));
  if (places.size() > 1) {
    const Tensor same =
        reshape(expand_dims(places, 1) == places,
                splice(Shape::filled(x.ndim(), 1), axis, {places.size(), places.size()}));
    totals = sum(where(same, expand_dims(totals, axis), 0), axis + 1, {.dtype = x.dtype()});
  }
  return scatter(x, places, take(x, places, axis) + totals, axis);
}

Tensor scatter_transformed(std::string_view name, Scatter op, const Tensor& table,
                           const Tensor& indices, const Tensor& updates, int axis) {
  const Shape picked = splice(table.shape(), axis, indices.shape());
  require_broadcast(name, updates, picked);
  const auto batched = [&](const Batch& x) {
    const Tensor values = x.aligned(2, picked.size());
    if (!x.varies[1]) return op(x.full(0), x[1], values, axis + 1);
    const FlattenedBatch joined(name, x, axis);
    const Tensor spread =
        values.ndim() == 0 ? values : moveaxis(broadcast_to(values, x.of(picked)), 0, axis);
    return moveaxis(reshape(op(joined.table, joined.indices, spread, axis),
                            splice(joined.shape, axis, {x.size, joined.shape[axis]})),
                    axis, 0);
  };
  const auto derivative = [&](Inputs x, const Tensor&, int i) -> VjpRule {
    const bool adds = op == static_cast<Scatter>(scatter_add);
    if (adds && i == 0) return unchanged;
    return [places = x[1], adds, axis, i](const Tensor& g) {
      return adds     ? take(g, places, axis)
             : i == 0 ? scatter(g, places, 0, axis)
                      : last_updates_vjp(g, places, axis);
    };
  };
  return transform(name, {table, indices, updates},
                   {[=](Inputs x) { return op(x[0], x[1], x[2], axis); }, batched, derivative});
}

}  // namespace

Tensor detail::coordinates(const Tensor& x, int axis) {
  return reshape(arange(x.shape(axis), int64, x.device()),
                 splice(Shape::filled(x.ndim(), 1), axis, {x.shape(axis)}));
}

Tensor detail::checked_positions(const Tensor& x, const Tensor& indices, int axis) {
  common_device("take", data_of(x).device, data_of(indices).device);
  return astype(checked("take", beside(x, indices), x.shape(axis)), int64);
}

Tensor detail::add_along_axis(const Shape& shape, const Tensor& indices, const Tensor& values,
                              int axis) {
  if (values.size() == 0) return zeros_beside(values, shape);
  const Strides strides = contiguous_strides(shape);
  Tensor places = astype(checked("take_along_axis", beside(values, indices), shape[axis]), int64) *
                  strides[axis];
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis && shape[other] > 1) places += coordinates(values, other) * strides[other];
  }
  return reshape(scatter_add(zeros_beside(values, {element_count(shape)}), places, values), shape);
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  static constexpr Formula formula{"take", second};
  const int along = normalize_axis("take", axis, x.ndim());
  if (is_transformed(x, indices)) {
    return transform(formula.name, {x, indices},
                     {.run = [=](Inputs v) { return take(v[0], v[1], along); },
                      .batched = [&](const Batch& v) { return take_batched(v, along); },
                      .derivative =
                          [&](Inputs v, const Tensor&, int) {
                            return [shape = x.shape(), places = v[1], along](const Tensor& g) {
                              return scatter_add(zeros_beside(g, shape), places, g, along);
                            };
                          },
                      .accumulate =
                          [&](Inputs v) {
                            return [places = v[1], along](const Tensor& total, const Tensor& g) {
                              return scatter_add(total, places, g, along);
                            };
                          }});
  }
  Step step = indexing_step(formula, x, indices, along);
  return gather(step, x, along, splice(x.strides(), along, Strides::filled(indices.ndim(), 0)));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  static constexpr Formula formula{"take_along_axis", second};
  const int along = normalize_axis(formula.name, axis, x.ndim());
  Shape domain = x.shape();
  domain[along] = 1;
  Strides strides = x.strides();
  for (int i = 0; i < x.ndim(); ++i) strides[i] = domain[i] == 1 ? 0 : strides[i];
  if (indices.ndim() != x.ndim() || !broadcast_into(domain, indices.shape())) {
    fail<ValueError>("take_along_axis: the indices {} do not match {} on the axes other than {}",
                     describe(indices), describe(x), along);
  }
  if (is_transformed(x, indices)) {
    return transform(formula.name, {x, indices},
                     {.run = [=](Inputs v) { return take_along_axis(v[0], v[1], along); },
                      .batched =
                          [&](const Batch& v) {
                            return take_along_axis(
                                v.full(0), v.varies[1] ? v[1] : expand_dims(v[1]), along + 1);
                          },
                      .derivative =
                          [&](Inputs v, const Tensor&, int) {
                            return [shape = x.shape(), places = v[1], along](const Tensor& g) {
                              return add_along_axis(shape, places, g, along);
                            };
                          }});
  }
  Step step(formula, domain, x.dtype());
  step.read(checked(formula.name, beside(x, indices), x.shape(along)), int64);
  step.index = 0;
  return gather(step, x, along, strides);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  static constexpr Formula formula{"scatter_add", second};
  if (x.dtype() == bool_) fail<TypeError>("scatter_add: not defined for {}", describe(x));
  const int along = normalize_axis(formula.name, axis, x.ndim());
  if (is_transformed(x, indices, updates))
    return scatter_transformed(formula.name, scatter_add, x, indices, updates, along);
  Step step = scatter_step(formula, x, indices, updates, along);
  if (element_count(step.domain) == 0) return x;
  step.sink = SinkKind::scatter_add;
  const Graph* graph = active_graph();
  if (graph != nullptr && graph->is_body() && is_few(indices, x.shape(along)))
    return add_by_update(x, indices, updates, along);
  return graph != nullptr && graph->is_zero(x) ? submit(step) : x + submit(step);
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  static constexpr Formula formula{"scatter", second};
  const int along = normalize_axis(formula.name, axis, x.ndim());
  if (is_transformed(x, indices, updates))
    return scatter_transformed(formula.name, scatter, x, indices, updates, along);
  // Stores keep their order along one axis only, so the indices are flattened.
  const Shape picked = splice(x.shape(), along, indices.shape());
  require_broadcast(formula.name, updates, picked);
  check_conversion(formula.name, updates, x.dtype());
  const Tensor flat_updates =
      reshape(broadcast_to(updates, picked), splice(x.shape(), along, {indices.size()}));
  std::array pieces{Step(copy_formula, x.shape(), x.dtype()),
                    scatter_step(formula, x, flatten(indices), apart_from(x, flat_updates), along)};
  pieces[0].read(x);
  return assemble(pieces, true);
}

Tensor resize_linear(const Tensor& x, std::int64_t size, int axis) {
  const int along = normalize_axis("resize_linear", axis, x.ndim());
  const std::int64_t old_size = x.shape(along);
  if (size < 1 || old_size < 1)
    fail<ValueError>("resize_linear: cannot resize axis {} of {} to {}", along, describe(x), size);
  const DType dtype = inexact_dtype(x.dtype());
  if (size == old_size) return astype(x, dtype);

  const double scale = static_cast<double>(old_size) / static_cast<double>(size);
  const Tensor centres =
      clip((arange(size, float64, x.device()) + 0.5) * scale - 0.5, 0, old_size - 1);
  const Tensor below = floor(centres);
  Shape line = Shape::filled(x.ndim(), 1);
  line[along] = size;
  const Tensor weight = reshape(astype(centres - below, real_dtype(widened(dtype))), line);
  const Tensor first = take(x, astype(below, int64), along);
  // A sample of no weight must not bring in its NaN or infinity.
  const Tensor blend = first * (1 - weight) + take(x, astype(ceil(centres), int64), along) * weight;
  return astype(where(weight == 0, first, blend), dtype);
}

}  // namespace bk
