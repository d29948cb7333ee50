// Resize, one axis at a time. Under `compile`, the places and weights of the samples are constants.

#include "src/model/memory_order.hpp"
#include "src/model/ops/common.hpp"

namespace bk::detail::onnx {
namespace {

struct AxisChange {
  int axis;
  int64_t from;
  int64_t to = from;
  double exact = static_cast<double>(from);  ///< The new size before it is rounded.
  double start = 0;                          ///< The region of interest, as shares of the axis.
  double end = 1;
  bool scaled = false;
};

/// Opsets before 11 have neither a region nor sizes, and so their scales are operand 1.
std::vector<AxisChange> changes_of(const Call& call) {
  const Tensor& x = call[0];
  const bool early = call.opset() < 11;
  const std::vector<double> scales = call.reals("scales", early ? 1 : 2),
                            region = early ? std::vector<double>() : call.reals("roi", 1);
  const Integers sizes = call.integers("sizes", 3);
  const std::vector<int> axes =
      call.has("axes") ? axes_within(call.integers("axes"), x.ndim()) : axes_from(0, x.ndim());
  require((sizes.empty() ? scales.size() : sizes.size()) == axes.size(),
          "it needs a scale or a size for each of {} axes", axes.size());
  const std::string_view policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<double> ratios;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    ratios.push_back(static_cast<double>(sizes[i]) / static_cast<double>(x.shape(axes[i])));

  std::vector<AxisChange> changes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    AxisChange& change = changes.emplace_back(AxisChange{axes[i], x.shape(axes[i])});
    double size = 0;
    if (sizes.empty()) {
      change.scaled = true;
      change.exact *= scales[i];
      size = std::floor(static_cast<float>(change.exact));
    } else if (policy == "stretch") {
      size = change.exact = static_cast<double>(sizes[i]);
    } else {
      change.exact *= policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
      size = std::round(change.exact);
    }
    require(size >= 0 && size <= INT32_MAX && (change.from > 0 || size == 0),
            "axis {} of {} cannot take the size {}", axes[i], describe(x), size);
    change.to = static_cast<int64_t>(size);
    if (region.size() == 2 * axes.size())
      std::tie(change.start, change.end) = std::pair(region[i], region[axes.size() + i]);
  }
  return changes;
}

class Resampler {
 public:
  explicit Resampler(const Call& call)
      : call_(call),
        mode_(call.choice("mode", {"nearest", "linear", "bilinear", "cubic"})),
        mapping_(call.opset() < 11
                     ? "asymmetric"
                     : call.choice("coordinate_transformation_mode",
                                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                    "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                    "tf_crop_and_resize"})),
        rounding_(call.choice("nearest_mode",
                              {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})) {}

  bool interpolates() const { return mode_ != "nearest"; }

  /// `axis` is where that of `change` lies in `x`.
  Tensor operator()(const Tensor& x, int axis, const AxisChange& change) const {
    if (change.to == 0) return slice_axis(x, axis, {.stop = 0});
    const bool crops = mapping_ == "tf_crop_and_resize";
    if (change.exact == static_cast<double>(change.from) &&
        (!crops || (change.start == 0 && change.end == 1)))
      return x;
    const Tensor places = sources(change);
    Tensor y = interpolates() ? interpolated(x, axis, places, change)
                              : take(x, position(nearest(places, change), change), axis);
    if (!crops) return y;
    const Tensor outside = along((places < 0) | (places > change.from - 1), axis, x.ndim());
    return where(outside, astype(call_.real("extrapolation_value", 0), y.dtype()), y);
  }

 private:
  /// Where each new sample lies in the old axis. Products come before quotients, which keeps ties
  /// exact.
  Tensor sources(const AxisChange& change) const {
    Tensor at = astype(positions(change.to, call_), float64);
    const auto from = static_cast<double>(change.from), to = static_cast<double>(change.to);
    // A scale is a float32 that stands for a ratio such as 1/3, so a quotient by it has no more
    // digits.
    const auto unscaled = [&](const Tensor& place) {
      return astype(astype(place * from / change.exact, change.scaled ? float32 : float64),
                    float64);
    };
    if (mapping_ == "asymmetric") return unscaled(at);
    // ONNX's own results up to opset 13 take the size before it is rounded.
    if (mapping_ == "align_corners")
      return change.to == 1 ? at : at * (from - 1) / ((call_.opset() < 14 ? change.exact : to) - 1);
    if (mapping_ == "tf_crop_and_resize") {
      if (change.to == 1) return at + (change.start + change.end) / 2 * (from - 1);
      return at * ((change.end - change.start) * (from - 1)) / (to - 1) + change.start * (from - 1);
    }
    if (mapping_ == "pytorch_half_pixel" && change.to == 1) return at;
    Tensor centres = unscaled(at + 0.5);
    if (mapping_ == "tf_half_pixel_for_nn") return centres;
    return centres - 0.5 +
           (mapping_ == "half_pixel_symmetric" ? from / 2 * (1 - to / change.exact) : 0);
  }

  Tensor nearest(const Tensor& places, const AxisChange& change) const {
    if (call_.opset() < 11) return change.to < change.from ? ceil(places) : floor(places);
    if (rounding_ == "floor") return floor(places);
    if (rounding_ == "ceil") return ceil(places);
    return rounding_ == "round_prefer_ceil" ? floor(places + 0.5) : ceil(places - 0.5);
  }

  static Tensor position(const Tensor& place, const AxisChange& change) {
    return clip(astype(place, int64), 0, change.from - 1);
  }

  Tensor weights_at(const Tensor& distance) const {
    return mode_ == "cubic" ? cubic_weight(distance, call_.real("cubic_coeff_a", -0.75))
                            : maximum(1 - distance, 0);
  }

  Tensor interpolated(const Tensor& x, int axis, const Tensor& places,
                      const AxisChange& change) const {
    // Antialiasing widens the filter by the factor that the axis shrinks by.
    const double width = call_.flag("antialias")
                             ? std::max(static_cast<double>(change.from) / change.exact, 1.0)
                             : 1;
    const auto reach = static_cast<int64_t>(std::ceil((mode_ == "cubic" ? 2 : 1) * width));
    const Tensor taps = floor(places) + expand_dims(positions(2 * reach, call_) + (1 - reach), 1);
    Tensor weights = weights_at(abs(taps - places) / width);
    if (call_.flag("exclude_outside"))
      weights = where((taps < 0) | (taps >= change.from), 0, weights);
    weights = astype(weights / sum(weights, 0), x.dtype());
    Tensor total = 0;
    for (int64_t tap = 0; tap < 2 * reach; ++tap)
      total =
          total + take(x, position(taps[tap], change), axis) * along(weights[tap], axis, x.ndim());
    return total;
  }

  const Call& call_;
  std::string_view mode_;
  std::string_view mapping_;
  std::string_view rounding_;
};

Tensor resized(const Call& call) {
  const Tensor& x = call[0];
  const Resampler resample(call);
  const bool rounds = resample.interpolates() && !is_floating(x.dtype());
  const MemoryOrder order(x);
  Tensor y = order.enter(rounds ? astype(x, float64) : x);
  for (const AxisChange& change : changes_of(call))
    y = resample(y, order.place_of(change.axis), change);
  return order.leave(rounds ? astype(round(y), x.dtype()) : y);
}

}  // namespace

Operators resampling_operators() {
  return {
      {"Resize", resized,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
       widening, operands<1, 2, 3>},
      {"Upsample", resized, "mode scales", widening, operands<1>},
  };
}

}  // namespace bk::detail::onnx
