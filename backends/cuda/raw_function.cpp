#include <fmt/core.h>

#include <climits>

#include "bk/plugin/raw_kernels.hpp"
#include "compiler.hpp"
#include "work.hpp"

namespace bk::cuda {
namespace {

std::vector<std::size_t> parameter_sizes(cudaKernel_t kernel) {
  std::vector<std::size_t> sizes;
  for (;;) {
    std::size_t offset = 0, size = 0;
    const cudaError_t status = cudaFuncGetParamInfo(kernel, sizes.size(), &offset, &size);
    if (status == cudaErrorInvalidValue) break;
    check(status, "list a kernel's parameters");
    sizes.push_back(size);
  }
  cudaGetLastError();
  return sizes;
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
    kernel_ = load_kernel(source, name, context.architecture());
    sizes_ = parameter_sizes(kernel_);
    check(cudaFuncGetAttributes(&attributes_, kernel_), "describe a kernel");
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
        std::cmp_greater(threads, attributes_.maxThreadsPerBlock))
      throw ValueError(fmt::format("RawKernel: a block of {} can have {} threads, not {}", name_,
                                   attributes_.maxThreadsPerBlock, threads));
    if (std::cmp_greater(options.shared_bytes, attributes_.maxDynamicSharedSizeBytes))
      throw ValueError(fmt::format("RawKernel: {} can have {} more bytes of shared memory, not {}",
                                   name_, attributes_.maxDynamicSharedSizeBytes,
                                   options.shared_bytes));
    if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;

    const CurrentDevice current(context_.index());
    check(cudaLaunchKernel(kernel_, grid, block, addresses.data(), options.shared_bytes,
                           context_.stream()),
          "launch " + name_);
  }

 private:
  Context& context_;
  std::string name_;
  cudaKernel_t kernel_ = nullptr;
  std::vector<std::size_t> sizes_;
  cudaFuncAttributes attributes_{};
};

}  // namespace

std::unique_ptr<plugin::RawFunction> build_raw_function(Context& context, const std::string& source,
                                                        const std::string& name) {
  return std::make_unique<Function>(context, source, name);
}

}  // namespace bk::cuda
