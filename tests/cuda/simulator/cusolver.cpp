// cuSOLVER's dense routines, by LAPACK on complex copies of the same precision.

#include <cusolverDn.h>

#include <algorithm>
#include <vector>

#include "simulator.hpp"

using namespace bk::simulator;

struct cusolverDnContext {
  int device = current_device();
  cudaStream_t stream = nullptr;
};
struct cusolverDnParams {};

extern "C" {
using Text = const char*;
using Potrf = void(Text, int*, void*, int*, int*, size_t);
using Getrf = void(int*, int*, void*, int*, int*, int*);
using Geqr2 = void(int*, int*, void*, int*, void*, void*, int*);
using Ung2r = void(int*, int*, int*, void*, int*, void*, void*, int*);
using Heev = void(Text, Text, int*, void*, int*, void*, void*, int*, void*, int*, size_t, size_t);
using Gesvd = void(Text, Text, int*, int*, void*, int*, void*, void*, int*, void*, int*, void*,
                   int*, void*, int*, size_t, size_t);
// NOLINTBEGIN(readability-identifier-naming)
Potrf cpotf2_, zpotf2_;
Getrf cgetf2_, zgetf2_;
Geqr2 cgeqr2_, zgeqr2_;
Ung2r cung2r_, zung2r_;
Heev cheev_, zheev_;
Gesvd cgesvd_, zgesvd_;
// NOLINTEND(readability-identifier-naming)
}

namespace {

constexpr size_t workspace_bytes = 512;

template <class T>
using RealOf = decltype(std::real(T()));

template <class T, class Routine>
Routine* by_precision(Routine* in_single, Routine* in_double) {
  return sizeof(RealOf<T>) == 4 ? in_single : in_double;
}

/// A complex copy of an array, which is written back when it goes.
template <class T>
class Copy {
 public:
  Copy(T* elements, int64_t count) : elements_(elements), copy_(elements, elements + count) {}
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() {
    for (const auto& z : copy_) {
      if constexpr (std::is_class_v<T>) {
        *elements_++ = z;
      } else {
        *elements_++ = z.real();
      }
    }
  }

  void* data() { return copy_.data(); }

 private:
  T* elements_;
  std::vector<std::complex<RealOf<T>>> copy_;
};

/// More than any of these routines needs, in any type.
std::vector<std::complex<double>> room_for(int m, int n) {
  return std::vector<std::complex<double>>(8 * (static_cast<size_t>(m) + n));
}

cudaDataType real_type(cudaDataType type) {
  return type == CUDA_R_64F || type == CUDA_C_64F ? CUDA_R_64F : CUDA_R_32F;
}

template <class T>
void require_finite(const T* a, int64_t count) {
  if (!std::all_of(a, a + count, [](T x) { return std::isfinite(std::abs(x)); }))
    spoil(cudaErrorLaunchFailure,
          "cuSOLVER's iterations need not end on values that are not finite");
}

cusolverStatus_t sizes(size_t* on_device, size_t* on_host) {
  *on_device = workspace_bytes;
  *on_host = 0;
  return CUSOLVER_STATUS_SUCCESS;
}

struct Call {
  /// Checks what all routines share. `prepare` takes the matrix, and gives a function of `info`.
  template <class Prepare>
  cusolverStatus_t run(Prepare prepare) const {
    return call(CUSOLVER_STATUS_INVALID_VALUE, [&] {
      require(handle->device == current_device(), "the handle's device must be current");
      require(m > 0 && n > 0 && lda == m, "the simulator lacks empty matrices and gaps");
      require(type == compute_type, "the compute type does not suit the matrix");
      require(bytes >= workspace_bytes, "the workspace is less than the query gave");
      translate(workspace, bytes);
      visit_type(type, [&]<class T>(T) {
        enqueue(handle->stream, [work = prepare(elements<T>(a, m * n)),
                                 status = elements<int>(info, 1)]() mutable { work(status); });
      });
    });
  }

  cusolverDnHandle_t handle;
  int64_t m, n;
  cudaDataType type;
  void* a;
  int64_t lda;
  cudaDataType compute_type;
  void* workspace;
  size_t bytes;
  int* info;
};

cusolverStatus_t form_q(const Call& given, int k, const void* tau) {
  return given.run([&]<class T>(T* a) {
    require(given.m >= given.n && given.n >= k, "orgqr needs m >= n >= k");
    return [a, k, m = int(given.m), n = int(given.n),
            factors = elements<T>(tau, k)](int* info) mutable {
      by_precision<T>(cung2r_, zung2r_)(&m, &n, &k, Copy(a, int64_t{m} * n).data(), &m,
                                        Copy(factors, k).data(), room_for(m, n).data(), info);
    };
  });
}

}  // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) {
  *params = new cusolverDnParams;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
  delete params;
  return CUSOLVER_STATUS_SUCCESS;
}

// The parameters have short names here, and none where they are not read.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                             cublasFillMode_t, int64_t, cudaDataType, const void*,
                                             int64_t, cudaDataType, size_t* on_device,
                                             size_t* on_host) {
  return sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cublasFillMode_t uplo, int64_t side, cudaDataType type,
                                  void* matrix, int64_t lda, cudaDataType compute, void* space,
                                  size_t bytes, void*, size_t, int* status) {
  return Call{handle, side, side, type, matrix, lda, compute, space, bytes, status}.run(
      [&]<class T>(T* a) {
        return [a, n = int(side), lower = uplo == CUBLAS_FILL_MODE_LOWER](int* info) mutable {
          by_precision<T>(cpotf2_, zpotf2_)(lower ? "L" : "U", &n, Copy(a, int64_t{n} * n).data(),
                                            &n, info, 1);
        };
      });
}

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t,
                                             int64_t, cudaDataType, const void*, int64_t,
                                             cudaDataType, size_t* on_device, size_t* on_host) {
  return sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t rows,
                                  int64_t columns, cudaDataType type, void* matrix, int64_t lda,
                                  int64_t* ipiv, cudaDataType compute, void* space, size_t bytes,
                                  void*, size_t, int* status) {
  return Call{handle, rows, columns, type, matrix, lda, compute, space, bytes, status}.run(
      [&]<class T>(T* a) {
        return [a, m = int(rows), n = int(columns),
                pivots = elements<int64_t>(ipiv, std::min(rows, columns))](int* info) mutable {
          std::vector<int> swaps(std::min(m, n));
          by_precision<T>(cgetf2_, zgetf2_)(&m, &n, Copy(a, int64_t{m} * n).data(), &m,
                                            swaps.data(), info);
          std::ranges::copy(swaps, pivots);
        };
      });
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t,
                                             int64_t, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType,
                                             size_t* on_device, size_t* on_host) {
  return sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t rows,
                                  int64_t columns, cudaDataType type, void* matrix, int64_t lda,
                                  cudaDataType tau_type, void* tau, cudaDataType compute,
                                  void* space, size_t bytes, void*, size_t, int* status) {
  return Call{handle, rows, columns, type, matrix, lda, compute, space, bytes, status}.run(
      [&]<class T>(T* a) {
        require(tau_type == type, "tau must have the type of the matrix");
        return [a, m = int(rows), n = int(columns),
                factors = elements<T>(tau, std::min(rows, columns))](int* info) mutable {
          by_precision<T>(cgeqr2_, zgeqr2_)(&m, &n, Copy(a, int64_t{m} * n).data(), &m,
                                            Copy(factors, std::min(m, n)).data(),
                                            room_for(m, n).data(), info);
        };
      });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BK_ORGQR(name, T, type)                                                                  \
  cusolverStatus_t name##_bufferSize(cusolverDnHandle_t, int, int, int, const T*, int, const T*, \
                                     int* size) {                                                \
    *size = workspace_bytes / sizeof(T);                                                         \
    return CUSOLVER_STATUS_SUCCESS;                                                              \
  }                                                                                              \
  cusolverStatus_t name(cusolverDnHandle_t handle, int m, int n, int k, T* a, int lda,           \
                        const T* tau, T* space, int size, int* info) {                           \
    return form_q({handle, m, n, type, a, lda, type, space, size * sizeof(T), info}, k, tau);    \
  }
// NOLINTEND(bugprone-macro-parentheses)
BK_ORGQR(cusolverDnSorgqr, float, CUDA_R_32F)
BK_ORGQR(cusolverDnDorgqr, double, CUDA_R_64F)
BK_ORGQR(cusolverDnCungqr, cuComplex, CUDA_C_32F)
BK_ORGQR(cusolverDnZungqr, cuDoubleComplex, CUDA_C_64F)

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t,
                                             cusolverEigMode_t, cublasFillMode_t, int64_t,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             const void*, cudaDataType, size_t* on_device,
                                             size_t* on_host) {
  return sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cusolverEigMode_t job, cublasFillMode_t uplo, int64_t side,
                                  cudaDataType type, void* matrix, int64_t lda,
                                  cudaDataType values_type, void* w, cudaDataType compute,
                                  void* space, size_t bytes, void*, size_t, int* status) {
  return Call{handle, side, side, type, matrix, lda, compute, space, bytes, status}.run(
      [&]<class T>(T* a) {
        require(values_type == real_type(type),
                "the eigenvalues must be real, in the matrix's precision");
        return [=, n = int(side), values = elements<RealOf<T>>(w, side)](int* info) mutable {
          require_finite(a, side * side);
          int size = 8 * n;
          by_precision<T>(cheev_, zheev_)(
              job == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N",
              uplo == CUBLAS_FILL_MODE_LOWER ? "L" : "U", &n, Copy(a, side * side).data(), &n,
              values, room_for(n, n).data(), &size, room_for(n, n).data(), info, 1, 1);
        };
      });
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, signed char,
                                             signed char, int64_t, int64_t, cudaDataType,
                                             const void*, int64_t, cudaDataType, const void*,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             const void*, int64_t, cudaDataType, size_t* on_device,
                                             size_t* on_host) {
  return sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char jobu,
                                  signed char jobvt, int64_t rows, int64_t columns,
                                  cudaDataType type, void* matrix, int64_t lda,
                                  cudaDataType values_type, void* s, cudaDataType u_type,
                                  void* left, int64_t ldu, cudaDataType vt_type, void* right,
                                  int64_t ldvt, cudaDataType compute, void* space, size_t bytes,
                                  void*, size_t, int* status) {
  return Call{handle, rows, columns, type, matrix, lda, compute, space, bytes, status}.run(
      [&]<class T>(T* a) {
        require(rows >= columns, "gesvd takes no matrix with more columns than rows");
        require(values_type == real_type(type) && u_type == type && vt_type == type,
                "the types do not suit the matrix");
        require(jobu == jobvt && ldu == rows && ldvt == columns,
                "the simulator lacks this job, or gaps");
        const int64_t u_size = jobu == 'N' ? 0 : rows * (jobu == 'A' ? rows : columns);
        const int64_t vt_size = jobu == 'N' ? 0 : columns * columns;
        T* u = u_size == 0 ? nullptr : elements<T>(left, u_size);
        T* vt = u_size == 0 ? nullptr : elements<T>(right, vt_size);
        return [=, m = int(rows), n = int(columns), job = char(jobu),
                values = elements<RealOf<T>>(s, columns)](int* info) mutable {
          require_finite(a, rows * columns);
          int size = 8 * m;
          by_precision<T>(cgesvd_, zgesvd_)(&job, &job, &m, &n, Copy(a, rows * columns).data(), &m,
                                            values, Copy(u, u_size).data(), &m,
                                            Copy(vt, vt_size).data(), &n, room_for(m, n).data(),
                                            &size, room_for(m, n).data(), info, 1, 1);
        };
      });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
