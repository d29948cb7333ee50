#pragma once

#include <array>
#include <type_traits>

#include "bk/tensor.hpp"

namespace bk::detail {

/// The derivative of an elementwise op by one operand, as a function of the result's gradient and
/// of any of First, Second and Result. The tape keeps only those that the function names.
class Partial {
 public:
  template <int number>
  struct Value : Tensor {
    explicit Value(const Tensor& x) : Tensor(x) {}
    static constexpr int at = number;
  };
  using Values = std::array<Tensor, 3>;

  /// A derivative of zero.
  constexpr Partial() = default;
  template <class Lambda>
  requires std::is_empty_v<Lambda>
  constexpr Partial(Lambda /*lambda*/) : Partial(&Lambda::operator(), Lambda()) {}

  unsigned needs = 0;  ///< A bit for each of the Values.
  Tensor (*apply)(const Tensor& gradient, const Values& values) = nullptr;

 private:
  template <class Lambda, class... Named>
  constexpr Partial(Tensor (Lambda::* /*call*/)(const Tensor&, const Named&...) const,
                    Lambda /*lambda*/)
      : needs((0U | ... | (1U << Named::at))),
        apply([](const Tensor& gradient, [[maybe_unused]] const Values& values) {
          return Lambda()(gradient, Named(values[Named::at])...);
        }) {}
};

using Gradient = const Tensor&;
using First = const Partial::Value<0>&;
using Second = const Partial::Value<1>&;
using Result = const Partial::Value<2>&;

}  // namespace bk::detail
