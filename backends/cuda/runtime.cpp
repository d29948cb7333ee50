#include "runtime.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <map>
#include <mutex>

#include "bk/error.hpp"

namespace bk::cuda {
namespace {

/// The context that the runtime, and so every other library in the process, uses for a device.
CUcontext primary_context(int index) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, CUcontext>;
  const std::lock_guard lock(mutex);
  CUcontext& context = contexts[index];
  if (context == nullptr) {
    CUdevice device = 0;
    check(BK_DRIVER(cuDeviceGet)(&device, index), "find the device");
    check(BK_DRIVER(cuDevicePrimaryCtxRetain)(&context, device), "start the device");
  }
  return context;
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  // The program's own CUDA code must not find our error.
  cudaGetLastError();
  const std::string message = fmt::format("CUDA could not {}: {} ({})", action,
                                          cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw MemoryError(message);
  throw BackendError(message);
}

void check(CUresult status, std::string_view action) {
  if (status == CUDA_SUCCESS) return;
  const char *text = nullptr, *name = nullptr;
  const bool known = BK_DRIVER(cuGetErrorString)(status, &text) == CUDA_SUCCESS &&
                     BK_DRIVER(cuGetErrorName)(status, &name) == CUDA_SUCCESS;
  const std::string message =
      known ? fmt::format("CUDA could not {}: {} ({})", action, text, name)
            : fmt::format("CUDA could not {}: CUresult {}", action, static_cast<int>(status));
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw MemoryError(message);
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

// Not cudaSetDevice: a thread that has chosen no device seems to have chosen the first, and going
// back to that would start a context, with its hundreds of megabytes, on somebody else's card.
CurrentDevice::CurrentDevice(int device) {
  require_unforked();
  check(BK_DRIVER(cuCtxPushCurrent)(primary_context(device)), "select the device");
}

CurrentDevice::~CurrentDevice() {
  CUcontext ours = nullptr;
  pop_(&ours);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

}  // namespace bk::cuda
