// Loads and launches what the simulated NVRTC has built.

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <list>
#include <utility>
#include <vector>

#include "simulator.hpp"

using namespace bk::simulator;
namespace fs = std::filesystem;

struct CUkern_st {
  Entry entry;
  std::vector<std::size_t> sizes;
};

namespace {

constexpr int most_threads = 1024;
constexpr int most_shared_bytes = 48 << 10;
constexpr std::size_t most_parameter_bytes = 32764;

std::list<CUkern_st>& kernels = *new std::list<CUkern_st>;

const CUkern_st& kernel_of(const void* function) {
  return *static_cast<const CUkern_st*>(function);
}

/// A launch copies its arguments at once. Any word of them that is a device address is translated.
std::vector<std::vector<void*>> copy_arguments(const CUkern_st& kernel, void** arguments) {
  std::vector<std::vector<void*>> copies;
  std::size_t total = 0;
  for (const std::size_t size : kernel.sizes) {
    std::vector<void*>& words = copies.emplace_back((size + 7) / 8);
    std::memcpy(words.data(), *arguments++, size);
    for (void*& word : words) word = is_device_address(word) ? translate(word, 0) : word;
    total += size;
  }
  require(total <= most_parameter_bytes, "the parameters are too large");
  return copies;
}

}  // namespace

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  return runtime_call([&] {
    const auto& header = *static_cast<const ImageHeader*>(code);
    const auto capability = static_cast<std::uint64_t>(setting("CAPABILITY", 90));
    require(header.mark == ImageHeader::expected_mark, "this is no image of the simulator's");
    require(header.architecture / 10 == capability / 10 && header.architecture <= capability,
            "the image is for another architecture");
    const std::string_view record(static_cast<const char*>(code) + sizeof header,
                                  header.record_bytes);
    const std::string name = std::to_string(std::hash<std::string_view>()(record));
    if (const char* folder = std::getenv("BK_SIMULATOR_RECORD"))
      std::ofstream(fs::path(folder) / (name + ".cu")) << record;

    // The loader knows an object by its name, so no two may share one.
    std::string file = fs::temp_directory_path() / ("bk-" + name + "-XXXXXX");
    const int descriptor = mkstemp(file.data());
    const bool written = std::cmp_equal(
        write(descriptor, record.data() + record.size(), header.object_bytes), header.object_bytes);
    close(descriptor);
    *library =
        static_cast<cudaLibrary_t>(written ? dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr);
    unlink(file.c_str());
    if (*library == nullptr) throw Refusal{written ? dlerror() : "cannot write " + file};
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return runtime_call([&] {
    auto* describe = reinterpret_cast<void (*)(Machine*, Entry*)>(dlsym(library, name));
    require(describe != nullptr, "the library has no kernel of that name");
    CUkern_st& found = kernels.emplace_back();
    describe(&machine(), &found.entry);
    for (const unsigned long* size = found.entry.sizes; *size != 0; ++size)
      found.sizes.push_back(*size);
    *kernel = &found;
  });
}

cudaError_t cudaFuncGetParamInfo(const void* function, std::size_t index, std::size_t* offset,
                                 std::size_t* size) {
  return runtime_call([&] {
    if (index >= kernel_of(function).sizes.size()) throw Refusal{};
    *offset = 0;
    *size = kernel_of(function).sizes[index];
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*function*/) {
  return runtime_call([&] {
    *attributes = {};
    attributes->maxThreadsPerBlock = most_threads;
    attributes->maxDynamicSharedSizeBytes = most_shared_bytes;
  });
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return runtime_call([&] {
    require(grid.x >= 1 && grid.x <= INT_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535,
            "the grid is empty or too large");
    require(std::uint64_t{block.x} * block.y * block.z - 1 < most_threads && block.z <= 64,
            "the block is empty or too large");
    require(shared_bytes == 0, "the simulator lacks dynamic shared memory");
    const CUkern_st& kernel = kernel_of(function);
    enqueue(stream, [&kernel, grid, block, copies = copy_arguments(kernel, arguments)]() mutable {
      std::vector<void*> addresses;
      addresses.reserve(copies.size());
      for (std::vector<void*>& copy : copies) addresses.push_back(copy.data());
      run_grid(kernel.entry, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
               addresses.data());
    });
  });
}
