// Stands in for the cpu backend where that is built for several instruction sets, and loads the
// best.

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "bk/error.hpp"
#include "bk/plugin/device.hpp"

namespace {

std::string chosen_level() {
  const bool avx2 = __builtin_cpu_supports("x86-64-v3") != 0,
             avx512 = __builtin_cpu_supports("x86-64-v4") != 0;
  const char* setting = std::getenv("BK_CPU_LEVEL");
  if (setting == nullptr || *setting == '\0')
    return avx512 ? "x86-64-v4" : avx2 ? "x86-64-v3" : "x86-64";
  std::string level = setting;
  if (level == "x86-64" || (level == "x86-64-v3" && avx2) || (level == "x86-64-v4" && avx512))
    return level;
  throw bk::BackendError(
      "BK_CPU_LEVEL is " + level +
      ", and must be one of x86-64, x86-64-v3 and x86-64-v4 that this processor can run");
}

}  // namespace

const bk::plugin::Module* bk_backend_module() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&chosen_level), &self);
  const auto file =
      std::filesystem::path(self.dli_fname).replace_filename("libbk_cpu_" + chosen_level() + ".so");
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "bk_backend_module") : nullptr;
  if (entry == nullptr) throw bk::BackendError(dlerror());
  return reinterpret_cast<decltype(&bk_backend_module)>(entry)();
}
