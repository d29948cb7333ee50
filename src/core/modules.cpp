#include "src/core/modules.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>

#include "src/core/fail.hpp"

namespace bk::detail {
namespace {

namespace fs = std::filesystem;

// Found when the library is loaded: the loader's path may be relative, and the program may change
// folder.
const fs::path library_folder = [] {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&load_module), &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path();
}();

/// Each backend's module file, by name. The first folder that has one wins.
std::map<std::string, fs::path> module_files() {
  std::vector<fs::path> folders{library_folder};
  const char* plugin_path = std::getenv("BK_PLUGIN_PATH");
  std::istringstream entries(plugin_path != nullptr ? plugin_path : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    // To a shell, an empty entry would mean the working directory.
    if (!entry.empty()) folders.push_back(fs::absolute(entry));
  }

  constexpr std::string_view prefix = "libbk_backend_";
  std::map<std::string, fs::path> files;
  for (const fs::path& folder : folders) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string stem = entry.path().stem();
      if (stem.starts_with(prefix) && entry.path().extension() == ".so") {
        files.try_emplace(stem.substr(prefix.size()), entry.path());
      }
    }
  }
  return files;
}

}  // namespace

fs::path beside_library(const char* file) { return library_folder / file; }

std::set<std::string> module_names() {
  std::set<std::string> names;
  for (const auto& [name, file] : module_files()) names.insert(name);
  return names;
}

void check_contract(const std::string& origin, const plugin::Module& module) {
  if (module.version != plugin::contract_version) {
    fail<BackendError>(
        "{} was built for contract version {}, and this library has version {}; rebuild it", origin,
        module.version, plugin::contract_version);
  }
}

plugin::Module load_module(const std::string& name) {
  const fs::path file = module_files()[name];
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw BackendError(dlerror());
  auto* entry = reinterpret_cast<decltype(&bk_backend_module)>(dlsym(library, "bk_backend_module"));
  if (entry == nullptr) fail<BackendError>("{} does not define bk_backend_module", file.string());
  const plugin::Module* module = entry();
  check_contract(file.string(), *module);
  return *module;
}

}  // namespace bk::detail
