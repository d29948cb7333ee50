// Slices that start where a tensor says. Each is a gather or a scatter with one index for all its
// points: the address of its first element.

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"
#include "ops/index.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

constexpr Formula window_formula{"dynamic_slice", [](Numbers x) { return x[1]; }};

/// The starts as int64, each moved so that the window lies within `x`.
Tensors clamped(std::string_view op, const Tensor& x, Tensors starts, const Shape& sizes) {
  if (std::ssize(starts) != x.ndim() || sizes.size() != x.ndim())
    fail<ValueError>("{}: {} starts and the sizes {} are given for {}", op, starts.size(),
                     to_string(sizes), describe(x));
  for (int axis = 0; axis < x.ndim(); ++axis) {
    Tensor& start = starts[axis];
    const std::int64_t size = x.shape(axis);
    if (!is_integer(start.dtype()) || start.ndim() != 0)
      fail<TypeError>("{}: each start must be an integer scalar, not {}", op, describe(start));
    if (sizes[axis] < 0 || sizes[axis] > size)
      fail<ValueError>("{}: a slice of the shape {} does not fit in {}", op, to_string(sizes),
                       describe(x));
    start = sizes[axis] == size
                ? 0
                : astype(start.dtype() == uint64 ? minimum(start, size) : start, int64);
    start = clip(where(start < 0, start + size, start), 0, size - sizes[axis]);
  }
  return starts;
}

Tensor address_of(Inputs starts, const Strides& strides) {
  Tensor address = 0;
  for (int axis = 0; axis < strides.size(); ++axis)
    address = address + starts[axis] * strides[axis];
  return address;
}

/// The row-major addresses of all elements of each member's window, within a member like `x`.
Tensor batch_addresses(const Tensor& x, Inputs starts, const Shape& sizes) {
  const Strides strides = contiguous_strides(x.shape());
  Shape column = Shape::filled(x.ndim() + 1, 1);
  const Tensor firsts = address_of(starts, strides);
  column[0] = firsts.size();
  Tensor places = reshape(firsts, column);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    Shape line = Shape::filled(x.ndim(), 1);
    line[axis] = sizes[axis];
    places = places + reshape(arange(sizes[axis], int64, firsts.device()), line) * strides[axis];
  }
  return places;
}

/// The same within the whole batch of members.
Tensor addresses_in_batch(const Tensor& x, Inputs starts, const Shape& sizes) {
  const Tensor places = batch_addresses(x, starts, sizes);
  return places + coordinates(places, 0) * x.size();
}

bool any_is_transformed(Inputs operands) {
  return std::ranges::any_of(operands, is_transformed<Tensor>);
}

Tensor update_window(const Tensor& x, const Tensor& values, Inputs starts);

Tensor read_window(const Tensor& x, Inputs starts, const Shape& sizes) {
  const Tensors operands = joined(Tensors{x}, starts);
  if (!any_is_transformed(operands)) {
    const bool usable =
        data_of(x).device != nullptr &&
        std::ranges::none_of(x.strides(), [](std::int64_t stride) { return stride < 0; });
    const Tensor table = usable ? x : dense(x, x.dtype());
    Step step(window_formula, sizes, x.dtype());
    step.read(address_of(starts, table.strides()), int64);
    step.index = 0;
    Operand& source = step.read(table, x.dtype(), data_of(table).layout);
    source.indexed = true;
    source.step = 1;
    return submit(step);
  }
  const auto batched = [&](const Batch& v) {
    const Inputs own = v.operands.subspan(1);
    if (std::ranges::count(sublist(v.varies, 1), true) == 0)
      return read_window(v[0], joined(Tensors{0}, own), v.of(sizes));
    return take(flatten(v[0]), (v.varies[0] ? addresses_in_batch : batch_addresses)(x, own, sizes));
  };
  const auto derivative = [&](Inputs v, const Tensor&, int) {
    return [shape = x.shape(), at = sublist(v, 1)](const Tensor& g) {
      return update_window(zeros_beside(g, shape), g, at);
    };
  };
  const auto accumulate = [&](Inputs v) {
    return [at = sublist(v, 1)](const Tensor& total, const Tensor& g) {
      return update_window(total, read_window(total, at, g.shape()) + g, at);
    };
  };
  return transform(window_formula.name, operands,
                   {[sizes](Inputs v) { return read_window(v[0], v.subspan(1), sizes); },
                    batched,
                    derivative,
                    {},
                    accumulate});
}

/// `values` have the window's shape.
Tensor update_window(const Tensor& x, const Tensor& values, Inputs starts) {
  const Shape& sizes = values.shape();
  const Tensors operands = joined(Tensors{x, values}, starts);
  if (!any_is_transformed(operands)) {
    std::array pieces{Step(copy_formula, x.shape(), x.dtype()),
                      Step(window_formula, sizes, x.dtype())};
    pieces[0].read(x);
    Step& store = pieces[1];
    store.read(address_of(starts, pieces[0].target.strides), int64);
    store.read(apart_from(x, values), x.dtype());
    store.index = 0;
    store.shape = x.shape();
    store.target = pieces[0].target;
    store.target_indexed = true;
    store.target_step = 1;
    return assemble(pieces, true);
  }
  const auto batched = [&](const Batch& v) {
    const Tensor all = v.full(0);
    const Inputs own = v.operands.subspan(2);
    if (std::ranges::count(sublist(v.varies, 2), true) == 0)
      return update_window(all, v.full(1), joined(Tensors{0}, own));
    return reshape(scatter(flatten(all), addresses_in_batch(x, own, sizes), v[1]), all.shape());
  };
  const auto derivative = [&](Inputs v, const Tensor&, int i) {
    return [at = sublist(v, 2), sizes, i](const Tensor& g) {
      return i == 0 ? update_window(g, zeros_beside(g, sizes), at) : read_window(g, at, sizes);
    };
  };
  return transform(
      "dynamic_update_slice", operands,
      {[](Inputs v) { return update_window(v[0], v[1], v.subspan(2)); }, batched, derivative});
}

}  // namespace

Tensor qualified::dynamic_slice(const Tensor& x, const std::vector<Tensor>& starts,
                                const Shape& sizes) {
  const Tensors within = clamped("dynamic_slice", x, starts, sizes);
  return element_count(sizes) == 0 ? zeros_beside(x, sizes) : read_window(x, within, sizes);
}

Tensor qualified::dynamic_update_slice(const Tensor& x, const Tensor& update,
                                       const std::vector<Tensor>& starts) {
  constexpr std::string_view op = "dynamic_update_slice";
  const Tensors within = clamped(op, x, starts, update.shape());
  check_conversion(op, update, x.dtype());
  return update.size() == 0 ? x : update_window(x, update, within);
}

}  // namespace bk
