#pragma once

#include <dlfcn.h>
#include <library_types.h>

#include <string>

#include "bk/dtype.hpp"
#include "bk/error.hpp"

/// cuBLAS, cuFFT and cuSOLVER are a gigabyte of code, so each is loaded when it is first called.
namespace bk::cuda {

inline void* vendor_symbol(const char* file, const char* name) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr)
    throw BackendError(std::string("the CUDA toolkit is incomplete: ") + dlerror());
  return symbol;
}

#define BK_QUOTE(text) #text

/// The function `name` of libLIBRARY.so.VERSION.
#define BK_VENDOR(library, version, name)                                       \
  [] {                                                                          \
    static void* const symbol =                                                 \
        vendor_symbol("lib" #library ".so." BK_QUOTE(version), BK_QUOTE(name)); \
    return reinterpret_cast<decltype(&(name))>(symbol);                         \
  }()

constexpr cudaDataType vendor_type(DType dtype) {
  if (is_complex(dtype)) return dtype == complex64 ? CUDA_C_32F : CUDA_C_64F;
  if (itemsize(dtype) == 2) return dtype == float16 ? CUDA_R_16F : CUDA_R_16BF;
  return dtype == float32 ? CUDA_R_32F : CUDA_R_64F;
}

/// The address on the host of 0 or 1 in a floating or complex dtype, or in float32 for a
/// narrower one.
inline const void* vendor_scalar(DType dtype, int value) {
  alignas(16) static constexpr float singles[2][2] = {{0, 0}, {1, 0}};
  alignas(16) static constexpr double doubles[2][2] = {{0, 0}, {1, 0}};
  if (real_dtype(dtype) != float64) return singles[value];
  return doubles[value];
}

}  // namespace bk::cuda
