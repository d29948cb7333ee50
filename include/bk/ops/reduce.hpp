#pragma once

#include <optional>

#include "bk/tensor.hpp"

/// Reductions over one axis, a list of axes or, by default, all of them.
namespace bk {

struct ReduceOptions {
  bool keepdims = false;  ///< Keeps the reduced axes, with size 1.
};

struct SumOptions {
  bool keepdims = false;
  /// What the elements are converted to first. By default, bool and integers widen to 64 bits.
  std::optional<DType> dtype = {};
};

struct VarianceOptions {
  bool keepdims = false;
  double ddof = 0;  ///< The divisor is the number of elements less this.
};

BK_API Tensor sum(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
BK_API Tensor prod(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
/// NaN over no elements.
BK_API Tensor mean(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// Real, for complex `x` too.
BK_API Tensor var(const Tensor& x, const Axes& axes = Axes(), const VarianceOptions& options = {});
BK_API Tensor std(const Tensor& x, const Axes& axes = Axes(), const VarianceOptions& options = {});

/// NaN propagates. Over no elements these four are an error.
BK_API Tensor min(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
BK_API Tensor max(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// The first NaN, or else the first extreme, counted in row-major order over `axes`.
BK_API Tensor argmin(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
BK_API Tensor argmax(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

BK_API Tensor any(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
BK_API Tensor all(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

/// log(sum(exp(x))), without overflow.
BK_API Tensor logsumexp(const Tensor& x, const Axes& axes = Axes(),
                        const ReduceOptions& options = {});
BK_API Tensor softmax(const Tensor& x, const Axes& axes = -1);

namespace qualified {

/// log(softmax(x)), accurate where `softmax` underflows to 0 or rounds to 1.
BK_API Tensor log_softmax(const Tensor& x, const Axes& axes = -1);

/// These pass over the elements that are NaN. If all are, `nansum` gives 0 and the others NaN.
BK_API Tensor nansum(const Tensor& x, const Axes& axes = Axes(), const SumOptions& options = {});
BK_API Tensor nanmean(const Tensor& x, const Axes& axes = Axes(),
                      const ReduceOptions& options = {});
BK_API Tensor nanvar(const Tensor& x, const Axes& axes = Axes(),
                     const VarianceOptions& options = {});
BK_API Tensor nanstd(const Tensor& x, const Axes& axes = Axes(),
                     const VarianceOptions& options = {});
BK_API Tensor nanmin(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
BK_API Tensor nanmax(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});

/// These two give NaN if an element is, or there are none. Integers give float64.
BK_API Tensor median(const Tensor& x, const Axes& axes = Axes(), const ReduceOptions& options = {});
/// It interpolates linearly, at the levels `q` from 0 to 1, whose axes come first in the result.
BK_API Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axes = Axes(),
                       const ReduceOptions& options = {});

}  // namespace qualified

}  // namespace bk
