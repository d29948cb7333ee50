#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "machine.hpp"

/// A stand-in for the CUDA libraries, in which misuse that a GPU might forgive is an error.
/// docs/cuda.md says what it checks.
namespace bk::simulator {

/// A call that breaks a rule. The library that was called turns it into its own status.
struct Refusal {
  std::string reason;
  cudaError_t status = cudaErrorInvalidValue;
};

void require(bool condition, const char* rule);

/// Runs `action` alone, and gives `refused` after saying why if it throws a Refusal.
int call(int refused, const std::function<void()>& action);
template <class Status>
Status call(Status refused, const std::function<void()>& action) {
  return static_cast<Status>(call(static_cast<int>(refused), action));
}
/// Most calls of the runtime start a context if the thread has none. A query does not.
cudaError_t runtime_call(const std::function<void()>& action);
cudaError_t runtime_query(const std::function<void()>& action);
CUresult driver_call(const std::function<void()>& action);

/// Makes every later call of the runtime fail, as a faulting kernel does.
void spoil(cudaError_t status, const std::string& reason);

/// The integer in the variable BK_SIMULATOR_<name>.
long long setting(const std::string& name, long long otherwise);

/// That of the thread's context. A thread that has none gets device 0's, which is started for it.
int current_device();

/// Queues work on a stream of the current device. It runs when something waits for it.
void enqueue(cudaStream_t stream, std::function<void()> work);

/// Fresh memory holds this byte, which makes every float NaN.
inline constexpr int poison = 0xff;

/// Whether an allocation, live or freed, has had this address.
bool is_device_address(const void* address);

/// Where the host keeps these bytes, which must lie in a live allocation of the current device.
std::byte* translate(const void* address, std::size_t bytes);

template <class T>
T* elements(const void* address, std::int64_t count) {
  require(reinterpret_cast<std::uintptr_t>(address) % sizeof(T) == 0,
          "a pointer must be aligned to its element");
  return reinterpret_cast<T*>(translate(address, count * sizeof(T)));
}

/// Calls `visit` with an element of the type.
template <class Visitor>
void visit_type(cudaDataType type, Visitor visit) {
  switch (type) {
    case CUDA_R_32F: return visit(float{});
    case CUDA_R_64F: return visit(double{});
    case CUDA_C_32F: return visit(std::complex<float>{});
    case CUDA_C_64F: return visit(std::complex<double>{});
    default: throw Refusal{"the simulator lacks this data type"};
  }
}

/// What the simulated NVRTC gives for a cubin or PTX: this, a record of what it was made from, and
/// a shared object.
struct ImageHeader {
  static constexpr std::uint64_t expected_mark = 0x6567616d692d6b62;

  std::uint64_t mark = expected_mark;
  std::uint64_t architecture = 0;
  std::uint64_t is_ptx = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t object_bytes = 0;
};

Machine& machine();
void run_grid(const Entry& entry, Triple grid, Triple block, void** arguments);

}  // namespace bk::simulator
