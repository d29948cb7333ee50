// Ops whose data decides how many elements they give. They choose them on the host.

#include <numeric>

#include "bk/ops/search.hpp"
#include "bk/ops/sort.hpp"
#include "src/core/graph.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

Tensor true_positions(const Tensor& x, const Call& call) {
  const std::vector<bool> flags = (x != 0).to_vector<bool>();
  Integers found;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i]) found.push_back(i);
  }
  return asarray(found, call.device);
}

Tensor non_zero(const Call& call) {
  const Tensor& x = call[0];
  const Tensor places = true_positions(x, call);
  if (x.ndim() == 0) return zeros({0, places.size()}, int64, call.device);
  Tensors coordinates;
  for (int axis = 0; axis < x.ndim(); ++axis)
    coordinates.push_back(floor_divide(places, volume(x, axis + 1, x.ndim())) % x.shape(axis));
  return stack(coordinates);
}

Tensor compress(const Call& call) {
  const Tensor chosen = true_positions(call[1], call);
  return call.has("axis") ? take(call[0], chosen, call.axis()) : take(flatten(call[0]), chosen);
}

/// The distinct slices along an axis, or elements, where each first occurs, which of them each
/// slice is, and how often each occurs.
Tensors distinct_slices(const Call& call) {
  const TracePause pause;
  const bool whole = !call.has("axis");
  const int axis = whole ? 0 : call.axis();
  const Tensor x = whole ? flatten(call[0]) : call[0], rows = as_matrix(moveaxis(x, axis, 0), 1);
  // Ranks stand for the elements, whatever their dtype. All NaNs share the last.
  const Integers ranks = searchsorted(sort(flatten(rows)), rows).to_vector<int64_t>();
  const auto row = [&](int64_t i) {
    return std::span(ranks).subspan(i * rows.shape(1), rows.shape(1));
  };
  const auto before = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(row(a), row(b));
  };
  std::map<int64_t, Integers, decltype(before)> occurrences(before);
  for (int64_t i = 0; i < rows.shape(0); ++i) occurrences[i].push_back(i);
  Integers firsts, counts, inverse(rows.shape(0));
  for (const auto& [first, all] : occurrences) firsts.push_back(first);
  if (!call.flag("sorted", true)) std::ranges::sort(firsts);
  for (const int64_t first : firsts) {
    const Integers& all = occurrences[first];
    for (const int64_t i : all) inverse[i] = std::ssize(counts);
    counts.push_back(std::ssize(all));
  }
  return {take(x, asarray(firsts, x.device()), axis).to(call.device), asarray(firsts, call.device),
          asarray(inverse, call.device), asarray(counts, call.device)};
}

struct Box {
  /// From two opposite corners, or from the centre and the sides.
  Box(const float* given, bool centred) {
    for (int axis = 0; axis < 2; ++axis) {
      const float a = given[axis], b = given[axis + 2];
      low[axis] = centred ? a - b / 2 : std::min(a, b);
      high[axis] = centred ? a + b / 2 : std::max(a, b);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  /// The intersection over the union.
  float overlap(const Box& other) const {
    float shared = 1;
    for (int axis = 0; axis < 2; ++axis)
      shared *= std::max(
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

Tensor suppress_overlaps(const Call& call) {
  require_rank(call[1], 3, 3);
  const int64_t batches = call[1].shape(0), classes = call[1].shape(1), count = call[1].shape(2);
  require(call[0].shape() == Shape{batches, count, 4}, "the boxes {} do not suit the scores {}",
          describe(call[0]), describe(call[1]));
  const std::vector<float> corners = call[0].to_vector<float>(),
                           scores = call[1].to_vector<float>();
  const int64_t most = call.has(2) ? call[2].item<int64_t>() : 0;
  const float limit = call.has(3) ? call[3].item<float>() : 0;
  const double min_score = call.has(4) ? call[4].item<double>() : -infinity;
  Integers chosen;
  for (int64_t list = 0; count > 0 && list < batches * classes; ++list) {
    const auto score = [&](int64_t box) { return scores[list * count + box]; };
    Integers order(count);
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](int64_t box) { return !(score(box) > min_score); });
    std::ranges::stable_sort(order, std::greater(), score);
    std::vector<Box> kept;
    for (std::size_t i = 0; i < order.size() && std::ssize(kept) < most; ++i) {
      const Box box(&corners[(list / classes * count + order[i]) * 4],
                    call.flag("center_point_box"));
      if (std::ranges::any_of(kept, [&](const Box& other) { return box.overlap(other) > limit; }))
        continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {list / classes, list % classes, order[i]});
    }
  }
  return asarray(chosen, {std::ssize(chosen) / 3, 3}, call.device);
}

}  // namespace

Operators selection_operators() {
  return {
      {"NonZero", non_zero, "", uncompiled, operands<0>},
      {"Compress", compress, "axis", uncompiled, operands<1>},
      {"Unique", distinct_slices, "axis sorted", uncompiled, operands<0>},
      {"NonMaxSuppression", suppress_overlaps, "center_point_box", uncompiled,
       operands<0, 1, 2, 3, 4>},
  };
}

}  // namespace bk::detail::onnx
