#pragma once

#include <cublas_v2.h>
#include <fmt/core.h>

#include "context.hpp"
#include "vendor.hpp"

#define BK_CUBLAS(name) BK_VENDOR(cublas, CUBLAS_VER_MAJOR, name)

namespace bk::cuda {

inline void check_cublas(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("cuBLAS could not {}: {}", action, BK_CUBLAS(cublasGetStatusString)(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw MemoryError(message);
  throw BackendError(message);
}

inline void close_cublas(cublasHandle_t handle) { BK_CUBLAS(cublasDestroy)(handle); }

using BlasHandle = Owned<cublasHandle_t, close_cublas>;

/// A handle that works on the context's stream.
inline BlasHandle open_cublas(const Context& context) {
  cublasHandle_t handle = nullptr;
  check_cublas(BK_CUBLAS(cublasCreate)(&handle), "start");
  BlasHandle owner(handle);
  check_cublas(BK_CUBLAS(cublasSetStream)(handle, context.stream()), "take the stream");
  // Otherwise cuBLAS may split a sum, and add its parts in 16 bits.
  check_cublas(
      BK_CUBLAS(cublasSetMathMode)(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
      "set its precision");
  return owner;
}

}  // namespace bk::cuda
