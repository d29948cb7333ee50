#include "bk/ops/index.hpp"

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;

namespace {

/// Gives the operand after the index.
Number second(Numbers x) { return x[1]; }

/// The indices as int64 in [0, size). This is a step of its own, so that constant ones are checked
/// once.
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
  Step step(formula, indices.shape(), int64);
  step.read(indices);
  step.read(size);
  try {
    Tensor positions = submit(step);
    // A trace must not keep constants that a device which reports late has yet to refuse.
    if (active_graph() != nullptr && !data_of(positions).is_traced())
      positions.device().synchronize();
    return positions;
  } catch (const IndexError& error) {
    fail<IndexError>("{}: {}", op, error.what());
  }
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
  const Tensor positions = checked(formula.name, indices, x.shape(axis));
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

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  static constexpr Formula formula{"take", second};
  const int along = normalize_axis("take", axis, x.ndim());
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
  Step step(formula, domain, x.dtype());
  step.read(checked(formula.name, indices, x.shape(along)));
  step.index = 0;
  return gather(step, x, along, strides);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  static constexpr Formula formula{"scatter_add", second};
  if (x.dtype() == bool_) fail<TypeError>("scatter_add: not defined for {}", describe(x));
  Step step =
      scatter_step(formula, x, indices, updates, normalize_axis(formula.name, axis, x.ndim()));
  if (element_count(step.domain) == 0) return x;
  step.sink = SinkKind::scatter_add;
  const Graph* graph = active_graph();
  return graph != nullptr && graph->is_zero(x) ? submit(step) : x + submit(step);
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  static constexpr Formula formula{"scatter", second};
  const int along = normalize_axis(formula.name, axis, x.ndim());
  // Stores keep their order along one axis only, so the indices are flattened.
  const Shape picked = splice(x.shape(), along, indices.shape());
  require_broadcast(formula.name, updates, picked);
  check_conversion(formula.name, updates, x.dtype());
  const Tensor flat_updates =
      reshape(broadcast_to(updates, picked), splice(x.shape(), along, {indices.size()}));
  std::array pieces{Step(copy_formula, x.shape(), x.dtype()),
                    scatter_step(formula, x, flatten(indices), flat_updates, along)};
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
