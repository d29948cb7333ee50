// The cuda backend's entry points.

#include <fmt/core.h>

#include <algorithm>

#include "bk/plugin/any_work.hpp"
#include "bk/plugin/extensions.hpp"
#include "bk/plugin/raw_kernels.hpp"
#include "compiler.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

using Prepared = std::unique_ptr<plugin::Work>;

class CudaDevice final : public plugin::ExtensibleDevice,
                         public plugin::RawKernels,
                         public plugin::SharedStreams,
                         public plugin::HalfProducts,
                         public plugin::LaunchCounter {
 public:
  CudaDevice(const plugin::DeviceOptions& options, const cudaDeviceProp& card, const Target& target)
      : ExtensibleDevice(
            {.id = options.id,
             .name = card.name,
             .capability = fmt::format("compute capability {}.{}", card.major, card.minor),
             .memory_bytes = card.totalGlobalMem,
             .host_memory = false}),
        context_(target, std::int64_t{card.multiProcessorCount} * card.maxThreadsPerMultiProcessor,
                 options.memory_cache_bytes) {}

  void* allocate(std::size_t bytes) override {
    const CurrentDevice current(context_.index());
    return bytes <= info().memory_bytes ? context_.pool().allocate(bytes) : nullptr;
  }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    context_.while_alive([&] { context_.pool().deallocate(memory, bytes); });
  }

  void copy_from_host(void* destination, const void* source, std::size_t bytes) override {
    const CurrentDevice current(context_.index());
    context_.upload(destination, source, bytes);
  }
  void copy_to_host(void* destination, const void* source, std::size_t bytes) override {
    const CurrentDevice current(context_.index());
    context_.download(destination, source, bytes);
  }
  void synchronize() override {
    const CurrentDevice current(context_.index());
    context_.synchronize();
  }

  void follow_default_stream() override {
    const CurrentDevice current(context_.index());
    const Event queued = make_event();
    check(cudaEventRecord(queued.get(), cudaStreamLegacy), "record an event");
    check(cudaStreamWaitEvent(context_.stream(), queued.get(), 0), "follow the default stream");
  }
  void wait_for_all_streams() noexcept override {
    context_.while_alive([] { check(cudaDeviceSynchronize(), "finish its work"); });
  }

  bool multiplies(DType dtype) const override {
    return dtype == float16 || context_.target().architecture >= 80;
  }
  std::int64_t launch_count() const override { return context_.launch_count(); }

  Prepared prepare_kernel(const plugin::Kernel& kernel) override {
    return prepare(context_, kernel);
  }
  Prepared prepare_work(const plugin::AnyWork& work) override {
    return work.visit([&](const auto& description) { return prepare_kind(description); });
  }

  std::unique_ptr<plugin::RawFunction> build(const std::string& source,
                                             const std::string& name) override {
    return build_raw_function(context_, source, name);
  }

 private:
  Prepared prepare_kind(const plugin::MatrixProduct& work) { return blas_(work); }
  Prepared prepare_kind(const plugin::Fft& work) { return fft_(work); }
  Prepared prepare_kind(const std::convertible_to<LinearAlgebra> auto& work) {
    return solver_(work);
  }
  Prepared prepare_kind(const auto& work) { return prepare(context_, work); }

  Context context_;
  Preparer<plugin::MatrixProduct> blas_ = matrix_products(context_);
  Preparer<plugin::Fft> fft_ = ffts(context_);
  Preparer<LinearAlgebra> solver_ = linear_algebra(context_);
};

int device_count() {
  require_unforked();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) throw BackendError("the NVIDIA driver found no device");
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 ||
        status == cudaErrorStubLibrary)
      throw BackendError("no NVIDIA driver was found");
    throw BackendError(fmt::format("the NVIDIA driver supports CUDA {}.{}, and CUDA {} is needed",
                                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  check(status, "count the devices");
  return count;
}

/// A cubin runs on the cards of its own major version, from its minor version on. PTX runs on all
/// later cards.
Target target_for(int index, const cudaDeviceProp& card) {
  const std::vector<int> supported = supported_architectures();
  const int capability = 10 * card.major + card.minor;
  // Before 7.0, a kernel's parameters may have only 4 KB.
  if (const int least = std::max(70, supported.front()); capability < least)
    throw BackendError(
        fmt::format("{} has compute capability {}.{}, and the minimum for this toolkit is {}.{}",
                    card.name, card.major, card.minor, least / 10, least % 10));
  const auto above = std::ranges::upper_bound(supported, capability);
  return {.device = index, .architecture = above[-1], .ptx = above[-1] / 10 != card.major};
}

std::unique_ptr<Device> open(const plugin::DeviceOptions& options) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, options.index), "describe the device");
  const Target target = target_for(options.index, card);
  if (card.memoryPoolsSupported == 0)
    throw BackendError(
        fmt::format("{} has no stream-ordered memory pools with this driver", card.name));
  const CurrentDevice current(options.index);
  return std::make_unique<CudaDevice>(options, card, target);
}

}  // namespace
}  // namespace bk::cuda

const bk::plugin::Module* bk_backend_module() {
  static constexpr bk::plugin::Module module{.device_count = bk::cuda::device_count,
                                             .open = bk::cuda::open};
  return &module;
}
