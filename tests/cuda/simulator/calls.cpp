// The lock around every call, and errors.

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "simulator.hpp"

namespace bk::simulator {
namespace {

std::mutex mutex;
cudaError_t lasting_error = cudaSuccess;
thread_local cudaError_t last_error = cudaSuccess;

void report(const std::string& reason) {
  if (!reason.empty()) std::fprintf(stderr, "CUDA simulator: %s\n", reason.c_str());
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

cudaError_t runtime_query(const std::function<void()>& action) {
  const cudaError_t status = call(cudaSuccess, [&] {
    if (lasting_error == cudaSuccess) action();
    if (lasting_error != cudaSuccess) throw Refusal{"", lasting_error};
  });
  if (status != cudaSuccess) last_error = status;
  return status;
}

cudaError_t runtime_call(const std::function<void()>& action) {
  return runtime_query([&] {
    current_device();
    action();
  });
}

CUresult driver_call(const std::function<void()>& action) {
  // The two interfaces number these errors alike.
  return static_cast<CUresult>(call(0, action));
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

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = cudaGetErrorName(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return CUDA_SUCCESS;
}
