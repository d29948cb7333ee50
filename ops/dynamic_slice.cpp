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

/// The row-major address in `x` of a window's first element. Each start is first moved so that the
/// window lies within `x`.
Tensor window_address(std::string_view op, const Tensor& x, const Tensors& starts,
                      const Shape& sizes) {
  if (std::ssize(starts) != x.ndim() || sizes.size() != x.ndim())
    fail<ValueError>("{}: {} starts and the sizes {} are given for {}", op, starts.size(),
                     to_string(sizes), describe(x));
  const Strides strides = contiguous_strides(x.shape());
  Tensor address = 0;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Tensor& given = starts[axis];
    const std::int64_t size = x.shape(axis);
    if (!is_integer(given.dtype()) || given.ndim() != 0)
      fail<TypeError>("{}: each start must be an integer scalar, not {}", op, describe(given));
    if (sizes[axis] < 0 || sizes[axis] > size)
      fail<ValueError>("{}: a slice of the shape {} does not fit in {}", op, to_string(sizes),
                       describe(x));
    if (sizes[axis] == size) continue;
    const Tensor start = astype(given.dtype() == uint64 ? minimum(given, size) : given, int64);
    address = address +
              clip(where(start < 0, start + size, start), 0, size - sizes[axis]) * strides[axis];
  }
  return address;
}

/// The addresses of all elements of each member's window, within the whole batch `x`.
Tensor batch_addresses(const Tensor& x, const Tensor& addresses, const Shape& sizes) {
  const Strides strides = contiguous_strides(x.shape());
  Shape column = Shape::filled(x.ndim(), 1);
  column[0] = x.shape(0);
  Tensor places = reshape(addresses, column) + coordinates(x, 0) * strides[0];
  for (int axis = 1; axis < x.ndim(); ++axis)
    places = places + coordinates(slice_axis(x, axis, {0, sizes[axis - 1]}), axis) * strides[axis];
  return places;
}

Tensor update_window(const Tensor& x, const Tensor& address, const Tensor& values);

Tensor read_window(const Tensor& x, const Tensor& address, const Shape& sizes) {
  if (!is_transformed(x, address)) {
    const Tensor table = dense(x, x.dtype(), data_of(address).device);
    Step step(window_formula, sizes, x.dtype());
    step.read(address, int64);
    step.index = 0;
    Operand& source =
        step.read(table, x.dtype(), {contiguous_strides(x.shape()), data_of(table).layout.offset});
    source.indexed = true;
    source.step = 1;
    return submit(step);
  }
  const auto batched = [&](const Batch& v) {
    if (!v.varies[1]) return read_window(v[0], v[1], v.of(sizes));
    if (v.varies[0]) return take(flatten(v[0]), batch_addresses(v[0], v[1], sizes));
    // The members share one table, in which all their addresses lie.
    const Tensor offsets = batch_addresses(expand_dims(v[0]), zeros_beside(v[1], {1}), sizes);
    return take(flatten(v[0]), v.aligned(1, sizes.size()) + offsets);
  };
  const auto derivative = [&](Inputs v, const Tensor&, int) {
    return [shape = x.shape(), at = v[1]](const Tensor& g) {
      return update_window(zeros_beside(g, shape), at, g);
    };
  };
  const auto accumulate = [&](Inputs v) {
    return [at = v[1]](const Tensor& total, const Tensor& g) {
      return update_window(total, at, read_window(total, at, g.shape()) + g);
    };
  };
  return transform(window_formula.name, {x, address},
                   {[sizes](Inputs v) { return read_window(v[0], v[1], sizes); },
                    batched,
                    derivative,
                    {},
                    accumulate});
}

/// `values` have the window's shape.
Tensor update_window(const Tensor& x, const Tensor& address, const Tensor& values) {
  const Shape& sizes = values.shape();
  if (!is_transformed(x, address, values)) {
    std::array pieces{Step(copy_formula, x.shape(), x.dtype()),
                      Step(window_formula, sizes, x.dtype())};
    pieces[0].read(x);
    Step& store = pieces[1];
    store.read(address, int64);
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
    if (!v.varies[1]) return update_window(all, v[1], v.full(2));
    return reshape(scatter(flatten(all), batch_addresses(all, v[1], sizes), v[2]), all.shape());
  };
  const auto derivative = [&](Inputs v, const Tensor&, int i) {
    return [at = v[1], sizes, i](const Tensor& g) {
      return i == 0 ? update_window(g, at, zeros_beside(g, sizes)) : read_window(g, at, sizes);
    };
  };
  return transform("dynamic_update_slice", {x, address, values},
                   {[](Inputs v) { return update_window(v[0], v[1], v[2]); }, batched, derivative});
}

}  // namespace

Tensor qualified::dynamic_slice(const Tensor& x, const std::vector<Tensor>& starts,
                                const Shape& sizes) {
  const Tensor address = window_address("dynamic_slice", x, starts, sizes);
  return element_count(sizes) == 0 ? zeros_beside(x, sizes) : read_window(x, address, sizes);
}

Tensor qualified::dynamic_update_slice(const Tensor& x, const Tensor& update,
                                       const std::vector<Tensor>& starts) {
  constexpr std::string_view op = "dynamic_update_slice";
  const Tensor address = window_address(op, x, starts, update.shape());
  check_conversion(op, update, x.dtype());
  return update.size() == 0 ? x : update_window(x, address, update);
}

}  // namespace bk
