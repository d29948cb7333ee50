#pragma once

#include <cstdint>

#include "bk/tensor.hpp"

/// Running reductions along one axis, with the dtypes and the treatment of NaN of the whole ones.
namespace bk {

/// Element i is the sum of elements 0 to i. Bool and integers widen to 64 bits.
BK_API Tensor cumulative_sum(const Tensor& x, int axis = -1);
/// Element i is the product of elements 0 to i. Bool and integers widen to 64 bits.
BK_API Tensor cumulative_prod(const Tensor& x, int axis = -1);
/// Element i is the least of elements 0 to i. From a NaN on, all are NaN.
BK_API Tensor cumulative_min(const Tensor& x, int axis = -1);
/// Element i is the greatest of elements 0 to i. From a NaN on, all are NaN.
BK_API Tensor cumulative_max(const Tensor& x, int axis = -1);

/// For `diff`.
struct DiffOptions {
  std::int64_t n = 1;  ///< How many times the differences are taken.
  /// If present, it is first joined to the start of the axis. Its other axes are those of `x`.
  Tensor prepend = {};
  Tensor append = {};  ///< The same for the end.
};

namespace qualified {

/// x[i + 1] - x[i] along `axis`, which undoes `cumulative_sum`. Each time shortens the axis by 1,
/// until it is empty. Like `subtract`, it refuses bool.
BK_API Tensor diff(const Tensor& x, int axis = -1, const DiffOptions& options = {});

}  // namespace qualified

}  // namespace bk
