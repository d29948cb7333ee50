#include "installation.hpp"

#include <dlfcn.h>

namespace bk::cpu {
namespace {

// Found when the backend is loaded, since the program may change folder.
const std::filesystem::path own_file = [] {
  Dl_info backend{};
  dladdr(reinterpret_cast<void*>(&installed_file), &backend);
  return std::filesystem::absolute(backend.dli_fname);
}();

}  // namespace

std::filesystem::path installed_file(const char* name) { return own_file.parent_path() / name; }

}  // namespace bk::cpu
