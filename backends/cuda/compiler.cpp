#include "compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <filesystem>
#include <mutex>
#include <unordered_map>

#include "bk/error.hpp"
#include "bk/plugin/code_cache.hpp"
#include "embedded_headers.hpp"
#include "runtime.hpp"

namespace bk::cuda {
namespace {

void check_nvrtc(nvrtcResult status, std::string_view action) {
  if (status != NVRTC_SUCCESS)
    throw BackendError(fmt::format("NVRTC could not {}: {}", action, nvrtcGetErrorString(status)));
}

void destroy_program(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

std::string output(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                   nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size), "measure its output");
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()), "give its output");
  return bytes;
}

/// The function's symbol, a NUL and the cubin or PTX.
std::string compile(const std::string& source, const std::string& name,
                    const std::vector<std::string>& settings, bool ptx) {
  std::vector<const char*> options;
  options.reserve(settings.size());
  for (const std::string& setting : settings) options.push_back(setting.c_str());
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", header_names.size(),
                                 header_texts.data(), header_names.data()),
              "read the source");
  const Owned<nvrtcProgram, destroy_program> owner(program);
  check_nvrtc(nvrtcAddNameExpression(program, name.c_str()), "take the kernel's name");
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (status != NVRTC_SUCCESS) {
    const std::string log = output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    const std::string message = fmt::format("the CUDA kernel \"{}\" does not compile ({}):\n{}",
                                            name, nvrtcGetErrorString(status), log.c_str());
    if (status == NVRTC_ERROR_COMPILATION) throw ValueError(message);
    throw BackendError(message);
  }
  const char* symbol = nullptr;
  check_nvrtc(nvrtcGetLoweredName(program, name.c_str(), &symbol), "find the kernel's symbol");
  return std::string(symbol) + '\0' +
         (ptx ? output(program, nvrtcGetPTXSize, nvrtcGetPTX)
              : output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN));
}

std::string compiler_version() {
  int major = 0, minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor), "give its version");
  return fmt::format("{}.{}", major, minor);
}

std::filesystem::path compiler_folder() {
  Dl_info nvrtc{};
  dladdr(reinterpret_cast<void*>(&nvrtcVersion), &nvrtc);
  std::error_code ignored;
  return std::filesystem::canonical(nvrtc.dli_fname, ignored).parent_path();
}

// NVRTC opens this library by its name alone, which the loader does not find in NVIDIA's Python
// packages unless it is loaded already.
[[maybe_unused]] const void* const compiler_builtins =
    dlopen((compiler_folder() / ("libnvrtc-builtins.so." + compiler_version())).c_str(), RTLD_LAZY);

CUfunction build_and_load(const std::string& source, const std::string& name, const Target& target,
                          const std::vector<std::string>& include_folders) {
  static const std::string toolchain =
      fmt::format("NVRTC {}, headers {}", compiler_version(), headers_digest);
  std::vector<std::string> options{
      fmt::format("--gpu-architecture={}_{}", target.ptx ? "compute" : "sm", target.architecture),
      "--std=c++17"};
  for (const std::string& folder : include_folders) options.push_back("--include-path=" + folder);
  const std::string entry = plugin::CodeCache().get(
      fmt::format("{}\n{}\n{}{}{}", toolchain, fmt::join(options, " "), name, '\0', source),
      [&] { return compile(source, name, options, target.ptx); });

  // A copy, because the loader reads the cubin as aligned structures.
  const std::string image = entry.substr(entry.find('\0') + 1);
  CUmodule module = nullptr;
  check(BK_DRIVER(cuModuleLoadData)(&module, image.c_str()), "load a kernel");
  CUfunction kernel = nullptr;
  check(BK_DRIVER(cuModuleGetFunction)(&kernel, module, entry.c_str()),
        fmt::format("find the kernel \"{}\"", name));
  return kernel;
}

}  // namespace

std::vector<int> supported_architectures() {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count), "count its architectures");
  std::vector<int> architectures(count);
  check_nvrtc(nvrtcGetSupportedArchs(architectures.data()), "list its architectures");
  return architectures;
}

std::vector<std::string> toolkit_header_folders() {
  namespace fs = std::filesystem;
  // Those beside NVRTC are of its version, in a toolkit and in NVIDIA's Python packages alike.
  const fs::path beside = compiler_folder().parent_path();
  std::error_code ignored;
  for (const fs::path& folder : {beside / "include", fs::path(BK_CUDA_HEADERS)}) {
    // CUDA 13 keeps CUB, Thrust and libcu++ in a folder of their own.
    if (fs::exists(folder / "cuda_fp16.h", ignored)) return {folder, folder / "cccl"};
  }
  return {};
}

CUfunction load_kernel(const std::string& source, const std::string& name, const Target& target,
                       const std::vector<std::string>& include_folders) {
  struct Entry {
    std::mutex building;
    CUfunction kernel = nullptr;
  };
  static std::mutex mutex;
  static auto& entries = *new std::unordered_map<std::string, Entry>;

  std::unique_lock lock(mutex);
  Entry& entry = entries[fmt::format("{} {}{}{}", target.device, name, '\0', source)];
  lock.unlock();
  const std::lock_guard building(entry.building);
  if (entry.kernel == nullptr) entry.kernel = build_and_load(source, name, target, include_folders);
  return entry.kernel;
}

}  // namespace bk::cuda
