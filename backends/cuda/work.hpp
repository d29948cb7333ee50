#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "context.hpp"

namespace bk::plugin {
class RawFunction;
}

/// The functions that prepare each kind of work.
namespace bk::cuda {

std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Kernel& kernel);

/// Each kind has a file of its own, which defines this or else a Preparer.
#define BK_DECLARE(Kind) \
  std::unique_ptr<plugin::Work> prepare(Context& context, const plugin::Kind& work);
BK_WORK_KINDS(BK_DECLARE)
#undef BK_DECLARE

/// Holds the handles and plans of one of NVIDIA's libraries for a context.
template <class Description>
using Preparer = std::function<std::unique_ptr<plugin::Work>(const Description&)>;

Preparer<plugin::MatrixProduct> matrix_products(Context& context);
Preparer<plugin::Fft> ffts(Context& context);

using LinearAlgebra = std::variant<plugin::Cholesky, plugin::Lu, plugin::TriangularSolve,
                                   plugin::Qr, plugin::Eigh, plugin::Svd>;
Preparer<LinearAlgebra> linear_algebra(Context& context);

std::unique_ptr<plugin::RawFunction> build_raw_function(Context& context, const std::string& source,
                                                        const std::string& name);

void sort_rows(Context& context, const plugin::Sort& work, void* values, void* positions);
/// No segment has more entries than `longest`.
void sum_segments(Context& context, const SegmentedSum& sum, Weights weights, DType type,
                  std::int64_t longest);

}  // namespace bk::cuda
