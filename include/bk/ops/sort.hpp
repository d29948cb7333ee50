#pragma once

#include <cstdint>

#include "bk/tensor.hpp"

/// Sorting is stable in both directions, and takes NaN as the greatest value.
namespace bk {

/// For `sort` and `argsort`.
struct SortOptions {
  bool descending = false;  ///< Whether the greatest comes first.
};

/// The elements in order along `axis`. Complex numbers have no order, and are refused.
BK_API Tensor sort(const Tensor& x, int axis = -1, const SortOptions& options = {});
/// The int64 positions that `sort` takes its elements from.
BK_API Tensor argsort(const Tensor& x, int axis = -1, const SortOptions& options = {});

/// For `top_k`.
struct TopKOptions {
  bool largest = true;  ///< If false, it takes the least elements, the least first.
};

/// What `top_k` gives.
struct TopKResult {
  Tensor values;   ///< With `k` positions along the axis.
  Tensor indices;  ///< The int64 positions of `values` along the axis.
};

namespace qualified {

/// The `k` greatest elements along `axis`, the greatest first. Of equal ones, the earlier comes
/// first. It sorts the whole axis, and `k` may not exceed its size.
BK_API TopKResult top_k(const Tensor& x, std::int64_t k, int axis = -1,
                        const TopKOptions& options = {});

/// The elements with none greater before position `kth`, and none less after it. It costs a sort.
BK_API Tensor partition(const Tensor& x, std::int64_t kth, int axis = -1);
/// The int64 positions that `partition` takes its elements from.
BK_API Tensor argpartition(const Tensor& x, std::int64_t kth, int axis = -1);

}  // namespace qualified

}  // namespace bk
