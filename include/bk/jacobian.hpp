#pragma once

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "bk/grad.hpp"

namespace bk {
namespace detail {

/// A value's form, with what `next` gives in place of each tensor, in order.
template <class Next>
struct Substitution {
  auto operator()(const Tensor& /*x*/) const { return next(); }
  template <class T>
  auto operator()(const std::vector<T>& values) const {
    std::vector<decltype((*this)(values[0]))> list;
    for (const T& value : values) list.push_back((*this)(value));
    return list;
  }
  // Braces fix the order of the calls.
  template <class A, class B>
  auto operator()(const std::pair<A, B>& pair) const {
    return std::pair{(*this)(pair.first), (*this)(pair.second)};
  }
  template <class... T>
  auto operator()(const std::tuple<T...>& tuple) const {
    return std::apply(
        [this](const T&... part) {
          return std::tuple<decltype((*this)(part))...>{(*this)(part)...};
        },
        tuple);
  }
  template <class T, std::size_t count>
  auto operator()(const std::array<T, count>& array) const {
    return std::apply(
        [this](const auto&... part) {
          return std::array<decltype((*this)(std::declval<T>())), count>{(*this)(part)...};
        },
        array);
  }

  const Next& next;
};

}  // namespace detail

/// A function that gives the derivative of each element of a real result by each element of the
/// arguments, chosen as for `grad`. Its axes are the result's and then the argument's. Several
/// results keep their form, with the derivatives of each in its place.
template <std::size_t... positions, class Function>
auto jacobian(Function function) {
  return [function = std::move(function)](const auto&... args) {
    const auto recording = detail::record<positions...>("jacobian", function, args...);
    const std::vector<std::vector<Tensor>> blocks = recording.tape.jacobians();
    auto block = blocks.begin();
    const auto next = [&] { return recording.arrange(*block++); };
    return detail::Substitution<decltype(next)>{next}(recording.result);
  };
}

/// The `jacobian` of the `grad`.
template <std::size_t... positions, class Function>
auto hessian(Function function) {
  return jacobian<positions...>(grad<positions...>(std::move(function)));
}

}  // namespace bk
