#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace bk::cli {

/// The program's modules and its font lie beside libbk, to which any of its symbols leads.
inline std::filesystem::path beside_library(const char* file) {
  Dl_info libbk{};
  dladdr(dlsym(RTLD_DEFAULT, "bk_abi_version"), &libbk);
  return std::filesystem::path(libbk.dli_fname).replace_filename(file);
}

}  // namespace bk::cli
