// The lock around every call, errors, and the devices.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "simulator.hpp"

namespace bk::simulator {
namespace {

std::mutex mutex;
cudaError_t lasting_error = cudaSuccess;
thread_local cudaError_t last_error = cudaSuccess;
thread_local int device = 0;

void report(const std::string& reason) {
  if (!reason.empty()) std::fprintf(stderr, "CUDA simulator: %s\n", reason.c_str());
}

int device_count() {
  if (setting("DRIVER", CUDART_VERSION) < CUDART_VERSION / 1000 * 1000)
    throw Refusal{"", cudaErrorInsufficientDriver};
  if (setting("DEVICES", 2) == 0) throw Refusal{"", cudaErrorNoDevice};
  return static_cast<int>(setting("DEVICES", 2));
}

}  // namespace

void require(bool condition, const char* rule) {
  if (!condition) throw Refusal{rule};
}

int call(int refused, const std::function<void()>& action) {
  const std::lock_guard lock(mutex);
  try {
    action();
  } catch (const Refusal& refusal) {
    report(refusal.reason);
    return refused != cudaSuccess ? refused : refusal.status;
  }
  return 0;
}

cudaError_t runtime_call(const std::function<void()>& action) {
  const cudaError_t status = call(cudaSuccess, [&] {
    if (lasting_error == cudaSuccess) action();
    if (lasting_error != cudaSuccess) throw Refusal{"", lasting_error};
  });
  if (status != cudaSuccess) last_error = status;
  return status;
}

void spoil(cudaError_t status, const std::string& reason) {
  if (lasting_error != cudaSuccess) return;
  report(reason);
  lasting_error = status;
}

long long setting(const std::string& name, long long otherwise) {
  const char* value = std::getenv(("BK_SIMULATOR_" + name).c_str());
  return value != nullptr ? std::stoll(value) : otherwise;
}

int current_device() { return device; }

}  // namespace bk::simulator

using namespace bk::simulator;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t) { return "refused by the simulator"; }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorIllegalAddress: return "cudaErrorIllegalAddress";
    case cudaErrorMisalignedAddress: return "cudaErrorMisalignedAddress";
    case cudaErrorLaunchFailure: return "cudaErrorLaunchFailure";
    default: return "cudaErrorInvalidValue";
  }
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("DRIVER", CUDART_VERSION));
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call([&] { *count = device_count(); });
}

cudaError_t cudaGetDevice(int* index) {
  return runtime_call([&] { *index = device; });
}

cudaError_t cudaSetDevice(int index) {
  return runtime_call([&] {
    require(index == device || (index >= 0 && index < device_count()), "there is no such device");
    device = index;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int index) {
  return runtime_call([&] {
    require(index >= 0 && index < device_count(), "there is no such device");
    *card = {};
    std::strcpy(card->name, "simulated GPU");
    card->major = static_cast<int>(setting("CAPABILITY", 90) / 10);
    card->minor = static_cast<int>(setting("CAPABILITY", 90) % 10);
    card->totalGlobalMem = setting("MEMORY_MB", 4096) << 20;
    // So few that the tests' sizes fill the device, and grids must stride.
    card->multiProcessorCount = static_cast<int>(setting("PROCESSORS", 2));
    card->maxThreadsPerMultiProcessor = 2048;
    card->memoryPoolsSupported = 1;
  });
}
