#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "bk/tensor.hpp"

/// What libbk_matio.so gives. It is a module because libmatio brings HDF5 and some thirty other
/// libraries, which would slow the start of every program.
extern "C" BK_API void bk_read_mat(const std::filesystem::path& path, bk::Device& device,
                                   std::map<std::string, bk::Tensor>& tensors,
                                   std::map<std::string, std::string>& skipped);
