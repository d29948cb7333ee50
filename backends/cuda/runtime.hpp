#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

#include "vendor.hpp"

/// A function of the driver. It is not linked, so that the module loads where there is none.
#define BK_DRIVER(name) BK_VENDOR(cuda, 1, name)

/// Checked calls of the CUDA runtime and driver, and owners of their handles.
namespace bk::cuda {

/// Throws a MemoryError or a BackendError that says what could not be done, and why.
void check(cudaError_t status, std::string_view action);
void check(CUresult status, std::string_view action);

/// Throws if the process was forked after its parent had called this.
void require_unforked();

/// Makes a device this thread's current one, and gives the program its own choice back afterwards.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  decltype(&cuCtxPopCurrent) pop_ = BK_DRIVER(cuCtxPopCurrent);
};

template <auto destroy>
struct Destroyer {
  void operator()(auto* handle) const { destroy(handle); }
};

template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

using Event = Owned<cudaEvent_t, cudaEventDestroy>;
Event make_event();

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The greatest power of two that is at most `n`, or 1.
constexpr std::int64_t power_below(std::int64_t n) {
  return n < 1 ? 1 : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(n)));
}

}  // namespace bk::cuda
