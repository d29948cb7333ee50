#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "bk/ops/sparse.hpp"
#include "bk/tensor.hpp"

/// Takes the arguments and results of transformed functions apart, and puts them together again.
namespace bk::detail {

/// The tensors of a value in order, and numbers that stand for all the rest of it.
struct Leaves {
  std::vector<Tensor> tensors;
  std::vector<std::int64_t> structure;
};

/// Floating arguments are passed as tensors, so that a new value needs no new trace. A scalar
/// result is a constant of the trace.
enum class Side { argument, result };

template <class T, Side side>
struct Tree {
  static_assert(Element<T> || std::is_enum_v<T>,
                "Arguments and results must be tensors, sparse matrices, scalars, enums, or "
                "tuples, pairs, arrays "
                "and vectors of them.");
  static constexpr bool lifted =
      side == Side::argument && !std::is_integral_v<T> && !std::is_enum_v<T>;
  using Rebuilt = std::conditional_t<lifted, Tensor, T>;

  static void flatten(const T& value, Leaves& leaves) {
    if constexpr (lifted) {
      leaves.tensors.emplace_back(value);
    } else if constexpr (side == Side::argument) {
      leaves.structure.push_back(static_cast<std::int64_t>(value));
    }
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

  static void flatten(const Tensor& value, Leaves& leaves) { leaves.tensors.push_back(value); }
  static Tensor rebuild(const Tensor& /*value*/, const Tensor*& next) { return *next++; }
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
