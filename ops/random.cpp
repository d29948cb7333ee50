// Each draw takes the stream's next key. Element i of the draw is Philox of that key and i.

#include "bk/ops/random.hpp"

#include <atomic>
#include <numbers>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/plugin/scalar.hpp"
#include "ops/draw_scope.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

namespace {

/// The top bits of a word, as many as `type` holds exactly, as a fraction in [0, 1).
Expr fraction(Expr key, Expr counter, DType type) {
  const int bits = type == float32 ? 24 : 53;
  const Expr word = apply(Op::random_bits, key, counter.to(uint64));
  return apply(Op::shift_right, word, 64 - bits).to(int64).to(type) * std::ldexp(1.0, -bits);
}

template <DType type>
constexpr Formula uniform_formula{
    "uniform", [](Numbers x) -> Number { return fraction(x[0].re, x[1].re + x[2].re, type); }};

// Box and Muller's transform.
template <DType type>
constexpr Formula normal_formula{
    "normal", [](Numbers x) -> Number {
      const Expr counter = 2 * (x[1].re + x[2].re);
      const Expr radius = apply(Op::sqrt, -2 * apply(Op::log1p, -fraction(x[0].re, counter, type)));
      return radius * apply(Op::cos, 2 * std::numbers::pi * fraction(x[0].re, counter + 1, type));
    }};

void check_draw(std::string_view op, const Shape& shape, DType dtype) {
  if (dtype != float32 && dtype != float64)
    fail<TypeError>("{}: the dtype must be float32 or float64, not {}", op, name(dtype));
  element_count(shape);
}

/// Fills `shape` with draws that are numbered from `first`, over its last `own_rank` axes. The axes
/// before those are batches, along which `key` and `first` may vary.
Tensor draw_from(const Formula& formula, const Tensor& key, const Tensor& first, const Shape& shape,
                 int own_rank, DType dtype, Device& device) {
  if (is_transformed(key, first)) {
    const auto again = [=, &formula, &device](const Tensor& keys, const Tensor& firsts,
                                              const Shape& whole) {
      return draw_from(formula, keys, firsts, whole, own_rank, dtype, device);
    };
    return transform(formula.name, {key, first},
                     {.run = [=](Inputs x) { return again(x[0], x[1], shape); },
                      .batched =
                          [&](const Batch& x) {
                            return again(x.aligned(0, shape.size()), x.aligned(1, shape.size()),
                                         x.of(shape));
                          }});
  }
  Step step(formula, shape, dtype);
  step.device = &device;
  Layout positions = step.target;
  std::fill_n(positions.strides.begin(), shape.size() - own_rank, 0);
  step.read(key, uint64);
  step.read_position(positions);
  step.read(first);
  return submit(step);
}

/// How many numbers the earlier members of each running `vmap` draw, if each draws `count`.
Tensor drawn_before(std::int64_t count, Device& device) {
  Tensor total = 0;
  for (const Level* level = Level::innermost(); level != nullptr; level = level->outer) {
    if (!level->batch_size) continue;
    total = total + wrap_batched(level->id, arange(*level->batch_size, int64, device) * count);
    count = element_count({count, *level->batch_size});
  }
  return total;
}

Tensor draw(const Formula& formula, const Tensor& key, const Shape& shape, DType dtype,
            Device& device) {
  return draw_from(formula, key, drawn_before(element_count(shape), device), shape, shape.size(),
                   dtype, device);
}

}  // namespace

struct RandomStream::State {
  std::atomic<std::uint64_t> seed;
  std::atomic<std::uint64_t> draws;
};

RandomStream::RandomStream(std::uint64_t seed) : state_(std::make_shared<State>()) {
  state_->seed = seed;
}

void RandomStream::seed(std::uint64_t seed) const {
  if (active_graph() != nullptr || Stager::active() != nullptr)
    fail<TraceError>(
        "seed: a compiled function cannot seed the random stream. Seed it before the call");
  state_->seed = seed;
  state_->draws = 0;
}

Tensor RandomStream::next_key() const {
  const auto next = [state = state_] {
    return Tensor(static_cast<std::int64_t>(plugin::philox(state->seed, state->draws++)));
  };
  return DrawScope::next_key(state_, [&] {
    // A compiled function may be called from within an eager loop, and then draws as that does.
    const auto on_each_call = [state = state_, next] { return DrawScope::next_key(state, next); };
    Graph* graph = enclosing_graph();
    return graph != nullptr ? graph->add_hidden_argument(int64, on_each_call) : next();
  });
}

Tensor RandomStream::uniform(const Shape& shape, DType dtype, Device& device) const {
  check_draw("uniform", shape, dtype);
  return draw(dtype == float32 ? uniform_formula<float32> : uniform_formula<float64>, next_key(),
              shape, dtype, device);
}

Tensor RandomStream::normal(const Shape& shape, DType dtype, Device& device) const {
  check_draw("normal", shape, dtype);
  return draw(dtype == float32 ? normal_formula<float32> : normal_formula<float64>, next_key(),
              shape, dtype, device);
}

}  // namespace bk
