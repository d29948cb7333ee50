#pragma once

#include <cuda.h>

#include <string>
#include <vector>

namespace bk::cuda {

/// What a card's kernels are built for.
struct Target {
  int device = 0;
  int architecture = 0;  ///< A compute capability: 90 stands for 9.0.
  bool ptx = false;  ///< Whether NVRTC lacks the card, so that the driver must finish the build.
};

/// The compute capabilities that NVRTC builds for, ascending.
std::vector<int> supported_architectures();

/// Where the toolkit keeps headers such as cuda_fp16.h and CUB's. Empty if it has none here.
std::vector<std::string> toolkit_header_folders();

/// The `__global__` function that the C++ expression `name` denotes in `source`, which may include
/// the files of device/. It is built once, kept on disk, and stays loaded until the process ends.
/// Source that does not compile is a ValueError that holds the log. The device must be current.
CUfunction load_kernel(const std::string& source, const std::string& name, const Target& target,
                       const std::vector<std::string>& include_folders = {});

}  // namespace bk::cuda
