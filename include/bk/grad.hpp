#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/detail/tree.hpp"

/// Reverse-mode differentiation. docs/differentiation.md has the conventions.
namespace bk {
namespace detail {

using FlatFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// The record of one call of a function. `transform` is named in errors.
class BK_API Tape {
 public:
  Tape(const char* transform, const std::vector<Tensor>& arguments, const FlatFunction& function);
  /// One whose backward pass serves only to be differentiated in turn: see Linearization.
  struct ForTangents {};
  Tape(const char* transform, const std::vector<Tensor>& arguments, const FlatFunction& function,
       ForTangents);

  const std::vector<Tensor>& results() const;
  /// The arguments' gradients, given one for each result.
  std::vector<Tensor> pull(const std::vector<Tensor>& gradients) const;
  /// The same, added to any `totals`, and absent where there is nothing to add.
  std::vector<Tensor> pull_onto(const std::vector<Tensor>& gradients,
                                const std::vector<Tensor>& totals) const;
  /// Those of the first result, a real scalar. The record is freed as it is used.
  std::vector<Tensor> pull_loss() &&;
  /// For each result, its derivatives by each argument.
  std::vector<std::vector<Tensor>> jacobians() const;

 private:
  struct Record;
  std::shared_ptr<Record> record_;
};

/// Calls `function` on a tuple of arguments by way of `through`, which takes their tensors and a
/// FlatFunction, and gives the tensors of the result.
template <class Function, class Arguments, class Through>
auto call_flat(const Function& function, const Arguments& arguments, const Through& through) {
  const auto call = [&](const std::vector<Tensor>& tensors) {
    return std::apply(function, with_tensors<Side::argument>(arguments, tensors));
  };
  std::optional<decltype(call({}))> result;
  const std::vector<Tensor> results =
      through(tensors_of<Side::argument>(arguments), [&](const std::vector<Tensor>& tensors) {
        return tensors_of<Side::result>(result.emplace(call(tensors)));
      });
  return with_tensors<Side::result>(*result, results);
}

/// Where `position` is in the list, or else the list's length.
template <std::size_t... list>
constexpr std::size_t place_in(std::size_t position) {
  std::size_t place = 0;
  static_cast<void>(((list != position && ++place != 0) && ...));
  return place;
}

/// A call of a function, recorded for the arguments at the `chosen` positions.
template <class Result, class Chosen, class Record>
struct Recording {
  /// Gradients in the form of the one chosen argument, or of a tuple of them.
  auto arrange(const std::vector<Tensor>& gradients) const {
    auto all = with_tensors<Side::argument>(chosen, gradients);
    if constexpr (std::tuple_size_v<Chosen> == 1) {
      return std::get<0>(std::move(all));
    } else {
      return all;
    }
  }

  Result result;
  Chosen chosen;
  Record tape;
};

/// `Record` is a Tape, or has the same constructor.
template <class Record, std::size_t... positions, class Function, class... Args>
auto record_with(const char* transform, const Function& function, const Args&... args) {
  if constexpr (sizeof...(positions) == 0) {
    return record_with<Record, 0>(transform, function, args...);
  } else {
    static_assert(((positions < sizeof...(Args)) && ...), "There is no argument at that position.");
    const std::tuple<const Args&...> given(args...);
    std::tuple<std::tuple_element_t<positions, std::tuple<Args...>>...> chosen(
        std::get<positions>(given)...);
    const auto call = [&]<std::size_t... all>(const auto& stand_ins, std::index_sequence<all...>) {
      const auto argument = [&]<std::size_t at>() -> const auto& {
        if constexpr (((at == positions) || ...)) {
          return std::get<place_in<positions...>(at)>(stand_ins);
        } else {
          return std::get<at>(given);
        }
      };
      return function(argument.template operator()<all>()...);
    };
    using Result = decltype(call(with_tensors<Side::argument>(chosen, {}),
                                 std::index_sequence_for<Args...>()));
    std::optional<Result> result;
    Record tape(transform, tensors_of<Side::argument>(chosen),
                [&](const std::vector<Tensor>& stand_ins) {
                  return tensors_of<Side::result>(
                      result.emplace(call(with_tensors<Side::argument>(chosen, stand_ins),
                                          std::index_sequence_for<Args...>())));
                });
    return Recording<Result, decltype(chosen), Record>{
        with_tensors<Side::result>(*result, tape.results()), std::move(chosen), std::move(tape)};
  }
}

}  // namespace detail

/// A function that gives the pair of `function`'s result and its gradient. That is by the first
/// argument, or by those at `positions`, as a tuple if there are several. The result is a real
/// scalar, or a tuple or the like whose first tensor is one.
template <std::size_t... positions, class Function>
auto value_and_grad(Function function) {
  return [function = std::move(function)](const auto&... args) {
    auto recording = detail::record_with<detail::Tape, positions...>("grad", function, args...);
    auto gradient = recording.arrange(std::move(recording.tape).pull_loss());
    return std::pair(std::move(recording.result), std::move(gradient));
  };
}

/// The same, with the gradient alone.
template <std::size_t... positions, class Function>
auto grad(Function function) {
  return [both = value_and_grad<positions...>(std::move(function))](const auto&... args) {
    return both(args...).second;
  };
}

/// Calls `function`, and gives the pair of its result and a function that turns a gradient of that
/// result into the gradient of the chosen arguments. It may be called many times.
template <std::size_t... positions, class Function, class... Args>
auto vjp(const Function& function, const Args&... args) {
  auto recording = detail::record_with<detail::Tape, positions...>("vjp", function, args...);
  using Result = decltype(recording.result);
  return std::pair(recording.result, [recording](const Result& gradient) {
    return recording.arrange(
        recording.tape.pull(detail::tensors_of<detail::Side::result>(gradient)));
  });
}

}  // namespace bk
