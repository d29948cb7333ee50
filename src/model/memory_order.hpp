#pragma once

#include <algorithm>

#include "bk/ops/shape.hpp"
#include "src/model/call.hpp"

namespace bk::detail::onnx {

/// The axes of a tensor, from the longest stride to the shortest. ONNX puts channels first and
/// `correlate` puts them last, so its results are permuted views. Ops make row-major results, and
/// one that works in this order spares a transposition on either side of it.
class MemoryOrder {
 public:
  explicit MemoryOrder(const Tensor& x) : order_(axes_from(0, x.ndim())) {
    // Axes that do not move through memory keep their places.
    std::vector<int> places;
    for (const int axis : order_) {
      if (x.shape(axis) > 1 && x.strides()[axis] != 0) places.push_back(axis);
    }
    std::vector<int> sorted = places;
    std::ranges::stable_sort(sorted, {}, [&](int axis) { return -std::abs(x.strides()[axis]); });
    for (std::size_t i = 0; i < places.size(); ++i) order_[places[i]] = sorted[i];
  }

  bool is_row_major() const { return std::ranges::is_sorted(order_); }
  int place_of(int axis) const {
    return static_cast<int>(std::ranges::find(order_, axis) - order_.begin());
  }

  /// `x` may lack leading axes, as in broadcasting.
  Tensor enter(Tensor x) const {
    while (x.ndim() < std::ssize(order_)) x = expand_dims(x);
    return permute_dims(x, order_);
  }

  Tensor leave(const Tensor& x) const {
    std::vector<int> places;
    for (int axis = 0; axis < std::ssize(order_); ++axis) places.push_back(place_of(axis));
    return permute_dims(x, places);
  }

 private:
  std::vector<int> order_;
};

}  // namespace bk::detail::onnx
