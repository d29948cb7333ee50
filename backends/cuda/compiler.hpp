#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <vector>

namespace bk::cuda {

/// The compute capabilities that NVRTC builds for, ascending: 90 stands for 9.0.
std::vector<int> supported_architectures();

/// The `__global__` function that the C++ expression `name` denotes in `source`, which may include
/// the files of device/. It is built once, kept on disk, and stays loaded until the process ends.
/// Source that does not compile is a ValueError that holds the log.
cudaKernel_t load_kernel(const std::string& source, const std::string& name, int architecture);

}  // namespace bk::cuda
