#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "bk/ops/sparse.hpp"
#include "bk/tensor.hpp"

/// Within a struct, lists all its fields, so that it can be an argument or result of a transform,
/// or the state of a loop: `struct State { Tensor u, v; BK_FIELDS(u, v) };`. A field that is a
/// number is fixed when a function is traced, like an integer argument.
#define BK_FIELDS(...)                                     \
  auto bk_fields() { return std::tie(__VA_ARGS__); }       \
  auto bk_fields() const { return std::tie(__VA_ARGS__); } \
  static constexpr std::string_view bk_field_names() { return #__VA_ARGS__; }

/// Takes the arguments and results of transformed functions apart, and puts them together again.
namespace bk::detail {

/// The tensors of a value in order, and numbers that stand for all the rest of it.
struct Leaves {
  std::vector<Tensor> tensors;
  std::vector<std::int64_t> structure;
};

/// Floating arguments are passed as tensors, so that a new value needs no new trace. A scalar
/// result is a constant of the trace. In the state of a loop every number is a tensor, and an
/// absent tensor is part of the form. In a struct's field a number must stay one.
enum class Side { argument, result, state, field, state_field };

constexpr bool is_state(Side side) { return side == Side::state || side == Side::state_field; }

/// The names of a value's tensors in order, such as "state[1].u", for errors.
using Names = std::vector<std::string>;

template <class T, Side side>
struct Tree {
  static_assert(Element<T> || std::is_enum_v<T>,
                "Arguments and results must be tensors, sparse matrices, scalars, enums, or "
                "tuples, pairs, arrays, vectors and structs of them. A struct needs BK_FIELDS.");
  static constexpr bool lifted =
      !std::is_enum_v<T> &&
      (side == Side::state || (side == Side::argument && !std::is_integral_v<T>));
  using Rebuilt = std::conditional_t<lifted, Tensor, T>;

  static void flatten(const T& value, Leaves& leaves) {
    if constexpr (lifted) {
      leaves.tensors.emplace_back(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      leaves.structure.push_back(static_cast<std::int64_t>(value));
    } else {
      const std::complex<double> number(value);
      for (const double part : {number.real(), number.imag()})
        leaves.structure.push_back(std::bit_cast<std::int64_t>(part));
    }
  }
  static void name_parts(const T& /*value*/, const std::string& name, Names& names) {
    if (lifted) names.push_back(name);
  }
  static Rebuilt rebuild([[maybe_unused]] const T& value, [[maybe_unused]] const Tensor*& next) {
    if constexpr (lifted) {
      return *next++;
    } else {
      return value;
    }
  }
};

template <Side side>
struct Tree<Tensor, side> {
  using Rebuilt = Tensor;

  static bool is_leaf(const Tensor& value) { return !is_state(side) || value.has_value(); }

  static void flatten(const Tensor& value, Leaves& leaves) {
    if (is_leaf(value)) {
      leaves.tensors.push_back(value);
    } else {
      leaves.structure.push_back(std::ssize(leaves.tensors));
    }
  }
  static Tensor rebuild(const Tensor& value, const Tensor*& next) {
    return is_leaf(value) ? *next++ : value;
  }
  static void name_parts(const Tensor& value, const std::string& name, Names& names) {
    if (is_leaf(value)) names.push_back(name);
  }
};

/// The values vary from call to call, and a new pattern needs a new trace.
template <Side side>
struct Tree<SparseMatrix, side> {
  using Rebuilt = SparseMatrix;

  static void flatten(const SparseMatrix& matrix, Leaves& leaves) {
    leaves.structure.push_back(pattern_number(matrix));
    leaves.tensors.push_back(matrix.values());
  }
  static SparseMatrix rebuild(const SparseMatrix& matrix, const Tensor*& next) {
    return matrix.with_values(*next++);
  }
  static void name_parts(const SparseMatrix& /*matrix*/, const std::string& name, Names& names) {
    names.push_back(name);
  }
};

template <class T, Side side>
struct Tree<std::vector<T>, side> {
  using Rebuilt = std::vector<typename Tree<T, side>::Rebuilt>;

  static void flatten(const std::vector<T>& values, Leaves& leaves) {
    leaves.structure.push_back(std::ssize(values));
    for (const T& value : values) Tree<T, side>::flatten(value, leaves);
  }
  static Rebuilt rebuild(const std::vector<T>& values, const Tensor*& next) {
    Rebuilt rebuilt;
    rebuilt.reserve(values.size());
    for (const T& value : values) rebuilt.push_back(Tree<T, side>::rebuild(value, next));
    return rebuilt;
  }
  static void name_parts(const std::vector<T>& values, const std::string& name, Names& names) {
    for (std::size_t i = 0; i < values.size(); ++i)
      Tree<T, side>::name_parts(values[i], name + "[" + std::to_string(i) + "]", names);
  }
};

template <class T, Side side>
using TreeOf = Tree<std::remove_cvref_t<T>, side>;

/// What std::apply can take apart.
template <class Product, class Built, Side side>
struct ProductTree {
  using Rebuilt = Built;

  static void flatten(const Product& product, Leaves& leaves) {
    std::apply(
        [&]<class... T>(const T&... values) { (Tree<T, side>::flatten(values, leaves), ...); },
        product);
  }
  static Rebuilt rebuild(const Product& product, const Tensor*& next) {
    // Braces fix the order in which the parts take their tensors.
    return std::apply(
        [&]<class... T>(const T&... values) {
          return Rebuilt{Tree<T, side>::rebuild(values, next)...};
        },
        product);
  }
  static void name_parts(const Product& product, const std::string& name, Names& names) {
    [[maybe_unused]] int i = 0;
    std::apply(
        [&]<class... T>(const T&... values) {
          (Tree<T, side>::name_parts(values, name + "[" + std::to_string(i++) + "]", names), ...);
        },
        product);
  }
};

template <Side side, class... T>
struct Tree<std::tuple<T...>, side>
    : ProductTree<std::tuple<T...>, std::tuple<typename TreeOf<T, side>::Rebuilt...>, side> {};

template <class A, class B, Side side>
struct Tree<std::pair<A, B>, side>
    : ProductTree<std::pair<A, B>,
                  std::pair<typename TreeOf<A, side>::Rebuilt, typename TreeOf<B, side>::Rebuilt>,
                  side> {};

template <class T, std::size_t count, Side side>
struct Tree<std::array<T, count>, side>
    : ProductTree<std::array<T, count>, std::array<typename Tree<T, side>::Rebuilt, count>, side> {
};

template <class T>
concept HasFields = requires(const T& value) {
  value.bk_fields();
};

/// Stands for a field of any type, in counting those of an aggregate.
template <std::size_t>
struct AnyField {
  template <class T>
  operator T() const;
};

template <class T, std::size_t... each>
constexpr bool takes_fields(std::index_sequence<each...> /*count*/) {
  return std::is_aggregate_v<T> && requires { T{AnyField<each>()...}; };
}

template <HasFields T, Side side>
struct Tree<T, side> {
  using Rebuilt = T;
  using Fields = decltype(std::declval<const T&>().bk_fields());
  using FieldTree = Tree<Fields, is_state(side) ? Side::state_field : Side::field>;

  // A tensor that is left out would be taken for a constant.
  static_assert(!takes_fields<T>(std::make_index_sequence<std::tuple_size_v<Fields> + 1>()),
                "BK_FIELDS must list every field of the struct.");

  static void flatten(const T& value, Leaves& leaves) {
    FieldTree::flatten(value.bk_fields(), leaves);
  }
  static T rebuild(const T& value, const Tensor*& next) {
    T rebuilt = value;
    rebuilt.bk_fields() = FieldTree::rebuild(value.bk_fields(), next);
    return rebuilt;
  }
  static void name_parts(const T& value, const std::string& name, Names& names) {
    std::string_view rest = T::bk_field_names();
    const auto add = [&]<class Field>(const Field& field) {
      rest.remove_prefix(rest.find_first_not_of(", "));
      const std::string_view own = rest.substr(0, rest.find_first_of(", "));
      rest.remove_prefix(own.size());
      Tree<Field, Side::state_field>::name_parts(field, name + "." + std::string(own), names);
    };
    std::apply([&](const auto&... field) { (add(field), ...); }, value.bk_fields());
  }
};

/// The tensors of `value`, in order.
template <Side side, class T>
std::vector<Tensor> tensors_of(const T& value) {
  Leaves leaves;
  Tree<T, side>::flatten(value, leaves);
  return std::move(leaves.tensors);
}

/// `value` with other tensors in place of its own.
template <Side side, class T>
auto with_tensors(const T& value, const std::vector<Tensor>& tensors) {
  const Tensor* next = tensors.data();
  return Tree<T, side>::rebuild(value, next);
}

}  // namespace bk::detail
