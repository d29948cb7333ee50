// In subscripts, b is the image, m the mask and p the pixel; j and k are scales; and a, c and d are
// orientations.

#include "bk/workloads/scattering.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "bk/bk.hpp"
#include "halving.hpp"

namespace bk::workloads {
namespace {

constexpr int reach = 2;  ///< Of a wavelet, on each side of its centre.
constexpr int max_orientations = 64;
/// The most pixels of one band, counted once for each scale of the moduli. 512 x 512 is one band.
constexpr std::int64_t band_pixels = 1 << 18;

/// [5, 5, 1, orientations].
Tensor wavelets(const Backend& backend, int orientations) {
  constexpr double lambda = 1.2, pi = std::numbers::pi;
  const Tensor offsets = arange(-reach, reach + 1, 1, float64, backend);
  const Tensor u = backend.bk_reshape(offsets, {-1, 1, 1, 1}),
               v = backend.bk_reshape(offsets, {-1, 1, 1});
  const Tensor angle =
      backend.bk_reverse(arange(orientations, float64, backend)) * (pi / orientations);
  const Tensor g = backend.bk_exp(-2 * std::pow(0.36 * lambda, 2) * (u * u + v * v));
  const Tensor h = g * backend.bk_exp(std::complex(0.0, pi * 0.6 * lambda) *
                                      (u * backend.bk_sin(angle) - v * backend.bk_cos(angle)));
  return backend.bk_cast((h - backend.bk_reduce_mean(h, {0, 1})) / backend.bk_reduce_mean(g));
}

/// Each of the fields [..., H, W, n] by each wavelet, as [..., pixels, n, orientations]. `mirrored`
/// counts the rows that are made up above and below: none where the fields have rows to spare.
Tensor filtered(const Backend& backend, const Tensor& fields, const Tensor& psi,
                Padding mirrored = {reach, reach}) {
  const std::int64_t height = fields.shape(-3), width = fields.shape(-2), count = fields.shape(-1);
  Shape shape = fields.shape();
  std::ranges::copy(Shape{-1, count, psi.shape(-1)}, shape.end() - 3);
  const CorrelateOptions options{
      .padding = {mirrored, {reach, reach}}, .boundary = Boundary::reflect, .groups = count};
  return backend.bk_reshape(correlate(backend.bk_reshape(fields, {-1, height, width, count}),
                                      backend.bk_tile(psi, count, -1), options),
                            shape);
}

Tensor without_edge(const Tensor& masks) {
  return pad(slice(masks, {{}, {reach, -reach}, {reach, -reach}}),
             {{0, 0}, {reach, reach}, {reach, reach}});
}

/// W of the images [b, H, W], as [b, p, c].
Tensor first_order(const Backend& backend, const Tensor& images, const Tensor& psi,
                   Padding mirrored = {reach, reach}) {
  return squeeze(filtered(backend, backend.bk_expand_dims(images, -1), psi, mirrored), 2);
}

struct Estimate {
  Tensor value;
  Tensor error;
};

/// The part that some pixels have in the weighted mean of f conj(g), and in its error.
struct ProductSums {
  Tensor value;
  /// The value again, and the mean of the squares. The terms of the variance may cancel almost
  /// wholly, so these are in float64.
  Tensor centre, square;
  BK_FIELDS(value, centre, square)
};

/// `subscripts` are for the weights, g and f.
ProductSums product_sums(const Backend& backend, const std::string& subscripts,
                         const Tensor& weights, const Tensor& f, const Tensor& g) {
  const auto mean = [&](const Tensor& x, const Tensor& y) {
    return einsum(subscripts, {weights, backend.bk_conjugate(y), x});
  };
  const Tensor x = astype(f, complex128), y = astype(g, complex128);
  return {mean(f, g), mean(x, y), mean(backend.bk_square(x), backend.bk_square(y))};
}

ProductSums operator+(const ProductSums& a, const ProductSums& b) {
  return {a.value + b.value, a.centre + b.centre, a.square + b.square};
}

/// Weighted means over the pixels, with their errors.
class Averager {
 public:
  Averager(const Backend& backend, const Tensor& masks)
      : backend_(backend), weights_(backend.bk_reshape(masks, {masks.shape(0), -1})) {
    totals_ = backend.bk_reduce_sum(weights_, 1);
    weights_ = weights_ / backend.bk_expand_dims(totals_, 1);
  }

  /// Of a real [b, p, n], as [b, m, n].
  Estimate of(const Tensor& field) const {
    const Tensor f = backend_.bk_expand_dims(field, 1),
                 weights = backend_.bk_expand_dims(weights_, 2);
    const Tensor mean = backend_.bk_reduce_sum(weights * f, 2);
    return {mean, error(backend_.bk_reduce_sum(
                      weights * backend_.bk_square(f - backend_.bk_expand_dims(mean, 2)), 2))};
  }

  /// From the sums over all pixels.
  Estimate of(const ProductSums& sums) const {
    return {sums.value,
            error(backend_.bk_cast(backend_.bk_real(sums.square) + backend_.bk_imag(sums.square) -
                                   backend_.bk_distcomp(sums.centre)))};
  }

  /// [m, p].
  const Tensor& weights() const { return weights_; }

 private:
  Tensor error(const Tensor& variance) const {
    Shape shape = Shape::filled(variance.ndim() - 1, 1);
    shape[0] = -1;
    return backend_.bk_sqrt(variance / backend_.bk_reshape(totals_, shape));
  }

  const Backend& backend_;
  Tensor weights_;
  Tensor totals_;
};

/// What S3 and S4 are made from at one scale.
struct Scale {
  Tensor images;   ///< [b, H, W].
  Tensor w;        ///< [b, p, c].
  Tensor moduli;   ///< [b, a, H, W, j].
  Tensor weights;  ///< [m, p].
};

/// The sums for S3 and S4. V is by far the largest field of the transform, so a large scale is
/// taken one band of rows at a time, and a gradient filters each band again and keeps none.
std::pair<ProductSums, ProductSums> second_order_sums(const Backend& backend, const Scale& scale,
                                                      const Tensor& psi, SharedWavelet shared) {
  const auto sums_of = [&](const Tensor& weights, const Tensor& w, const Tensor& v) {
    const char* of_s4 =
        shared == SharedWavelet::first ? "mp,bapkd,bapjc->bmjkadc" : "mp,bdpkc,bapjc->bmjkadc";
    return std::pair(product_sums(backend, "mp,bapjc,bpc->bmjac", weights, w, v),
                     product_sums(backend, of_s4, weights, v, v));
  };
  const std::int64_t height = scale.images.shape(1), width = scale.images.shape(2),
                     rows =
                         std::max<std::int64_t>(band_pixels / (width * scale.moduli.shape(4)), 1);
  if (rows >= height) return sums_of(scale.weights, scale.w, filtered(backend, scale.moduli, psi));

  std::pair<ProductSums, ProductSums> total{{0, 0, 0}, {0, 0, 0}};
  for (std::int64_t first = 0; first < height; first += rows) {
    const std::int64_t end = std::min(first + rows, height),
                       top = std::max<std::int64_t>(first - reach, 0),
                       bottom = std::min(end + reach, height);
    const Padding mirrored{reach - (first - top), reach - (bottom - end)};
    // W is made again too. The gradient of a slice of it would hold V until the last band.
    const auto [s3, s4] = checkpoint([&](const Tensor& images, const Tensor& moduli) {
      return sums_of(slice_axis(scale.weights, 1, {first * width, end * width}),
                     first_order(backend, images, psi, mirrored),
                     filtered(backend, moduli, psi, mirrored));
    })(slice_axis(scale.images, 1, {top, bottom}), slice_axis(scale.moduli, 2, {top, bottom}));
    total = {total.first + s3, total.second + s4};
  }
  return total;
}

/// Where (j1, j2) is among all pairs of `count` scales, for each j1 <= j2 in turn.
Tensor ordered_pairs(const Backend& backend, int count) {
  std::vector<std::int64_t> places;
  for (int j2 = 0; j2 < count; ++j2) {
    for (int j1 = 0; j1 <= j2; ++j1) places.push_back(j1 * count + j2);
  }
  return asarray(places, backend);
}

Scattering statistics(const Backend& backend, Tensor x, Tensor masks, int scales,
                      const ScatteringOptions& options) {
  const std::int64_t images = x.shape(0), mask_count = masks.shape(0), l = options.orientations;
  const Tensor psi = wavelets(backend, options.orientations);
  std::array<std::vector<Tensor>, 5> values, errors;
  const auto add = [&](int order, const Estimate& estimate, auto arrange) {
    values[order].push_back(arrange(estimate.value));
    errors[order].push_back(arrange(estimate.error));
  };
  const auto with_scale_axis = [&](const Tensor& s) { return backend.bk_expand_dims(s, 2); };

  const Estimate s0 = Averager(backend, masks).of(backend.bk_reshape(x, {images, -1, 1}));
  add(0, s0, std::identity());
  add(0, {s0.error, s0.error}, std::identity());

  std::vector<Tensor> moduli;  // U of each scale so far, as [b, a, H, W].
  for (int j3 = 0; j3 < scales; ++j3) {
    if (options.edge) masks = without_edge(masks);
    const Averager mean(backend, masks);
    const Tensor w = first_order(backend, x, psi);
    const Tensor u = backend.bk_abs(w);
    add(1, mean.of(u), with_scale_axis);
    add(2, mean.of(backend.bk_distcomp(w)), with_scale_axis);

    moduli.push_back(backend.bk_reshape(matrix_transpose(u), {images, l, x.shape(1), x.shape(2)}));
    const auto [s3, s4] = second_order_sums(
        backend, {x, w, backend.bk_stack(moduli, -1), mean.weights()}, psi, options.shared);
    add(3, mean.of(s3), std::identity());
    add(4, mean.of(s4), [&](const Tensor& s) {
      return backend.bk_gather(backend.bk_reshape(s, {images, mask_count, -1, l, l, l}),
                               ordered_pairs(backend, j3 + 1), 2);
    });

    x = halved(backend, x);
    masks = halved(backend, masks);
    for (Tensor& modulus : moduli) modulus = halved(backend, modulus);
  }
  Scattering result;
  for (std::size_t order = 0; order < values.size(); ++order) {
    result.values[order] = backend.bk_concat(values[order], 2);
    result.errors[order] = backend.bk_concat(errors[order], 2);
  }
  return result;
}

Tensor as_stack(const Backend& backend, const Tensor& x, const std::string& what) {
  if (is_complex(x.dtype()))
    throw TypeError("scattering: the " + what + " must be real, not " + describe(x));
  if ((x.ndim() != 2 && x.ndim() != 3) || x.size() == 0)
    throw ValueError("scattering: the " + what + " must be [H, W] or a stack of those, not " +
                     describe(x));
  return backend.bk_cast(x.ndim() == 2 ? expand_dims(x) : x);
}

/// The most scales whose last still has a pixel to average.
int max_scales(std::int64_t side, bool edge) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(side / (edge ? 2 * reach + 1 : 1))));
}

int checked_scales(const Tensor& x, const ScatteringOptions& options) {
  if (options.orientations < 1 || options.orientations > max_orientations)
    throw ValueError("scattering: there may be 1 to " + std::to_string(max_orientations) +
                     " orientations, not " + std::to_string(options.orientations));
  const std::string image = "an image of " + std::to_string(x.shape(1)) + " rows and " +
                            std::to_string(x.shape(2)) + " columns";
  const int usual = scattering_scales(x.shape(1), x.shape(2), options.edge),
            most = max_scales(std::min(x.shape(1), x.shape(2)), options.edge);
  if (usual == 0) throw ValueError("scattering: " + image + " is too small. It needs 9 of each");
  const int scales = options.scales.value_or(usual);
  if (scales < 1 || scales > most)
    throw ValueError("scattering: " + image + " can have 1 to " + std::to_string(most) +
                     " scales, not " + std::to_string(scales));
  return scales;
}

}  // namespace

int scattering_scales(std::int64_t height, std::int64_t width, bool edge) {
  const std::int64_t side = std::min(height, width);
  return side < 9
             ? 0
             : std::min(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(side - 5))) - 2,
                        max_scales(side, edge));
}

Tensor halved(const Backend& backend, const Tensor& images) {
  const auto pairs = [&](const Tensor& x, int axis) {
    const std::int64_t stop = x.shape(axis) / 2 * 2;
    return slice_axis(x, axis, {0, stop, 2}) + slice_axis(x, axis, {1, stop, 2});
  };
  return pairs(pairs(backend.bk_tensor(images), -2), -1) * 0.25;
}

Scattering scattering(const Backend& backend, const Tensor& images,
                      const ScatteringOptions& options) {
  const Tensor x = as_stack(backend, images, "image");
  const int scales = checked_scales(x, options);
  if (!options.mask.has_value())
    return statistics(backend, x, backend.bk_ones({1, x.shape(1), x.shape(2)}), scales, options);

  const Tensor masks = as_stack(backend, options.mask, "mask");
  if (masks.shape(1) != x.shape(1) || masks.shape(2) != x.shape(2))
    throw ValueError("scattering: the mask " + describe(options.mask) +
                     " has not the size of the image " + describe(images));
  // A wavelet would spread a gap over its neighbours, so it is filled with the mean of the rest.
  const Tensor known = isfinite(x);
  const SumOptions keep{.keepdims = true, .dtype = x.dtype()};
  const Tensor filled =
      where(known, x, sum(where(known, x, 0), {1, 2}, keep) / maximum(sum(known, {1, 2}, keep), 1));
  const Tensor spoiled = any(logical_and(!backend.bk_expand_dims(known, 1), masks != 0), {2, 3});
  Scattering result = statistics(backend, filled, masks, scales, options);
  for (Coefficients* coefficients : {&result.values, &result.errors}) {
    for (Tensor& s : *coefficients)
      s = permute_dims(where(matrix_transpose(spoiled), NAN, permute_dims(s)));
  }
  return result;
}

Tensor scattering_loss(const Backend& backend, const Tensor& images, const Scattering& target,
                       const ScatteringOptions& options) {
  const Coefficients found = scattering(backend, images, options).values;
  Tensor total = 0;
  std::int64_t entries = 0;
  for (std::size_t order = 0; order < found.size(); ++order) {
    const Tensor &value = target.values[order], &error = target.errors[order];
    if (found[order].shape(2) != value.shape(2))
      throw ValueError("scattering: the target's statistics " + describe(value) +
                       " have other scales than " + describe(found[order]));
    const Tensor distances =
        backend.bk_distcomp((found[order] - value) * where(error == 0, 0, 1 / error));
    total += backend.bk_reduce_sum(distances);
    entries += distances.size();
  }
  return total / entries;
}

}  // namespace bk::workloads
