#include <algorithm>
#include <numeric>
#include <string>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/matmul.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

Tensor qualified::tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes,
                            const Axes& b_axes) {
  const std::vector<int> left = normalize_axes("tensordot", a_axes, a.ndim()),
                         right = normalize_axes("tensordot", b_axes, b.ndim());
  if (left.size() != right.size()) {
    fail<ValueError>("tensordot: {} axes of {} cannot be paired with {} of {}", left.size(),
                     describe(a), right.size(), describe(b));
  }
  // These are the subscripts for `einsum`, in which paired axes share a letter.
  std::string a_labels(a.ndim(), ' '), b_labels(b.ndim(), ' ');
  std::iota(a_labels.begin(), a_labels.end(), 'a');
  std::iota(b_labels.begin(), b_labels.end(), 'A');
  std::string kept = a_labels + b_labels;
  for (std::size_t pair = 0; pair < left.size(); ++pair) {
    const int i = left[pair], j = right[pair];
    if (a.shape(i) != b.shape(j))
      fail<ValueError>("tensordot: axis {} of {} and axis {} of {} differ", i, describe(a), j,
                       describe(b));
    std::erase(kept, a_labels[i]);
    std::erase(kept, b_labels[j]);
    b_labels[j] = a_labels[i];
  }
  return einsum(a_labels + "," + b_labels + "->" + kept, {a, b});
}

Tensor qualified::tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0) fail<ValueError>("tensordot: the number of axes, {}, is negative", count);
  if (count > std::min(a.ndim(), b.ndim()))
    fail<ValueError>("tensordot: {} and {} do not both have {} axes", describe(a), describe(b),
                     count);
  std::vector<int> last(count), leading(count);
  std::iota(last.begin(), last.end(), -count);
  std::iota(leading.begin(), leading.end(), 0);
  return tensordot(a, b, last, leading);
}

Tensor qualified::outer(const Tensor& a, const Tensor& b) {
  return expand_dims(flatten(a), 1) * flatten(b);
}

Tensor qualified::vecdot(const Tensor& a, const Tensor& b, int axis) {
  const Tensor u = moveaxis(a, normalize_axis("vecdot", axis, a.ndim()), -1);
  const Tensor v = moveaxis(b, normalize_axis("vecdot", axis, b.ndim()), -1);
  if (u.shape(-1) != v.shape(-1))
    fail<ValueError>("vecdot: {} and {} differ along axis {}", describe(a), describe(b), axis);
  return squeeze(matmul(expand_dims(conj(u), -2), expand_dims(v, -1)), {-2, -1});
}

}  // namespace bk
