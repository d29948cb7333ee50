#pragma once

#include <functional>
#include <memory>

#include "context.hpp"

namespace bk::plugin {
class RawFunction;
}

/// Each kind of work.
namespace bk::cuda {

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Kernel& kernel);
std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Correlation& work);
std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::SparseProduct& work);
std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Scan& work);
std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Sort& work);

/// Holds the handles and plans of one of NVIDIA's libraries for a context.
template <class Description>
using Preparer = std::function<std::unique_ptr<plugin::Work>(const Description&)>;

Preparer<plugin::MatrixProduct> matrix_products(Context& context);
Preparer<plugin::Fft> ffts(Context& context);

std::unique_ptr<plugin::RawFunction> build_raw_function(Context& context, const std::string& source,
                                                        const std::string& name);

void sort_rows(Context& context, const plugin::Sort& work, void* values, void* positions);
/// No segment has more entries than `longest`.
void sum_segments(Context& context, const SegmentedSum& sum, Weights weights, DType type,
                  std::int64_t longest);

}  // namespace bk::cuda
