#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/grad.hpp"

namespace bk {
namespace detail {

/// From the arguments, the results and the results' gradients, the arguments' gradients.
using FlatBackward = std::function<std::vector<Tensor>(
    const std::vector<Tensor>&, const std::vector<Tensor>&, const std::vector<Tensor>&)>;

BK_API std::vector<Tensor> call_custom(const std::vector<Tensor>& arguments,
                                       const FlatFunction& function, const FlatBackward& backward);

/// The results and the residuals, from the arguments.
using FlatForward =
    std::function<std::pair<std::vector<Tensor>, std::vector<Tensor>>(const std::vector<Tensor>&)>;

/// As JAX has it: a call that is differentiated runs `forward` in place of `function`, and
/// `backward` gets its residuals in place of the results.
BK_API std::vector<Tensor> call_custom_with_residuals(const std::vector<Tensor>& arguments,
                                                      const FlatFunction& function,
                                                      const FlatForward& forward,
                                                      const FlatBackward& backward);

}  // namespace detail

/// `function` with a derivative of your own. `backward(arguments..., result, gradient)` gives the
/// gradient of the one argument, or a tuple with that of each. An absent tensor stands for zero.
template <class Function, class Backward>
auto custom_vjp(Function function, Backward backward) {
  return [function = std::move(function), backward = std::make_shared<const Backward>(std::move(
                                              backward))]<class... Args>(const Args&... args) {
    using detail::Side, detail::tensors_of, detail::with_tensors;
    using Tensors = std::vector<Tensor>;
    const std::tuple<Args...> given(args...);
    const auto call = [&](const Tensors& arguments) {
      return std::apply(function, with_tensors<Side::argument>(given, arguments));
    };
    const auto form = std::make_shared<std::optional<decltype(call({}))>>();
    const Tensors results = detail::call_custom(
        tensors_of<Side::argument>(given),
        [&](const Tensors& arguments) {
          return tensors_of<Side::result>(form->emplace(call(arguments)));
        },
        [given, form, backward](const Tensors& arguments, const Tensors& values,
                                const Tensors& gradients) {
          const auto apply = [&](const auto&... argument) {
            return (*backward)(argument..., with_tensors<Side::result>(**form, values),
                               with_tensors<Side::result>(**form, gradients));
          };
          return tensors_of<Side::result>(
              std::apply(apply, with_tensors<Side::argument>(given, arguments)));
        });
    return with_tensors<Side::result>(**form, results);
  };
}

}  // namespace bk
