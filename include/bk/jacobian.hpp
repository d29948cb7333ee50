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

  template <HasFields T>
  T operator()(T value) const {
    const auto replace = [this]<class Field>(Field& field) {
      if constexpr (!std::is_arithmetic_v<Field> && !std::is_enum_v<Field>) field = (*this)(field);
    };
    std::apply([&](auto&... field) { (replace(field), ...); }, value.bk_fields());
    return value;
  }

  const Next& next;
};

template <class Recorded>
auto jacobian_of(const Recorded& recording) {
  const std::vector<std::vector<Tensor>> blocks = recording.tape.jacobians();
  auto block = blocks.begin();
  const auto next = [&] { return recording.arrange(*block++); };
  return Substitution<decltype(next)>{next}(recording.result);
}

}  // namespace detail

/// A function that gives the derivative of each element of a real result by each element of the
/// arguments, chosen as for `grad`. Its axes are the result's and then the argument's. Several
/// results keep their form, with the derivatives of each in its place.
template <std::size_t... positions, class Function>
auto jacobian(Function function) {
  return [function = std::move(function)](const auto&... args) {
    return detail::jacobian_of(
        detail::record_with<detail::Tape, positions...>("jacobian", function, args...));
  };
}

/// The `jacobian` of the `grad`.
template <std::size_t... positions, class Function>
auto hessian(Function function) {
  return jacobian<positions...>(grad<positions...>(std::move(function)));
}

}  // namespace bk
