#pragma once

#include <cstdint>
#include <string_view>

#include "bk/dtype.hpp"

/// The kinds of work that factorise matrices and solve with them. Each operand and result has a
/// first axis of `count` independent problems, and is row-major. The `dtype` is float32, float64,
/// complex64 or complex128. A' is the conjugate transpose of A. No values are an error. Each kind
/// has a `name` of its own.
namespace bk::plugin {

/// From a [n, n], the lower triangular L with L L' = (a + a') / 2, and a bool that is true if that
/// is not positive definite. All of L is then NaN.
struct Cholesky {
  static constexpr std::string_view name = "Cholesky factorisation";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t n = 0;

  friend bool operator==(const Cholesky&, const Cholesky&) = default;
};

/// Gaussian elimination of a [m, n] with partial pivoting, as by LAPACK's getrf. It gives L and U
/// in one [m, n], without L's diagonal of ones; the int64 row of `a` that each row of L U equals;
/// and a bool that is true if that permutation is odd. A column with no pivot leaves a zero on the
/// diagonal.
struct Lu {
  static constexpr std::string_view name = "LU factorisation";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t m = 0;
  std::int64_t n = 0;

  friend bool operator==(const Lu&, const Lu&) = default;
};

/// From a [n, n] and b [n, columns], the x with T x = b, where T is a triangle of `a`. The rest of
/// `a` is not read.
struct TriangularSolve {
  static constexpr std::string_view name = "triangular solve";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t n = 0;
  std::int64_t columns = 0;
  bool lower = false;          ///< Whether T is the lower triangle.
  bool adjoint = false;        ///< Whether it solves T' x = b instead.
  bool unit_diagonal = false;  ///< Whether T has ones in place of the diagonal of `a`.

  friend bool operator==(const TriangularSolve&, const TriangularSolve&) = default;
};

/// From a [n, n] and b [n, columns], the x with a x = b, and a bool that is true if a pivot was 0.
/// It is a shortcut, and so not among BK_WORK_KINDS: if it is declined, Lu and TriangularSolve
/// serve.
struct Solve {
  static constexpr std::string_view name = "solve";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t n = 0;
  std::int64_t columns = 0;

  friend bool operator==(const Solve&, const Solve&) = default;
};

/// From a [m, n], Q [m, k] with orthonormal columns and the upper triangular R [k, n] with a real
/// diagonal, for which Q R = a.
struct Qr {
  static constexpr std::string_view name = "QR factorisation";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;  ///< The lesser of m and n, or m.

  friend bool operator==(const Qr&, const Qr&) = default;
};

// The two below give NaN throughout for a matrix that is not finite, or if they do not converge.

/// From a Hermitian [n, n], its real eigenvalues in ascending order and, if `vectors`, a unitary
/// matrix with an eigenvector in each column.
struct Eigh {
  static constexpr std::string_view name = "Hermitian eigendecomposition";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t n = 0;
  bool vectors = true;

  friend bool operator==(const Eigh&, const Eigh&) = default;
};

/// From a [m, n] with m >= n, its real singular values in descending order and, unless k is 0,
/// U [m, k] and V' [n, n].
struct Svd {
  static constexpr std::string_view name = "singular value decomposition";

  DType dtype = float32;
  std::int64_t count = 0;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;  ///< 0, n or m.

  friend bool operator==(const Svd&, const Svd&) = default;
};

}  // namespace bk::plugin
