#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "bk/plugin/device.hpp"

/// Backends that are shared modules, sought beside the library and on BK_PLUGIN_PATH.
namespace bk::detail {

std::filesystem::path beside_library(const char* file);

std::set<std::string> module_names();

/// Loads one of `module_names()` for good. An Error says why that failed.
plugin::Module load_module(const std::string& name);

/// Throws a BackendError that names `origin` unless the module keeps this library's contract.
void check_contract(const std::string& origin, const plugin::Module& module);

}  // namespace bk::detail
