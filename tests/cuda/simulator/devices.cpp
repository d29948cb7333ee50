// The cards, their primary contexts, and the context that is current on each thread.

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "simulator.hpp"

using namespace bk::simulator;

struct CUctx_st {
  int device;
};

namespace {

std::map<int, CUctx_st>& started = *new std::map<int, CUctx_st>;
/// Never destroyed, since static tensors are freed after the main thread's variables.
thread_local std::vector<CUcontext>& current = *new std::vector<CUcontext>;

int driver_version() {
  return static_cast<int>(setting("DRIVER", std::max(CUDART_VERSION, 12040)));
}

int device_count() {
  if (driver_version() < CUDART_VERSION / 1000 * 1000)
    throw Refusal{"", cudaErrorInsufficientDriver};
  if (setting("DEVICES", 2) == 0) throw Refusal{"", cudaErrorNoDevice};
  return static_cast<int>(setting("DEVICES", 2));
}

void require_device(int index) {
  require(index >= 0 && index < device_count(), "there is no such device");
}

CUcontext primary_context(int index) {
  if (!started.contains(index)) require_device(index);
  return &started.try_emplace(index, CUctx_st{index}).first->second;
}

}  // namespace

int bk::simulator::current_device() {
  if (current.empty()) current.push_back(primary_context(0));
  return current.back()->device;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = driver_version();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_query([&] { *count = device_count(); });
}

cudaError_t cudaGetDevice(int* index) {
  return runtime_query([&] { *index = current.empty() ? 0 : current.back()->device; });
}

cudaError_t cudaSetDevice(int index) {
  return runtime_query([&] {
    CUcontext context = primary_context(index);
    (current.empty() ? current.emplace_back() : current.back()) = context;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int index) {
  return runtime_query([&] {
    require_device(index);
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

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int index) {
  return runtime_query([&] {
    require_device(index);
    require(which == cudaDevAttrMaxSharedMemoryPerBlockOptin, "the simulator lacks this attribute");
    *value = max_shared_bytes;
  });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return driver_call([&] { require_device(*device = index); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call([&] { *context = primary_context(device); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return driver_call([&] {
    *flags = 0;
    *active = started.contains(device) ? 1 : 0;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call([&] { current.push_back(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call([&] {
    require(!current.empty(), "no context is current");
    *context = current.back();
    current.pop_back();
  });
}
