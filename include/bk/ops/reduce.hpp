#pragma once

#include <optional>

#include "bk/tensor.hpp"

/// Reductions over one axis, a list of axes or, by default, all of them.
namespace bk {

/// For the reductions that have no other option.
struct ReduceOptions {
  bool keepdims = false;  ///< Keeps the reduced axes, with size 1.
};

/// For `sum`, `prod` and `nansum`.
struct SumOptions {
  bool keepdims = false;  ///< Keeps the reduced axes, with size 1.
  /// What the elements are converted to first. By default, bool and integers widen to 64 bits.
  std::optional<DType> dtype = {};
};

/// For `var`, `std`, `nanvar` and `nanstd`.
struct VarianceOptions {
  bool keepdims = false;  ///< Keeps the reduced axes, with size 1.
  double ddof = 0;        ///< The divisor is the number of elements less this.
};

/// 0 over no elements. It is as accurate as pairwise summation, along any axis.
BK_API Tensor sum(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
/// 1 over no elements. The factors are multiplied in no fixed order.
BK_API Tensor prod(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
/// NaN over no elements. Integers give float64.
BK_API Tensor mean(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The mean squared distance from the mean. It is real, for complex `x` too.
BK_API Tensor var(const Tensor& x, const Axes& axes = Axes(), const VarianceOptions& options = {});
/// The square root of `var`.
BK_API Tensor std(const Tensor& x, const Axes& axes = Axes(), const VarianceOptions& options = {});

/// The least element. NaN propagates. Complex numbers, or no elements, are an error.
BK_API Tensor min(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The greatest element, by the rules of `min`.
BK_API Tensor max(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The int64 position of the first NaN, or else of the first least element, counted in row-major
/// order over `axes`. No elements are an error.
BK_API Tensor argmin(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The same for the greatest element.
BK_API Tensor argmax(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

/// Whether some element is not zero. It is false over no elements.
BK_API Tensor any(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// Whether no element is zero. It is true over no elements.
BK_API Tensor all(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

/// log(sum(exp(x))), without overflow.
BK_API Tensor logsumexp(const Tensor& x, const Axes& axes = Axes(),
                        const ReduceOptions& options = {});
/// exp(x) / sum(exp(x)), without overflow, in the shape of `x`. The default is the last axis.
BK_API Tensor softmax(const Tensor& x, const Axes& axes = -1);

namespace qualified {

/// log(softmax(x)), accurate where `softmax` underflows to 0 or rounds to 1.
BK_API Tensor log_softmax(const Tensor& x, const Axes& axes = -1);

/// The `sum` of the elements that are not NaN. If all are, it is 0.
BK_API Tensor nansum(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
/// The `mean` of the elements that are not NaN. If all are, it is NaN.
BK_API Tensor nanmean(const Tensor& x, const Axes& axes = Axes(),
                      const ReduceOptions& options = {});
/// The same for `var`.
BK_API Tensor nanvar(const Tensor& x, const Axes& axes = Axes(),
                     const VarianceOptions& options = {});
/// The same for `std`.
BK_API Tensor nanstd(const Tensor& x, const Axes& axes = Axes(),
                     const VarianceOptions& options = {});
/// The same for `min`.
BK_API Tensor nanmin(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The same for `max`.
BK_API Tensor nanmax(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

/// The middle value, or the mean of the two. It is NaN if an element is, or if there are none.
/// Integers give float64.
BK_API Tensor median(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// It interpolates linearly, at the levels `q` from 0 to 1, whose axes come first in the result.
/// NaN and dtypes are as for `median`.
BK_API Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axes = Axes(),
                       const ReduceOptions& options = {});

}  // namespace qualified

}  // namespace bk
