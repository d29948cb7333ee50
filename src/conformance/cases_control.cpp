// Loops, branches, and the slices that go with them. Most only move elements, and so are exact.

#include "src/conformance/cases.hpp"

namespace bk::conformance {
namespace {

/// A cube, and an integer scalar in [-5, 5).
Tensors cube_and_number(Operands& make) {
  return {make.values(make.cube()), make.indices({}, -5, 5)};
}

/// That of a window into a cube.
Shape window_shape(const Shape& cube) { return {cube[0], std::min<std::int64_t>(cube[1], 2), 1}; }

Tensors cube_start_and_update(Operands& make) {
  const Shape shape = make.cube();
  return {make.values(shape), make.indices({}, -5, 5), make.values(window_shape(shape))};
}

/// Each slice along the middle axis comes out two steps later, flipped.
Tensor delayed(const Tensor& x) {
  const Tensor rows = moveaxis(x, 1, 0);
  const auto step = [](const std::pair<Tensor, Tensor>& held, const Tensor& row) {
    return std::pair(std::pair(held.second, flip(row)), held.first);
  };
  return scan(step, std::pair(rows[-1], rows[0]), rows).second;
}

Tensor filtered_backward(const Tensor& x) {
  const Tensor rows = moveaxis(x, 1, 0);
  const auto step = [](const Tensor& last, const Tensor& row) {
    const Tensor next = 0.5 * last + row;
    return std::pair(next, next);
  };
  return scan(step, rows[0], rows, {.reverse = true, .checkpoint = true}).second;
}

/// Swaps each slice along the middle axis with the next, which takes the first to the end.
Tensor bubbled(const Tensor& cube) {
  const auto swap = [](const Tensor& i, const Tensor& x) {
    return scatter(scatter(x, i, take(x, i + 1, 1), 1), i + 1, take(x, i, 1), 1);
  };
  return fori_loop(0, cube.shape(1) - 1, swap, cube);
}

/// Rolls by one, `count` times but 3 at most.
Tensor rolled(const Tensor& x, const Tensor& count) {
  using State = std::pair<Tensor, Tensor>;
  return while_loop([](const State& s) { return s.first > 0; },
                    [](const State& s) { return State(s.first - 1, roll(s.second, 1, 2)); },
                    State(count, x), {.max_steps = 3})
      .second;
}

Tensor flipped(const Tensor& x) { return flip(x); }
Tensor as_it_is(const Tensor& x) { return x; }

}  // namespace

Cases control_cases() {
  using enum Accuracy;
  return {
      {"scan", every_dtype, one_cube, exact, BK_ACTION(delayed(x[0]))},
      {"scan.filter", precisions | complexes, one_cube, whole, BK_ACTION(filtered_backward(x[0]))},
      {"fori_loop", every_dtype, one_cube, exact, BK_ACTION(bubbled(x[0]))},
      {"while_loop", every_dtype, cube_and_number, exact, BK_ACTION(rolled(x[0], x[1]))},
      {"cond", every_dtype, cube_and_number, exact,
       BK_ACTION(cond(x[1] < 0, flipped, as_it_is, x[0]))},
      {"checkpoint", every_dtype, one_cube, exact, BK_ACTION(checkpoint(flipped)(x[0]))},
      {"dynamic_slice", every_dtype, cube_and_number, exact,
       BK_ACTION(dynamic_slice(x[0], {0, x[1], -x[1]}, window_shape(x[0].shape())))},
      {"dynamic_update_slice", every_dtype, cube_start_and_update, exact,
       BK_ACTION(dynamic_update_slice(x[0], x[2], {0, x[1], -x[1]}))},
  };
}

}  // namespace bk::conformance
