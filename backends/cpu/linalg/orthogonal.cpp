// QR, the Hermitian eigendecomposition and the SVD, by LAPACK on column-major copies.

#include <algorithm>
#include <climits>
#include <cmath>

#include "linalg/lapack.hpp"
#include "linalg/matrix.hpp"
#include "work.hpp"

namespace bk::cpu::linalg {
namespace {

/// LAPACK counts its workspace, of up to about 7 n^2 numbers, in int.
constexpr int64_t max_spectral_side = 16384;

/// The size that a query of the workspace has left in its first element. It is a little more, since
/// a float may have rounded it down.
template <class T>
int queried_size(T first) {
  return static_cast<int>(std::min(std::real(first) * 1.000001 + 1, 1.0 * INT_MAX));
}

/// LAPACK may print, or never end, if it is given infinities or NaN.
template <class T>
bool all_finite(const T* x, int64_t size) {
  const auto* parts = reinterpret_cast<const RealOf<T>*>(x);
  int64_t others = 0;
  for (int64_t i = 0; i < size * (is_complex_type<T> ? 2 : 1); ++i) others += parts[i] * 0 != 0;
  return others == 0;
}

/// Writes a column-major result as a row-major one, or NaN.
template <class T>
void store_result(bool succeeded, const T* columns, int64_t m, int64_t n, T* result) {
  if (succeeded) return copy_transposed(columns, m, n, m, result, n);
  std::fill_n(result, m * n, T(NAN));
}

template <class T>
void run_items(const plugin::Qr& work, Context& context, const plugin::Arguments& arguments,
               int64_t begin, int64_t end) {
  int m = static_cast<int>(work.m), n = static_cast<int>(work.n), k = static_cast<int>(work.k);
  int reflections = std::min(m, n), size = -1, info = 0;
  const Array<T> a(context, work.m * std::max(n, k)), tau(context, reflections);
  const auto reflect = [&](T* space) {
    blas::for_type<T>(lapack::sgeqrf_, lapack::dgeqrf_, lapack::cgeqrf_, lapack::zgeqrf_)(
        &m, &n, a.data(), &m, tau.data(), space, &size, &info);
  };
  const auto form_q = [&](T* space) {
    blas::for_type<T>(lapack::sorgqr_, lapack::dorgqr_, lapack::cungqr_, lapack::zungqr_)(
        &m, &k, &reflections, a.data(), &m, tau.data(), space, &size, &info);
  };
  T first{}, second{};
  reflect(&first);
  form_q(&second);
  size = std::max(queried_size(first), queried_size(second));
  const Array<T> space(context, size);
  for (int64_t item = begin; item < end; ++item) {
    copy_transposed(item_of<T>(arguments, 0, item, work.m * n), n, m, n, a.data(), m);
    reflect(space.data());
    T* r = item_of<T>(arguments, 2, item, work.k * n);
    copy_transposed(a.data(), m, n, k, r, n);
    for (int64_t i = 1; i < k; ++i) std::fill_n(r + i * n, std::min(i, work.n), T(0));
    form_q(space.data());
    store_result(true, a.data(), m, k, item_of<T>(arguments, 1, item, work.m * k));
  }
}

template <class T>
void run_items(const plugin::Eigh& work, Context& context, const plugin::Arguments& arguments,
               int64_t begin, int64_t end) {
  using Real = RealOf<T>;
  int n = static_cast<int>(work.n), size = -1, real_size = -1, integer_size = -1, info = 0;
  const Array<T> a(context, work.n * n);
  const char* job = work.vectors ? "V" : "N";
  const auto decompose = [&](Real* values, T* space, Real* reals, int* integers) {
    const auto routine =
        blas::for_type<T>(lapack::ssyevd_, lapack::dsyevd_, lapack::cheevd_, lapack::zheevd_);
    if constexpr (is_complex_type<T>) {
      routine(job, "L", &n, a.data(), &n, values, space, &size, reals, &real_size, integers,
              &integer_size, &info, 1, 1);
    } else {
      routine(job, "L", &n, a.data(), &n, values, space, &size, integers, &integer_size, &info, 1,
              1);
    }
    return info == 0;
  };
  T first{};
  Real first_real{};
  int first_integer = 0;
  decompose(&first_real, &first, &first_real, &first_integer);
  const Array<T> space(context, size = queried_size(first));
  const Array<Real> reals(context, real_size = queried_size(first_real));
  const Array<int> integers(context, integer_size = first_integer);
  for (int64_t item = begin; item < end; ++item) {
    const T* given = item_of<T>(arguments, 0, item, work.n * n);
    // The transpose of a Hermitian matrix is its conjugate.
    std::transform(given, given + work.n * n, a.data(), conjugate<T>);
    Real* values = item_of<Real>(arguments, 1, item, n);
    const bool done = all_finite(a.data(), work.n * n) &&
                      decompose(values, space.data(), reals.data(), integers.data());
    if (!done) std::fill_n(values, n, NAN);
    if (work.vectors)
      store_result(done, a.data(), n, n, item_of<T>(arguments, 2, item, work.n * n));
  }
}

template <class T>
void run_items(const plugin::Svd& work, Context& context, const plugin::Arguments& arguments,
               int64_t begin, int64_t end) {
  using Real = RealOf<T>;
  int m = static_cast<int>(work.m), n = static_cast<int>(work.n), size = -1, info = 0;
  const bool vectors = work.k != 0;
  const Array<T> a(context, work.m * n), u(context, work.m * work.k),
      vh(context, vectors ? work.n * n : 0);
  // These two sizes are from the manual of zgesdd.
  const int64_t per_column = vectors ? std::max(5 * work.n + 7, 2 * (work.m + n) + 1) : 7;
  const Array<Real> reals(context, is_complex_type<T> ? per_column * n : 0);
  const Array<int> integers(context, 8 * work.n);
  const char* job = !vectors ? "N" : work.k == n ? "S" : "A";
  const auto decompose = [&](Real* values, T* space) {
    const auto routine =
        blas::for_type<T>(lapack::sgesdd_, lapack::dgesdd_, lapack::cgesdd_, lapack::zgesdd_);
    if constexpr (is_complex_type<T>) {
      routine(job, &m, &n, a.data(), &m, values, u.data(), &m, vh.data(), &n, space, &size,
              reals.data(), integers.data(), &info, 1);
    } else {
      routine(job, &m, &n, a.data(), &m, values, u.data(), &m, vh.data(), &n, space, &size,
              integers.data(), &info, 1);
    }
    return info == 0;
  };
  T first{};
  decompose(reals.data(), &first);
  const Array<T> space(context, size = queried_size(first));
  for (int64_t item = begin; item < end; ++item) {
    copy_transposed(item_of<T>(arguments, 0, item, work.m * n), n, m, n, a.data(), m);
    Real* values = item_of<Real>(arguments, 1, item, n);
    const bool done = all_finite(a.data(), work.m * n) && decompose(values, space.data());
    if (!done) std::fill_n(values, n, NAN);
    if (!vectors) continue;
    store_result(done, u.data(), m, work.k, item_of<T>(arguments, 2, item, work.m * work.k));
    store_result(done, vh.data(), n, n, item_of<T>(arguments, 3, item, work.n * n));
  }
}

template <class Kind>
std::unique_ptr<plugin::Work> prepare_for_lapack(const Kind& work, int64_t m, Context& context) {
  if (std::max(m, work.n) > blas::max_size) return nullptr;
  const double multiplications = 4.0 * m * work.n * std::min(m, work.n);
  return work_for(work.dtype, [&]<class T>(T) -> Launch {
    return [work, multiplications, &context](const plugin::Arguments& arguments) {
      for_items(context, work.count, multiplications, [&](int64_t begin, int64_t end) {
        run_items<T>(work, context, arguments, begin, end);
      });
    };
  });
}

void require_spectral_size(std::string_view kind, int64_t n, bool vectors) {
  if (vectors && n > max_spectral_side)
    throw ValueError("the cpu backend's " + std::string(kind) + " finds at most " +
                     std::to_string(max_spectral_side) + " vectors, and not " + std::to_string(n));
}

}  // namespace
}  // namespace bk::cpu::linalg

namespace bk::cpu {

std::unique_ptr<plugin::Work> prepare(const plugin::Qr& work, Context& context) {
  return linalg::prepare_for_lapack(work, work.m, context);
}

std::unique_ptr<plugin::Work> prepare(const plugin::Eigh& work, Context& context) {
  linalg::require_spectral_size(plugin::Eigh::name, work.n, work.vectors);
  return linalg::prepare_for_lapack(work, work.n, context);
}

std::unique_ptr<plugin::Work> prepare(const plugin::Svd& work, Context& context) {
  linalg::require_spectral_size(plugin::Svd::name, work.n, work.k != 0);
  return linalg::prepare_for_lapack(work, work.m, context);
}

}  // namespace bk::cpu
