// MATLAB's files, through the module that reads them.

#include <dlfcn.h>

#include "bk/io.hpp"
#include "src/core/fail.hpp"
#include "src/core/modules.hpp"
#include "src/io/files.hpp"
#include "src/io/mat_module.hpp"

namespace bk {

Archive load_mat(const std::filesystem::path& path, Device& device) {
  const detail::InputFile readable(path);
  Archive archive;
  archive.path_ = path.string();
  detail::naming_file(archive.path_, [&] {
    void* module = dlopen(detail::beside_library("libbk_matio.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = module != nullptr ? dlsym(module, "bk_read_mat") : nullptr;
    if (entry == nullptr)
      detail::fail<UnsupportedError>("reading .mat files needs a build with libmatio: {}",
                                     dlerror());
    reinterpret_cast<decltype(&bk_read_mat)>(entry)(path, device, archive.tensors_,
                                                    archive.skipped_);
  });
  return archive;
}

}  // namespace bk
