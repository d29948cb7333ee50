#include "runtime.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include "bk/error.hpp"

namespace bk::cuda {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  // The program's own CUDA code must not find our error.
  cudaGetLastError();
  const std::string message = fmt::format("CUDA could not {}: {} ({})", action,
                                          cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw MemoryError(message);
  throw BackendError(message);
}

void require_unforked() {
  static bool forked = false;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
  if (forked)
    throw BackendError(
        "CUDA cannot be used in a process that was forked after its parent had used it");
}

CurrentDevice::CurrentDevice(int device) : device_(device) {
  require_unforked();
  check(cudaGetDevice(&previous_), "find the current device");
  check(cudaSetDevice(device), "select the device");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

}  // namespace bk::cuda
