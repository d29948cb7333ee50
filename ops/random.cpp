// Each draw takes the stream's next key. Element i of the draw is Philox of that key and i.

#include "bk/ops/random.hpp"

#include <atomic>
#include <numbers>

#include "bk/plugin/scalar.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"
#include "src/core/transform_levels.hpp"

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
    "uniform", [](Numbers x) -> Number { return fraction(x[0].re, x[1].re, type); }};

// Box and Muller's transform.
template <DType type>
constexpr Formula normal_formula{
    "normal", [](Numbers x) -> Number {
      const Expr radius =
          apply(Op::sqrt, -2 * apply(Op::log1p, -fraction(x[0].re, 2 * x[1].re, type)));
      return radius *
             apply(Op::cos, 2 * std::numbers::pi * fraction(x[0].re, 2 * x[1].re + 1, type));
    }};

void check_draw(std::string_view op, const Shape& shape, DType dtype) {
  if (dtype != float32 && dtype != float64)
    fail<TypeError>("{}: the dtype must be float32 or float64, not {}", op, name(dtype));
  element_count(shape);
}

/// Each member of a `vmap` at `level` or outside it gets numbers of its own.
Tensor draw(const Formula& formula, const Tensor& key, Shape shape, DType dtype, Device& device,
            const Level* level = Level::innermost()) {
  while (level != nullptr && !level->batch_size) level = level->outer;
  if (level != nullptr) {
    shape.insert(0, *level->batch_size);
    return wrap_batched(level->id, draw(formula, key, shape, dtype, device, level->outer));
  }
  Step step(formula, shape, dtype);
  step.device = &device;
  step.read(key, uint64);
  step.read_position(step.target);
  return submit(step);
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
  if (active_graph() != nullptr)
    fail<TraceError>(
        "seed: a compiled function cannot seed the random stream. Seed it before the call");
  state_->seed = seed;
  state_->draws = 0;
}

Tensor RandomStream::next_key() const {
  const auto next = [state = state_] {
    return Tensor(static_cast<std::int64_t>(plugin::philox(state->seed, state->draws++)));
  };
  Graph* graph = active_graph();
  return graph != nullptr ? graph->add_hidden_argument(int64, next) : next();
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
