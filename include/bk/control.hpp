#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/error.hpp"
#include "bk/grad.hpp"

/// Loops and branches that compile once, however many steps they take. They have JAX's names and
/// order of arguments. docs/control-flow.md has the rules.
namespace bk {

/// For `scan`.
struct ScanOptions {
  /// The number of steps. It is needed only if there are no inputs.
  std::optional<std::int64_t> length = {};
  /// Whether to go from the last row to the first. Each output stays in the row of its input.
  bool reverse = false;
  /// Whether a gradient keeps the values of only about the square root of the steps at a time. It
  /// then takes each step twice.
  bool checkpoint = false;
};

/// For `fori_loop` and `while_loop`.
struct LoopOptions {
  /// The loop ends after this many steps, if not before. A loop whose length is not known when it
  /// is traced needs this for a gradient, which keeps room for that many.
  std::optional<std::int64_t> max_steps = {};
  bool checkpoint = false;  ///< As for `scan`.
};

namespace detail {

/// What errors call the tensor with this number.
using PartName = std::function<std::string(std::size_t)>;

/// `body` takes the state and a row of each input, and gives the state and a row of each output.
BK_API std::vector<Tensor> call_scan(const std::vector<Tensor>& state,
                                     const std::vector<Tensor>& inputs, const FlatFunction& body,
                                     const ScanOptions& options, const PartName& name);
/// `body` takes the index before the state.
BK_API std::vector<Tensor> call_fori_loop(const Tensor& lower, const Tensor& upper,
                                          const std::vector<Tensor>& state,
                                          const FlatFunction& body, const LoopOptions& options,
                                          const PartName& name);
BK_API std::vector<Tensor> call_while_loop(const std::vector<Tensor>& state,
                                           const FlatFunction& test, const FlatFunction& body,
                                           const LoopOptions& options, const PartName& name);
BK_API std::vector<Tensor> call_cond(const Tensor& predicate, const std::vector<Tensor>& operands,
                                     const FlatFunction& if_true, const FlatFunction& if_false,
                                     const PartName& name);
BK_API std::vector<Tensor> call_checkpoint(const std::vector<Tensor>& arguments,
                                           const FlatFunction& function);

/// A value that a loop or a branch passes on, taken apart. Each number in it becomes a Tensor.
template <class T>
struct Carried {
  using Parts = Tree<T, Side::state>;
  using Rebuilt = typename Parts::Rebuilt;

  Carried(T given, const char* called) : value(std::move(given)), name(called) {
    Parts::flatten(value, leaves);
  }

  /// The value with the tensors from `first` on in place of its own.
  Rebuilt with(const std::vector<Tensor>& tensors, std::size_t first = 0) const {
    const Tensor* next = tensors.data() + first;
    return Parts::rebuild(value, next);
  }

  /// The tensors of `other`, which must have the same form.
  template <class Other>
  std::vector<Tensor> tensors_like(const char* op, const Other& other) const {
    static_assert(std::is_same_v<typename Tree<Other, Side::state>::Rebuilt, Rebuilt>,
                  "A loop's state, and the results of both branches, must keep one type.");
    Leaves parts;
    Tree<Other, Side::state>::flatten(other, parts);
    if (parts.structure != leaves.structure)
      throw ValueError(std::string(op) + ": the form of the " + name +
                       " differs: the length of a vector, which tensors are absent, a sparse "
                       "pattern or a struct's field that is no tensor");
    return std::move(parts.tensors);
  }

  PartName part_names() const {
    return [this](std::size_t part) {
      std::vector<std::string> names;
      Parts::name_parts(value, name, names);
      return names[part];
    };
  }

  T value;
  const char* name;
  Leaves leaves;
};

}  // namespace detail

namespace qualified {

/// Calls `function(state, x)` for each row `x` of `xs`, along the first axis. It gives the pair of
/// the next state and a row `y`. The result is the pair of the last state and all the rows `y`,
/// stacked. Each of these may be a tensor, or a tuple, vector or struct of them.
template <class Function, class State, class Inputs>
auto scan(const Function& function, const State& init, const Inputs& xs,
          const ScanOptions& options = {}) {
  const detail::Carried state(init, "state");
  const detail::Carried inputs(xs, "input");
  const std::size_t count = state.leaves.tensors.size();
  const auto call = [&](const std::vector<Tensor>& given) {
    return function(state.with(given), inputs.with(given, count));
  };
  using Row = std::remove_cvref_t<std::tuple_element_t<1, decltype(call({}))>>;
  std::optional<detail::Carried<Row>> row;
  const auto body = [&](const std::vector<Tensor>& given) {
    const auto [next, y] = call(given);
    if (!row) row.emplace(y, "output");
    std::vector<Tensor> results = state.tensors_like("scan", next);
    for (Tensor& part : row->tensors_like("scan", y)) results.push_back(std::move(part));
    return results;
  };
  const std::vector<Tensor> results = detail::call_scan(state.leaves.tensors, inputs.leaves.tensors,
                                                        body, options, state.part_names());
  return std::pair(state.with(results), row->with(results, count));
}

/// The same with no inputs: it calls `function(state)` for `options.length` steps.
template <class Function, class State>
auto scan(const Function& function, const State& init, const ScanOptions& options) {
  return qualified::scan([&](const auto& state, std::tuple<>) { return function(state); }, init,
                         std::tuple(), options);
}

/// `state = body(i, state)` for each `i` from `lower` up to, but without, `upper`. The bounds are
/// integers, or integer tensors. `i` is a Tensor: index with `take` or `dynamic_slice`.
template <class Body, class State>
auto fori_loop(const Tensor& lower, const Tensor& upper, const Body& body, const State& init,
               const LoopOptions& options = {}) {
  const detail::Carried state(init, "state");
  const auto step = [&](const std::vector<Tensor>& given) {
    return state.tensors_like("fori_loop", body(given[0], state.with(given, 1)));
  };
  return state.with(detail::call_fori_loop(lower, upper, state.leaves.tensors, step, options,
                                           state.part_names()));
}

/// `state = body(state)` while `condition(state)`, a scalar, is true.
template <class Condition, class Body, class State>
auto while_loop(const Condition& condition, const Body& body, const State& init,
                const LoopOptions& options = {}) {
  const detail::Carried state(init, "state");
  const auto test = [&](const std::vector<Tensor>& given) {
    return std::vector<Tensor>(1, condition(state.with(given)));
  };
  const auto step = [&](const std::vector<Tensor>& given) {
    return state.tensors_like("while_loop", body(state.with(given)));
  };
  return state.with(
      detail::call_while_loop(state.leaves.tensors, test, step, options, state.part_names()));
}

/// `if_true(operands...)` or `if_false(operands...)`, by a scalar. The other does not run, and has
/// no part in a gradient. Both must give the same shapes and dtypes.
template <class IfTrue, class IfFalse, class... Operands>
auto cond(const Tensor& predicate, const IfTrue& if_true, const IfFalse& if_false,
          const Operands&... operands) {
  const detail::Carried given(std::tuple<Operands...>(operands...), "operand");
  using Result = std::remove_cvref_t<decltype(std::apply(if_true, given.with({})))>;
  std::optional<detail::Carried<typename detail::Carried<Result>::Rebuilt>> result;
  const auto flat = [&](const auto& function) {
    return [&](const std::vector<Tensor>& x) {
      const detail::Carried own(std::apply(function, given.with(x)), "result");
      if (!result) result.emplace(own.with(own.leaves.tensors), "result");
      return result->tensors_like("cond", own.value);
    };
  };
  const std::vector<Tensor> results =
      detail::call_cond(predicate, given.leaves.tensors, flat(if_true), flat(if_false),
                        [&](std::size_t part) { return result->part_names()(part); });
  return result->with(results);
}

/// A function with the same results, whose gradient keeps only the arguments, and computes the
/// values between them and the results again. That trades time for memory.
template <class Function>
auto checkpoint(Function function) {
  return [function = std::move(function)](const auto&... args) {
    return detail::call_flat(function, std::tie(args...), detail::call_checkpoint);
  };
}

}  // namespace qualified
}  // namespace bk
