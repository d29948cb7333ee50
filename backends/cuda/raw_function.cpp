// Builds and launches the user's own CUDA kernels.

#include <fmt/core.h>

#include <climits>

#include "bk/plugin/raw_kernels.hpp"
#include "compiler.hpp"
#include "work.hpp"

#if CUDA_VERSION < 12040
extern "C" CUresult cuFuncGetParamInfo(CUfunction, std::size_t, std::size_t*, std::size_t*);
#endif

namespace bk::cuda {
namespace {

std::vector<std::size_t> parameter_sizes(CUfunction kernel) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "find the driver's version");
  if (driver < 12040)
    throw BackendError(
        fmt::format("RawKernel: checking a kernel's arguments needs a driver for CUDA 12.4, and "
                    "this is for {}.{}",
                    driver / 1000, driver % 1000 / 10));
  std::vector<std::size_t> sizes;
  for (;;) {
    std::size_t offset = 0, size = 0;
    const CUresult status = BK_DRIVER(cuFuncGetParamInfo)(kernel, sizes.size(), &offset, &size);
    if (status == CUDA_ERROR_INVALID_VALUE) return sizes;
    check(status, "list a kernel's parameters");
    sizes.push_back(size);
  }
}

int attribute(CUfunction kernel, CUfunction_attribute which) {
  int value = 0;
  check(BK_DRIVER(cuFuncGetAttribute)(&value, which, kernel), "describe a kernel");
  return value;
}

dim3 checked(std::string_view what, const Dimensions& sides, int least, const Dimensions& most) {
  if (sides.x < least || sides.y < least || sides.z < least || sides.x > most.x ||
      sides.y > most.y || sides.z > most.z) {
    throw ValueError(
        fmt::format("RawKernel: the sides of the {} ({}, {}, {}) must be from {} to ({}, {}, {})",
                    what, sides.x, sides.y, sides.z, least, most.x, most.y, most.z));
  }
  return {static_cast<unsigned>(sides.x), static_cast<unsigned>(sides.y),
          static_cast<unsigned>(sides.z)};
}

class Function final : public plugin::RawFunction {
 public:
  Function(Context& context, const std::string& source, const std::string& name)
      : context_(context), name_(name) {
    const CurrentDevice current(context.index());
    kernel_ = load_kernel(source, name, context.target(), toolkit_header_folders());
    sizes_ = parameter_sizes(kernel_);
    max_threads_ = attribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    // Shared memory beyond 48 KB must be asked for. A launch still takes only what it names.
    check(cudaDeviceGetAttribute(&max_shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                 context.index()),
          "describe the device");
    max_shared_bytes_ -= attribute(kernel_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    check(BK_DRIVER(cuFuncSetAttribute)(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        max_shared_bytes_),
          "allow a kernel more shared memory");
  }

  void launch(const LaunchOptions& options,
              std::span<const std::span<const std::byte>> arguments) const override {
    if (arguments.size() != sizes_.size())
      throw ValueError(fmt::format("RawKernel: {} takes {} arguments, not {}", name_, sizes_.size(),
                                   arguments.size()));
    std::vector<void*> addresses;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].size() != sizes_[i])
        throw TypeError(
            fmt::format("RawKernel: argument {} of {} has {} bytes, and its parameter has {}", i,
                        name_, arguments[i].size(), sizes_[i]));
      addresses.push_back(const_cast<std::byte*>(arguments[i].data()));
    }
    const dim3 grid = checked("grid", options.grid, 0, {INT_MAX, 65535, 65535});
    const dim3 block = checked("block", options.block, 1, {1024, 1024, 64});
    if (const unsigned threads = block.x * block.y * block.z;
        std::cmp_greater(threads, max_threads_))
      throw ValueError(fmt::format("RawKernel: a block of {} can have {} threads, not {}", name_,
                                   max_threads_, threads));
    if (std::cmp_greater(options.shared_bytes, max_shared_bytes_))
      throw ValueError(fmt::format("RawKernel: {} can have {} more bytes of shared memory, not {}",
                                   name_, max_shared_bytes_, options.shared_bytes));
    if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;

    const CurrentDevice current(context_.index());
    check(BK_DRIVER(cuLaunchKernel)(kernel_, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                    static_cast<unsigned>(options.shared_bytes), context_.stream(),
                                    addresses.data(), nullptr),
          "launch " + name_);
    context_.count_launch();
  }

 private:
  Context& context_;
  std::string name_;
  CUfunction kernel_ = nullptr;
  std::vector<std::size_t> sizes_;
  int max_threads_ = 0;
  int max_shared_bytes_ = 0;
};

}  // namespace

std::unique_ptr<plugin::RawFunction> build_raw_function(Context& context, const std::string& source,
                                                        const std::string& name) {
  return std::make_unique<Function>(context, source, name);
}

}  // namespace bk::cuda
