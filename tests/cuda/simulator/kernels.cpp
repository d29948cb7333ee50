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

struct CUmod_st {
  int device;
  void* object;
};

struct CUfunc_st {
  int device;
  Entry entry = {};
  std::vector<std::size_t> sizes = {};
  int allowed_shared_bytes = 48 << 10;
};

namespace {

constexpr int max_threads = 1024;
constexpr std::size_t max_parameter_bytes = 32764;

std::list<CUmod_st>& modules = *new std::list<CUmod_st>;
std::list<CUfunc_st>& kernels = *new std::list<CUfunc_st>;

/// A launch copies its arguments at once. Any word of them that is a device address is translated.
std::vector<std::vector<void*>> copy_arguments(const CUfunc_st& kernel, void** arguments) {
  std::vector<std::vector<void*>> copies;
  std::size_t total = 0;
  for (const std::size_t size : kernel.sizes) {
    std::vector<void*>& words = copies.emplace_back((size + 7) / 8);
    std::memcpy(words.data(), *arguments++, size);
    for (void*& word : words) word = is_device_address(word) ? translate(word, 0) : word;
    total += size;
  }
  require(total <= max_parameter_bytes, "the parameters are too large");
  return copies;
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* code) {
  return driver_call([&] {
    const auto& header = *static_cast<const ImageHeader*>(code);
    const auto capability = static_cast<std::uint64_t>(setting("CAPABILITY", 90));
    require(header.mark == ImageHeader::expected_mark, "this is no image of the simulator's");
    require((header.is_ptx != 0 || header.architecture / 10 == capability / 10) &&
                header.architecture <= capability,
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
    void* object = written ? dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    unlink(file.c_str());
    if (object == nullptr) throw Refusal{written ? dlerror() : "cannot write " + file};
    *module = &modules.emplace_back(CUmod_st{current_device(), object});
  });
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  return driver_call([&] {
    auto* describe = reinterpret_cast<void (*)(Machine*, Entry*)>(dlsym(module->object, name));
    require(describe != nullptr, "the module has no kernel of that name");
    CUfunc_st& found = kernels.emplace_back(CUfunc_st{module->device});
    describe(&machine(), &found.entry);
    for (const unsigned long* size = found.entry.sizes; *size != 0; ++size)
      found.sizes.push_back(*size);
    *kernel = &found;
  });
}

extern "C" CUresult cuFuncGetParamInfo(CUfunction kernel, std::size_t index, std::size_t* offset,
                                       std::size_t* size) {
  return driver_call([&] {
    if (index >= kernel->sizes.size()) throw Refusal{};
    *offset = 0;
    *size = kernel->sizes[index];
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction /*kernel*/) {
  return driver_call([&] {
    switch (which) {
      case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = max_threads; break;
      case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = 0; break;
      default: throw Refusal{"the simulator lacks this attribute"};
    }
  });
}

CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute which, int value) {
  return driver_call([&] {
    require(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            "the simulator lacks this attribute");
    require(value <= max_shared_bytes, "the card has less shared memory");
    kernel->allowed_shared_bytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** /*extra*/) {
  const Triple grid{grid_x, grid_y, grid_z}, block{block_x, block_y, block_z};
  return driver_call([&] {
    require(kernel->device == current_device(), "the kernel was loaded on another device");
    require(grid.x >= 1 && grid.x <= INT_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535,
            "the grid is empty or too large");
    require(std::uint64_t{block.x} * block.y * block.z - 1 < max_threads && block.z <= 64,
            "the block is empty or too large");
    require(std::cmp_less_equal(shared_bytes, kernel->allowed_shared_bytes),
            "the kernel was not allowed so much shared memory");
    enqueue(stream, [kernel, grid, block, copies = copy_arguments(*kernel, arguments)]() mutable {
      std::vector<void*> addresses;
      addresses.reserve(copies.size());
      for (std::vector<void*>& copy : copies) addresses.push_back(copy.data());
      run_grid(kernel->entry, grid, block, addresses.data());
    });
  });
}
