#pragma once

#include <filesystem>

namespace bk::cpu {

/// The path of a file that is installed beside this backend's module.
std::filesystem::path installed_file(const char* name);

}  // namespace bk::cpu
