#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/jacobian.hpp"

/// Forward-mode differentiation. docs/differentiation.md has the conventions.
namespace bk {
namespace detail {

/// One call of a function, and the linear map from its arguments' tangents to its results'.
class BK_API Linearization {
 public:
  Linearization(const char* transform, const std::vector<Tensor>& arguments,
                const FlatFunction& function);

  const std::vector<Tensor>& results() const { return tape_.results(); }
  std::vector<Tensor> push(const std::vector<Tensor>& tangents) const;
  /// The same, with an absent tensor for a tangent that is zero.
  std::vector<Tensor> push_sparse(const std::vector<Tensor>& tangents) const;
  /// As `Tape::jacobians`.
  std::vector<std::vector<Tensor>> jacobians() const;

 private:
  std::string transform_;
  std::vector<Tensor> arguments_;
  Tape tape_;
  std::optional<Tape> of_backward_;  ///< Absent if no result has a derivative.
};

/// `Type` is a tuple.
template <class Type>
inline constexpr bool is_tuple = false;
template <class... Parts>
inline constexpr bool is_tuple<std::tuple<Parts...>> = true;

/// A tuple stands for the arguments, and anything else for the only one.
template <class Type>
auto as_arguments(const Type& value) {
  if constexpr (is_tuple<Type>) {
    return value;
  } else {
    return std::tuple<Type>(value);
  }
}

}  // namespace detail

namespace qualified {

/// The pair of `function`'s result at `primals`, and its derivative in the direction `tangents`.
/// Each is a std::tuple with an entry for each argument, or else the only argument.
template <class Function, class Primals, class Tangents>
auto jvp(const Function& function, const Primals& primals, const Tangents& tangents) {
  using detail::Side;
  const auto call = [&](const auto&... args) {
    return [&]<std::size_t... all>(std::index_sequence<all...>) {
      return detail::record_with<detail::Linearization, all...>("jvp", function, args...);
    }
    (std::index_sequence_for<decltype(args)...>());
  };
  const auto recording = std::apply(call, detail::as_arguments(primals));
  return std::pair(
      recording.result,
      detail::with_tensors<Side::result>(
          recording.result, recording.tape.push(detail::tensors_of<Side::argument>(tangents))));
}

/// The Hessian of a scalar `function` at `primals`, times `tangents`, which are given as for `jvp`.
/// It has the form of the gradient by all the arguments, and takes a few times as long.
template <class Function, class Primals, class Tangents>
auto hvp(const Function& function, const Primals& primals, const Tangents& tangents) {
  const auto gradient = [&](const auto&... args) {
    return [&]<std::size_t... all>(std::index_sequence<all...>) {
      return grad<all...>(std::cref(function))(args...);
    }
    (std::index_sequence_for<decltype(args)...>());
  };
  return qualified::jvp(gradient, primals, tangents).second;
}

/// As `jacobian`, column by column. It is the quicker if there are fewer elements in the arguments
/// than in the results. The arguments must be real, and the results may be complex.
template <std::size_t... positions, class Function>
auto jacfwd(Function function) {
  return [function = std::move(function)](const auto&... args) {
    return detail::jacobian_of(
        detail::record_with<detail::Linearization, positions...>("jacfwd", function, args...));
  };
}

}  // namespace qualified
}  // namespace bk
