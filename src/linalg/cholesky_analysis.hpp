#pragma once

#include <cstdint>
#include <vector>

namespace bk::detail {

/// What the Cholesky factors of all matrices with one symmetric pattern share: an ordering that
/// keeps the fill low, and the pattern of L. Its methods work on the host, for T = double or
/// std::complex<double>. A matrix is its values, in the order of the pattern's entries.
struct CholeskyAnalysis {
  using Indices = std::vector<std::int64_t>;

  /// Compressed columns, each with its rows in ascending order.
  struct Columns {
    Indices starts;
    Indices rows;
  };

  /// `places` has the row and then the column of each entry.
  CholeskyAnalysis(std::int64_t size, const Indices& places);

  /// Writes the entries of L, or NaN and gives false if the matrix is not positive definite.
  template <class T>
  bool factorize(const T* values, T* factor) const;
  /// b and x are row-major [n, columns].
  template <class T>
  void solve(const T* factor, const T* b, T* x, std::int64_t columns) const;
  /// Writes the entries of the inverse that lie on the matrix's own pattern.
  template <class T>
  void invert_on_pattern(const T* factor, T* values) const;

  std::int64_t n;
  Indices position;  ///< Of each row, once they are reordered.
  /// The upper triangle of the reordered matrix with its whole diagonal, and the entry of the
  /// matrix that each of its own is, or -1.
  Columns upper;
  Indices sources;
  Columns lower;  ///< L. The first entry of a column is on the diagonal.
  /// For each entry of the matrix, its place in L, or the complement of that of its mirror image.
  Indices places_in_factor;
};

}  // namespace bk::detail
