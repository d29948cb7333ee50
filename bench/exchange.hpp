#pragma once

#include <string>

#include "bk/bk.hpp"
#include "bk/workloads/glmm.hpp"

/// What passes between compare.py and this program, through files in the working folder.
namespace bk::bench {

const Backend& cpu(DType precision = float32);
/// A member of operands.npz.
const Tensor& operand(const std::string& name);
/// From the operands y, X, g and theta.
workloads::GlmmData glmm_data();
/// Writes result.npy, with the elements of all the parts.
void hand_back(const std::vector<Tensor>& parts);

/// Each gives the benchmarks that it names "job/library" to Google Benchmark.
void add_library_benchmarks();
void add_direct_benchmarks();
void add_loop_benchmarks();

}  // namespace bk::bench
