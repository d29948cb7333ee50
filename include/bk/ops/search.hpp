#pragma once

#include <vector>

#include "bk/tensor.hpp"

/// Finding elements and their places. Positions are int64.
namespace bk {

/// For `searchsorted`.
struct SearchOptions {
  bool right = false;  ///< Whether a value goes after those that equal it.
  Tensor sorter = {};  ///< The positions that put the vector in order, if it is not.
};

/// For `interp`.
struct InterpOptions {
  /// The result before the first point. By default, the value there.
  Tensor left = {};
  Tensor right = {};  ///< The same after the last point.
};

/// What `unique` gives.
struct UniqueResult {
  Tensor values;           ///< In ascending order, by real parts first. Each NaN is distinct.
  Tensor indices;          ///< Where each first occurs, in row-major order.
  Tensor inverse_indices;  ///< The place of each element among `values`.
  Tensor counts;           ///< How often each occurs.
};

namespace qualified {

/// For each of `values`, the place at which it would keep an ascending vector in order.
BK_API Tensor searchsorted(const Tensor& sorted, const Tensor& values,
                           const SearchOptions& options = {});

/// At `x`, the piecewise linear function through the vectors `xp`, which ascends, and `fp`.
BK_API Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp,
                     const InterpOptions& options = {});

// The shapes of these results depend on values, which they read on the host. So those values can be
// neither traced nor batched.

/// For each axis, the positions of the elements that are not zero.
BK_API std::vector<Tensor> nonzero(const Tensor& x);
/// NumPy's x[mask]. The mask is bool, and has the first axes of `x`. Only it needs values.
BK_API Tensor masked_select(const Tensor& x, const Tensor& mask);
/// `x` with that selection replaced by `values`, which are broadcast and converted to fit.
BK_API Tensor masked_update(const Tensor& x, const Tensor& mask, const Tensor& values);
/// The distinct elements of `x`, whatever its shape.
BK_API UniqueResult unique(const Tensor& x);

}  // namespace qualified

}  // namespace bk
