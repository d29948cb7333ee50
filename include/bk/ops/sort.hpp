#pragma once

#include "bk/tensor.hpp"

/// Sorting is stable in both directions, and takes NaN as the greatest value.
namespace bk {

struct SortOptions {
  bool descending = false;
};

BK_API Tensor sort(const Tensor& x, int axis = -1, const SortOptions& options = {});
/// The int64 positions that `sort` takes its elements from.
BK_API Tensor argsort(const Tensor& x, int axis = -1, const SortOptions& options = {});

}  // namespace bk
