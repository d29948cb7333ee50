// The ordering and the factorisation are Eigen's.

#include "src/linalg/cholesky_analysis.hpp"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <array>
#include <complex>
#include <numeric>

namespace bk::detail {
namespace {

using Eigen::numext::conj;
using std::int64_t;

template <class T>
using Sparse = Eigen::SparseMatrix<T, Eigen::ColMajor, int64_t>;
template <class T>
using Factorization =
    Eigen::SimplicialLLT<Sparse<T>, Eigen::Upper, Eigen::NaturalOrdering<int64_t>>;

template <class T>
Eigen::Map<const Sparse<T>> as_matrix(const CholeskyAnalysis::Columns& pattern, const T* values) {
  const auto n = std::ssize(pattern.starts) - 1;
  return {n, n, std::ssize(pattern.rows), pattern.starts.data(), pattern.rows.data(), values};
}

/// From the column, the row and a tag for each entry. It sorts them, and keeps the tags apart.
CholeskyAnalysis::Columns compressed(int64_t n, std::vector<std::array<int64_t, 3>> entries,
                                     CholeskyAnalysis::Indices& tags) {
  std::ranges::sort(entries);
  CholeskyAnalysis::Columns columns{CholeskyAnalysis::Indices(n + 1), {}};
  tags.clear();
  for (const auto& [column, row, tag] : entries) {
    ++columns.starts[column + 1];
    columns.rows.push_back(row);
    tags.push_back(tag);
  }
  std::partial_sum(columns.starts.begin(), columns.starts.end(), columns.starts.begin());
  return columns;
}

}  // namespace

CholeskyAnalysis::CholeskyAnalysis(int64_t size, const Indices& places) : n(size), position(size) {
  const auto reorder = [&] {
    Indices on_diagonal(n, -1);
    std::vector<std::array<int64_t, 3>> entries;
    for (int64_t i = 0; 2 * i < std::ssize(places); ++i) {
      const int64_t row = position[places[2 * i]], column = position[places[2 * i + 1]];
      if (row == column) on_diagonal[row] = i;
      if (row < column) entries.push_back({column, row, i});
    }
    for (int64_t i = 0; i < n; ++i) entries.push_back({i, i, on_diagonal[i]});
    upper = compressed(n, std::move(entries), sources);
    // The identity, with zeros stored in the other places.
    std::vector<double> values(upper.rows.size());
    for (int64_t i = 1; i <= n; ++i) values[upper.starts[i] - 1] = 1;
    return Sparse<double>(as_matrix(upper, values.data()));
  };
  std::iota(position.begin(), position.end(), 0);
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int64_t> order;
  Eigen::AMDOrdering<int64_t>()(reorder(), order);
  for (int64_t i = 0; i < n; ++i) position[order.indices()[i]] = i;

  const Factorization<double> symbolic(reorder());
  const Sparse<double>& l = symbolic.matrixL().nestedExpression();
  lower = {{l.outerIndexPtr(), l.outerIndexPtr() + n + 1},
           {l.innerIndexPtr(), l.innerIndexPtr() + l.nonZeros()}};
  for (std::size_t i = 0; i < places.size(); i += 2) {
    const int64_t row = position[places[i]], column = position[places[i + 1]];
    const auto [least, most] = std::minmax(row, column);
    const auto first = lower.rows.begin();
    const int64_t at =
        std::lower_bound(first + lower.starts[least], first + lower.starts[least + 1], most) -
        first;
    places_in_factor.push_back(row >= column ? at : ~at);
  }
}

template <class T>
bool CholeskyAnalysis::factorize(const T* values, T* factor) const {
  std::vector<T> entries;
  entries.reserve(sources.size());
  for (const int64_t source : sources) entries.push_back(source < 0 ? T(0) : values[source]);
  const Factorization<T> result(Sparse<T>(as_matrix(upper, entries.data())));
  const Sparse<T>& l = result.matrixL().nestedExpression();
  const auto has_pivot = [&](int64_t start) { return std::real(l.valuePtr()[start]) > 0; };
  const bool definite = result.info() == Eigen::Success &&
                        std::all_of(lower.starts.begin(), lower.starts.end() - 1, has_pivot);
  for (int64_t i = 0; i < std::ssize(lower.rows); ++i)
    factor[i] = definite ? l.valuePtr()[i] : T(NAN);
  return definite;
}

template <class T>
void CholeskyAnalysis::solve(const T* factor, const T* b, T* x, int64_t columns) const {
  const auto l = as_matrix(lower, factor);
  Eigen::Matrix<T, Eigen::Dynamic, 1> v(n);
  for (int64_t column = 0; column < columns; ++column) {
    // Eigen passes over zeros, which would hide a failed factorisation.
    if (factor[0] != factor[0]) {
      v.setConstant(factor[0]);
    } else {
      for (int64_t i = 0; i < n; ++i) v[position[i]] = b[i * columns + column];
      l.template triangularView<Eigen::Lower>().solveInPlace(v);
      l.adjoint().template triangularView<Eigen::Upper>().solveInPlace(v);
    }
    for (int64_t i = 0; i < n; ++i) x[i * columns + column] = v[position[i]];
  }
}

// Takahashi's recurrence. The inverse Z satisfies Z L = inv(L'), which is upper triangular. So each
// column of Z on the pattern of L follows from later columns on that pattern.
template <class T>
void CholeskyAnalysis::invert_on_pattern(const T* factor, T* values) const {
  std::vector<T> z(lower.rows.size());
  for (int64_t j = n - 1; j >= 0; --j) {
    const int64_t pivot = lower.starts[j], end = lower.starts[j + 1];
    for (int64_t p = pivot + 1; p < end; ++p) {
      // Column rows[p] has every later row that column j has.
      int64_t at = lower.starts[lower.rows[p]];
      z[p] += z[at] * factor[p];
      for (int64_t q = p + 1; q < end; ++q) {
        while (lower.rows[at] != lower.rows[q]) ++at;
        z[q] += z[at] * factor[p];
        z[p] += conj(z[at]) * factor[q];
      }
    }
    const double inverse = 1 / std::real(factor[pivot]);
    double total = inverse;
    for (int64_t p = pivot + 1; p < end; ++p) {
      z[p] *= -inverse;
      total -= std::real(conj(z[p]) * factor[p]);
    }
    z[pivot] = total * inverse;
  }
  for (const int64_t at : places_in_factor) *values++ = at >= 0 ? z[at] : conj(z[~at]);
}

#define BK_INSTANTIATE(Type)                                                                      \
  template bool CholeskyAnalysis::factorize<Type>(const Type*, std::add_pointer_t<Type>) const;   \
  template void CholeskyAnalysis::solve<Type>(const Type*, const Type*, std::add_pointer_t<Type>, \
                                              int64_t) const;                                     \
  template void CholeskyAnalysis::invert_on_pattern<Type>(const Type*, std::add_pointer_t<Type>)  \
      const;
BK_INSTANTIATE(double)
BK_INSTANTIATE(std::complex<double>)
#undef BK_INSTANTIATE

}  // namespace bk::detail
