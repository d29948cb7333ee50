// scan, fori_loop, while_loop and cond over flat lists of tensors: their checks, and the choice
// between calling the user's function for each step and staging it once.

#include "bk/control.hpp"

#include <algorithm>

#include "bk/detail/inspect.hpp"
#include "bk/ops/elementwise.hpp"
#include "ops/draw_scope.hpp"
#include "src/control/branch.hpp"
#include "src/control/host_loop.hpp"
#include "src/control/loop.hpp"
#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

Tensor truth_of(std::string_view op, const Tensor& condition) {
  if (condition.ndim() != 0)
    fail<ValueError>("{}: the condition must be a scalar, not {}. Use any, all or where", op,
                     describe(condition));
  return astype(condition, bool_);
}

/// The names of a state that has `hidden` parts of the library's own before the user's.
Mismatch after_hidden(std::string_view op, const PartName& name, std::size_t hidden) {
  return {op, [name, hidden](std::size_t part) {
            return part < hidden ? std::string("the loop's index") : name(part - hidden);
          }};
}

/// Runs a user's loop. Its state gains the number of the step as a last part, for random draws.
Tensors run_request(LoopRequest request, DrawScope& draws, const FlatFunction& body) {
  const auto counter = std::ssize(request.state);
  request.state.emplace_back(0);
  const auto counted = [&](Tensors given) {
    const Tensor step = given[counter];
    given.erase(given.begin() + counter);
    draws.start(step);
    Tensors next = body(given);
    next.insert(next.begin() + counter,
                data_of(step).is_symbolic() ? step + 1 : Tensor(step.item<std::int64_t>() + 1));
    return next;
  };
  const auto checked = [&](const Tensors& given) {
    Tensors next = counted(given);
    for (std::ptrdiff_t i = 0; i < counter; ++i)
      next[i] = converted_like(next[i], common_type(given[i], next[i], request.mismatch, i));
    return next;
  };
  // With no steps, only staging can tell the types of the outputs.
  Tensors results = is_within_transform() || request.steps.length == 0
                        ? stage_loop(request, counted)
                        : run_steps(request.steps, request.state, request.inputs, checked);
  results.erase(results.begin() + counter);
  return results;
}

/// `lower`, in a dtype that can count up to `upper`.
Tensor first_index(const Tensor& lower, const Tensor& upper) {
  const bool fits = data_of(lower).weak || (lower.dtype() == upper.dtype());
  return fits ? lower : astype(lower, int64);
}

std::int64_t max_steps_of(std::string_view op, const LoopOptions& options) {
  if (options.max_steps < 0 && options.max_steps.has_value())
    fail<ValueError>("{}: max_steps, {}, is negative", op, *options.max_steps);
  return options.max_steps.value_or(Steps::unbounded);
}

/// `mismatch` counts the parts of the state after a first, which says whether to go on.
Tensors run_while(const Mismatch& mismatch, const LoopOptions& options, const Tensors& state,
                  const FlatFunction& test, const FlatFunction& body) {
  const auto tested = [&](const Tensors& x) {
    return joined(Tensors{truth_of(mismatch.op, test(x)[0])}, x);
  };
  DrawScope draws;
  draws.start(-1);
  LoopRequest request{{max_steps_of(mismatch.op, options), false, Steps::Ending::test},
                      tested(state)};
  request.checkpoint = options.checkpoint;
  request.mismatch = mismatch;
  const auto step = [&](const Tensors& given) {
    // A state that has changed is reported as such, before the test stumbles over it.
    Tensors next = body(sublist(given, 1));
    for (std::size_t i = 0; i < next.size(); ++i)
      next[i] = converted_like(next[i], common_type(given[i + 1], next[i], mismatch, i + 1));
    return tested(next);
  };
  return sublist(run_request(request, draws, step), 1);
}

}  // namespace

Tensors call_scan(const Tensors& state, const Tensors& inputs, const FlatFunction& body,
                  const ScanOptions& options, const PartName& name) {
  std::optional<std::int64_t> length = options.length;
  for (const Tensor& x : inputs) {
    if (x.ndim() == 0) fail<ValueError>("scan: the input {} has no axis to scan over", describe(x));
    if (x.shape(0) != length.value_or(x.shape(0)))
      fail<ValueError>("scan: the input {} has not the length {} of {}", describe(x), *length,
                       options.length ? "the option" : "the inputs before it");
    length = x.shape(0);
  }
  if (!length) fail<ValueError>("scan: with no inputs, it must be given a length");
  if (*length < 0) fail<ValueError>("scan: the length {} is negative", *length);
  DrawScope draws;
  return run_request(
      {{*length, options.reverse}, state, inputs, {}, options.checkpoint, {"scan", name}}, draws,
      body);
}

Tensors call_fori_loop(const Tensor& lower, const Tensor& upper, const Tensors& state,
                       const FlatFunction& body, const LoopOptions& options, const PartName& name) {
  constexpr std::string_view op = "fori_loop";
  for (const Tensor& bound : {lower, upper}) {
    if (!is_integer(bound.dtype()) || bound.ndim() != 0)
      fail<TypeError>("{}: the bounds must be integer scalars, not {}", op, describe(bound));
  }
  const Tensors indexed = joined(Tensors{first_index(lower, upper)}, state);
  const auto step = [&](const Tensors& x) { return joined(Tensors{x[0] + 1}, body(x)); };
  if (data_of(lower).is_symbolic() || data_of(upper).is_symbolic()) {
    const auto test = [&](const Tensors& x) { return Tensors{x[0] < upper}; };
    return sublist(run_while(after_hidden(op, name, 2), options, indexed, test, step), 1);
  }
  std::int64_t length = 0;
  if (__builtin_sub_overflow(upper.item<std::int64_t>(), lower.item<std::int64_t>(), &length))
    fail<ValueError>("{}: the number of steps overflows", op);
  length = std::clamp<std::int64_t>(length, 0, max_steps_of(op, options));
  DrawScope draws;
  return sublist(
      run_request({{length}, indexed, {}, {}, options.checkpoint, after_hidden(op, name, 1)}, draws,
                  step),
      1);
}

Tensors call_while_loop(const Tensors& state, const FlatFunction& test, const FlatFunction& body,
                        const LoopOptions& options, const PartName& name) {
  return run_while(after_hidden("while_loop", name, 1), options, state, test, body);
}

Tensors call_cond(const Tensor& predicate, const Tensors& operands, const FlatFunction& if_true,
                  const FlatFunction& if_false, const PartName& name) {
  DrawScope draws;
  const auto drawing = [&draws](const FlatFunction& function) {
    return [&draws, &function](const Tensors& x) {
      draws.start(0);
      return function(x);
    };
  };
  return stage_branch(truth_of("cond", predicate), operands, drawing(if_true), drawing(if_false),
                      {"cond", name, "in the true branch", "in the false one"});
}

}  // namespace bk::detail
