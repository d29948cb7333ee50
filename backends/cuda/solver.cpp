#include "solver.hpp"

#include <climits>
#include <vector>

#define BK_CUSOLVER(name) BK_VENDOR(cusolver, CUSOLVER_VER_MAJOR, name)

namespace bk::cuda {
namespace {

void check_cusolver(cusolverStatus_t status, std::string_view action) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("cuSOLVER could not {}: status {}", action, static_cast<int>(status));
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) throw MemoryError(message);
  throw BackendError(message);
}

struct SolverWorkspace {
  void* device = nullptr;
  std::size_t device_bytes = 0;
  void* host = nullptr;
  std::size_t host_bytes = 0;
};

}  // namespace

void Solver::close(cusolverDnHandle_t handle) { BK_CUSOLVER(cusolverDnDestroy)(handle); }
void Solver::close_options(cusolverDnParams_t options) {
  BK_CUSOLVER(cusolverDnDestroyParams)(options);
}

void Solver::open() {
  cusolverDnParams_t options = nullptr;
  check_cusolver(BK_CUSOLVER(cusolverDnCreateParams)(&options), "start");
  options_.reset(options);
  cusolverDnHandle_t handle = nullptr;
  check_cusolver(BK_CUSOLVER(cusolverDnCreate)(&handle), "start");
  Owned<cusolverDnHandle_t, close> owner(handle);
  check_cusolver(BK_CUSOLVER(cusolverDnSetStream)(handle, context_.stream()), "take the stream");
  handle_ = std::move(owner);
}

/// `query` sets the sizes of a workspace, with which `call` then does each item.
template <class Query, class Call>
void Solver::for_each_item(std::string_view action, std::int64_t count, Query query, Call call) {
  const std::lock_guard lock(mutex_);
  if (!handle_) open();
  SolverWorkspace space;
  check_cusolver(query(space), action);
  const Scratch on_device(context_, static_cast<std::int64_t>(space.device_bytes));
  std::vector<std::byte> on_host(space.host_bytes);
  space.device = on_device.get();
  space.host = on_host.data();
  for (std::int64_t item = 0; item < count; ++item) {
    check_cusolver(call(item, space), action);
    context_.count_launch();
    // The manual does not say that the host's workspace is free when the call returns.
    if (!on_host.empty()) check(cudaStreamSynchronize(context_.stream()), action);
  }
}

void Solver::potrf(const ColumnMajor& a, int* info) {
  const cudaDataType type = vendor_type(a.dtype);
  for_each_item(
      "find a Cholesky factor", a.count,
      [&](SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXpotrf_bufferSize)(
            handle_.get(), options_.get(), CUBLAS_FILL_MODE_UPPER, a.rows, type, a.memory, a.rows,
            type, &w.device_bytes, &w.host_bytes);
      },
      [&](std::int64_t i, const SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXpotrf)(handle_.get(), options_.get(), CUBLAS_FILL_MODE_UPPER,
                                             a.rows, type, a.item(i), a.rows, type, w.device,
                                             w.device_bytes, w.host, w.host_bytes, info + i);
      });
}

void Solver::getrf(const ColumnMajor& a, std::int64_t* pivots, int* info) {
  const cudaDataType type = vendor_type(a.dtype);
  for_each_item(
      "find an LU factorisation", a.count,
      [&](SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgetrf_bufferSize)(handle_.get(), options_.get(), a.rows,
                                                        a.columns, type, a.memory, a.rows, type,
                                                        &w.device_bytes, &w.host_bytes);
      },
      [&](std::int64_t i, const SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgetrf)(
            handle_.get(), options_.get(), a.rows, a.columns, type, a.item(i), a.rows,
            pivots + i * std::min(a.rows, a.columns), type, w.device, w.device_bytes, w.host,
            w.host_bytes, info + i);
      });
}

void Solver::geqrf(const ColumnMajor& a, void* tau, int* info) {
  const cudaDataType type = vendor_type(a.dtype);
  for_each_item(
      "find a QR factorisation", a.count,
      [&](SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgeqrf_bufferSize)(handle_.get(), options_.get(), a.rows,
                                                        a.columns, type, a.memory, a.rows, type,
                                                        tau, type, &w.device_bytes, &w.host_bytes);
      },
      [&](std::int64_t i, const SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgeqrf)(
            handle_.get(), options_.get(), a.rows, a.columns, type, a.item(i), a.rows, type,
            advanced(tau, i * std::min(a.rows, a.columns), a.dtype), type, w.device, w.device_bytes,
            w.host, w.host_bytes, info + i);
      });
}

// This routine has a name for each type, and counts in int.
void Solver::orgqr(const ColumnMajor& a, std::int64_t reflections, void* tau, int* info) {
  if (a.rows * a.columns > INT_MAX)
    throw ValueError("qr: on cuda, Q may have at most 2^31 - 1 elements");
  const auto m = static_cast<int>(a.rows), n = static_cast<int>(a.columns),
             k = static_cast<int>(reflections);
  const auto run = [&]<class T>(T, auto query, auto call) {
    int size = 0;
    for_each_item(
        "form the Q of a QR factorisation", a.count,
        [&](SolverWorkspace& w) {
          const cusolverStatus_t status = query(handle_.get(), m, n, k, static_cast<T*>(a.memory),
                                                m, static_cast<T*>(tau), &size);
          w.device_bytes = size * sizeof(T);
          return status;
        },
        [&](std::int64_t i, const SolverWorkspace& w) {
          return call(handle_.get(), m, n, k, static_cast<T*>(a.item(i)), m,
                      static_cast<T*>(tau) + i * k, static_cast<T*>(w.device), size, info + i);
        });
  };
#define BK_ROUTINE(name) BK_CUSOLVER(name##_bufferSize), BK_CUSOLVER(name)
  switch (a.dtype) {
    case float32: return run(float{}, BK_ROUTINE(cusolverDnSorgqr));
    case float64: return run(double{}, BK_ROUTINE(cusolverDnDorgqr));
    case complex64: return run(cuComplex{}, BK_ROUTINE(cusolverDnCungqr));
    default: return run(cuDoubleComplex{}, BK_ROUTINE(cusolverDnZungqr));
  }
#undef BK_ROUTINE
}

void Solver::syevd(const ColumnMajor& a, bool vectors, void* values, int* info) {
  const cudaDataType type = vendor_type(a.dtype), real = vendor_type(real_dtype(a.dtype));
  const cusolverEigMode_t job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  for_each_item(
      "find eigenvalues", a.count,
      [&](SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXsyevd_bufferSize)(
            handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, a.rows, type, a.memory,
            a.rows, real, values, type, &w.device_bytes, &w.host_bytes);
      },
      [&](std::int64_t i, const SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXsyevd)(
            handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, a.rows, type, a.item(i),
            a.rows, real, advanced(values, i * a.rows, real_dtype(a.dtype)), type, w.device,
            w.device_bytes, w.host, w.host_bytes, info + i);
      });
}

void Solver::gesvd(const ColumnMajor& a, void* values, const ColumnMajor& u, const ColumnMajor& vh,
                   int* info) {
  const cudaDataType type = vendor_type(a.dtype), real = vendor_type(real_dtype(a.dtype));
  const signed char job = u.columns == 0 ? 'N' : u.columns == a.rows ? 'A' : 'S';
  for_each_item(
      "find singular values", a.count,
      [&](SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgesvd_bufferSize)(
            handle_.get(), options_.get(), job, job, a.rows, a.columns, type, a.memory, a.rows,
            real, values, type, u.memory, a.rows, type, vh.memory, a.columns, type, &w.device_bytes,
            &w.host_bytes);
      },
      [&](std::int64_t i, const SolverWorkspace& w) {
        return BK_CUSOLVER(cusolverDnXgesvd)(
            handle_.get(), options_.get(), job, job, a.rows, a.columns, type, a.item(i), a.rows,
            real, advanced(values, i * a.columns, real_dtype(a.dtype)), type, u.item(i), a.rows,
            type, vh.item(i), a.columns, type, w.device, w.device_bytes, w.host, w.host_bytes,
            info + i);
      });
}

// cuBLAS sees the transposes, so it solves from the right with the other triangle.
void Solver::trsm(const plugin::TriangularSolve& work, void* a, void* x) {
  const std::lock_guard lock(mutex_);
  if (!blas_) blas_ = open_cublas(context_);
  const auto run = [&]<class T>(T, auto call) {
    for (std::int64_t i = 0, n = work.n; i < work.count; ++i) {
      check_cublas(
          call(blas_.get(), CUBLAS_SIDE_RIGHT,
               work.lower ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
               work.adjoint ? CUBLAS_OP_C : CUBLAS_OP_N,
               work.unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, work.columns, n,
               static_cast<const T*>(vendor_scalar(work.dtype, 1)), static_cast<T*>(a) + i * n * n,
               n, static_cast<T*>(x) + i * n * work.columns, work.columns),
          "solve a triangular system");
      context_.count_launch();
    }
  };
  switch (work.dtype) {
    case float32: return run(float{}, BK_CUBLAS(cublasStrsm_64));
    case float64: return run(double{}, BK_CUBLAS(cublasDtrsm_64));
    case complex64: return run(cuComplex{}, BK_CUBLAS(cublasCtrsm_64));
    default: return run(cuDoubleComplex{}, BK_CUBLAS(cublasZtrsm_64));
  }
}

}  // namespace bk::cuda
