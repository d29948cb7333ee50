#pragma once

#include <cstdint>
#include <vector>

#include "bk/tensor.hpp"

/// Ops that copy elements into a new arrangement, with NumPy's meaning.
namespace bk {

/// Joins tensors along an axis that they have. Their other sizes must be equal; their dtypes
/// promote.
BK_API Tensor concat(const std::vector<Tensor>& parts, int axis = 0);
/// Joins tensors of one shape along a new axis, which is `axis` of the result.
BK_API Tensor stack(const std::vector<Tensor>& parts, int axis = 0);

/// Moves elements `shift` places along `axis`. Those that leave one end enter at the other.
BK_API Tensor roll(const Tensor& x, std::int64_t shift, int axis = 0);
/// Copies of the whole, so many along each axis. The shorter of the two shapes gets leading ones.
BK_API Tensor tile(const Tensor& x, const Shape& repetitions);
/// Repeats each position along `axis` `count` times: a b becomes a a b b.
BK_API Tensor repeat(const Tensor& x, std::int64_t count, int axis = 0);
/// Repeats each position along `axis` by its own count.
BK_API Tensor repeat(const Tensor& x, const std::vector<std::int64_t>& counts, int axis = 0);

/// `x` with `slice(x, slices)` replaced by `values`, which are broadcast and converted to fit.
BK_API Tensor slice_update(const Tensor& x, const std::vector<Slice>& slices, const Tensor& values);

/// The order of the axes of `meshgrid`'s results.
enum class GridIndexing : std::uint8_t {
  xy,  ///< Cartesian: as `ij`, with the first two axes swapped.
  ij,  ///< Axis i of the grid runs along vector i.
};

namespace qualified {

/// The matrices in the last two axes of `x`, with zeros above diagonal `k`. That is where column -
/// row is `k`, which is a number, or a tensor that broadcasts with `x`.
BK_API Tensor tril(const Tensor& x, const Tensor& k = 0);
/// The same, with zeros below diagonal `k`.
BK_API Tensor triu(const Tensor& x, const Tensor& k = 0);

/// The square matrix with the vector `x` on diagonal `k`, or that diagonal of the matrix `x`.
BK_API Tensor diag(const Tensor& x, std::int64_t k = 0);

/// `x = slice_update(x, slices, values)`. It reuses the memory of `x` if nothing else refers to it,
/// and then takes time only for the slices.
BK_API void slice_assign(Tensor& x, const std::vector<Slice>& slices, const Tensor& values);

/// For each vector, its coordinate at every point of the grid that they span. The results are
/// broadcast views, each in its vector's dtype. A tensor of another rank is flattened first.
BK_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                    GridIndexing indexing = GridIndexing::xy);

}  // namespace qualified

/// What lies beyond the ends of `a b c`.
enum class Boundary : std::uint8_t {
  zero,       ///< 0 0 | a b c | 0 0
  edge,       ///< a a | a b c | c c
  reflect,    ///< c b | a b c | b a
  symmetric,  ///< b a | a b c | c b
  wrap,       ///< b c | a b c | a b
};

/// The numbers of elements that are added `before` and `after` one axis.
struct Padding {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// `widths` has an entry for each axis. A width may exceed the axis.
BK_API Tensor pad(const Tensor& x, const std::vector<Padding>& widths,
                  Boundary boundary = Boundary::zero);
/// Pads with a 0-d `value`.
BK_API Tensor pad(const Tensor& x, const std::vector<Padding>& widths, const Tensor& value);

}  // namespace bk
