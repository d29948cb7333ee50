#include "ops/draw_scope.hpp"

#include <utility>

#include "ops/elementwise.hpp"
#include "src/core/fail.hpp"
#include "src/core/stager.hpp"

namespace bk::detail {
namespace {

thread_local DrawScope* innermost_scope = nullptr;

/// A new key from a key and a number, like JAX's `fold_in`.
Tensor fold_in(const Tensor& key, const Tensor& number) {
  static constexpr Elementwise op{
      {"fold_in",
       [](Numbers x) -> Number {
         return apply(Op::random_bits, x[0].re.to(uint64), x[1].re.to(uint64)).to(int64);
       }},
      Accepts::integers};
  return map(op, key, number);
}

}  // namespace

DrawScope::DrawScope() : outer_(std::exchange(innermost_scope, this)), graph_(enclosing_graph()) {}
DrawScope::~DrawScope() { innermost_scope = outer_; }

void DrawScope::start(const Tensor& step) {
  step_ = step;
  for (auto& [stream, state] : streams_) state.draws = 0;
}

DrawScope::KeyRecipe DrawScope::reserve(DrawScope* scope, const std::shared_ptr<const void>& stream,
                                        const std::function<Tensor()>& from_stream) {
  // A function that is compiled within an eager loop outlives it, and so gets its keys as
  // arguments.
  if (scope == nullptr || scope->graph_ != enclosing_graph())
    return [key = from_stream()] { return key; };
  if (level_of(scope->step_) != 0 && find_level(level_of(scope->step_)) == nullptr)
    fail<TraceError>(
        "custom_vjp: within a loop, its rule cannot draw random numbers. Draw them in the loop's "
        "body, and pass them as an argument");
  Stream& state = scope->streams_[stream];
  if (!state.key) state.key = reserve(scope->outer_, stream, from_stream);
  return [scope, &state, place = state.draws++] {
    return fold_in(fold_in(state.key(), place), scope->step_);
  };
}

Tensor DrawScope::next_key(const std::shared_ptr<const void>& stream,
                           const std::function<Tensor()>& from_stream) {
  return reserve(innermost_scope, stream, from_stream)();
}

}  // namespace bk::detail
