// Each construct is spelled in two ways: with the library's op, and by its definition.

#include "tests/random/control.hpp"

namespace bk::test::random {
namespace {

using Pair = std::pair<Tensor, Tensor>;

/// The state has two parts, which some steps only move.
Tensor scanned(Dice& dice, Spelling spelling, const Body& body, const Tensor& x,
               std::string& name) {
  const int64_t moves = dice.below(4), length = dice.one_of({1, 2, 3, 5});
  const ScanOptions options{.reverse = dice.one_in(2), .checkpoint = dice.one_in(3)};
  const bool gives_outputs = dice.one_in(2);
  name = "scan of " + std::to_string(length) + " with the moves " + std::to_string(moves);
  const auto step = [&](const Pair& state, const Tensor& row) {
    const auto& [a, b] = state;
    const Tensor next = body(0, body(1, a, row), b);
    return std::pair(std::array{Pair(next, a), Pair(b, next), Pair(next, b), Pair(b, a)}[moves],
                     moves == 1 ? a : next);
  };
  const Tensor rows = take(flatten(x), arange(length, int64, x.device()) % x.size());
  Pair state(x, flip(x));
  if (spelling == Spelling::staged) {
    const auto [last, outputs] = scan(step, state, rows, options);
    return gives_outputs ? outputs : last.first;
  }
  Tensors outputs(length);
  for (int64_t i = 0; i < length; ++i) {
    const int64_t row = options.reverse ? length - 1 - i : i;
    std::tie(state, outputs[row]) = step(state, rows[row]);
  }
  return gives_outputs ? stack(outputs) : state.first;
}

/// Each step replaces one row, which a compiled loop does in place.
Tensor updated(Dice& dice, Spelling spelling, const Body& body, const Tensor& whole,
               const Tensor& number, std::string& name) {
  const int64_t way = dice.below(4), size = whole.shape(0);
  name = "fori_loop with the update " + std::to_string(way);
  const auto step = [&](const Tensor& i, const Tensor& x) {
    const Tensor at = (i + number) % size, row = body(0, take(x, at), take(x, i % size));
    if (way == 0) return scatter(scatter(x, at, row), i % size, take(x, at));
    if (way == 1) return slice_update(x, {{-1, {}}}, row);
    if (way == 2 && spelling == Spelling::staged)
      return cond(
          at < 2, [&] { return scatter(x, at, row); }, [&] { return x; });
    if (way == 2) return where(at < 2, scatter(x, at, row), x);
    if (spelling == Spelling::unrolled) return scatter(x, at, row);
    Tensors starts(x.ndim(), 0);
    starts[0] = at;
    return dynamic_update_slice(x, expand_dims(row), starts);
  };
  if (spelling == Spelling::staged) return fori_loop(1, 4, step, whole);
  return step(3, step(2, step(1, whole)));
}

Tensor repeated(Dice& dice, Spelling spelling, const Body& body, Tensor x, const Tensor& number,
                std::string& name) {
  const LoopOptions options{dice.one_of({2, 3, 5}), dice.one_in(3)};
  name = "while_loop of at most " + std::to_string(*options.max_steps);
  const Tensor count = number % 4, first = x;
  if (spelling == Spelling::staged) {
    return while_loop([&](const Pair& s) { return s.first < count; },
                      [&](const Pair& s) { return Pair(s.first + 1, body(0, s.second, first)); },
                      Pair(0, x), options)
        .second;
  }
  for (int64_t i = 0; i < *options.max_steps; ++i) x = where(i < count, body(0, x, first), x);
  return x;
}

}  // namespace

Tensor control_flow(Dice& dice, Spelling spelling, const Body& body, const Tensor& x,
                    const Tensor& number, std::string& name) {
  const int64_t kind = dice.below(9);
  if (kind < 3) return scanned(dice, spelling, body, x, name);
  if (kind < 5) return updated(dice, spelling, body, x, number, name);
  if (kind < 7) return repeated(dice, spelling, body, x, number, name);
  const auto first = [&](const Tensor& y) { return body(0, y, x); };
  const auto second = [&](const Tensor& y) { return body(1, x, y); };
  name = kind == 7 ? "cond" : "checkpoint";
  if (kind == 8) return spelling == Spelling::staged ? checkpoint(first)(x) : first(x);
  return spelling == Spelling::staged ? cond(number % 2, first, second, x)
                                      : where(number % 2, first(x), second(x));
}

}  // namespace bk::test::random
