#pragma once

#include <memory>

#include "bk/plugin/device.hpp"
#include "context.hpp"

namespace bk::cpu {

/// Null for sizes that BLAS's 32-bit integers cannot express.
std::unique_ptr<plugin::Work> prepare(const plugin::MatrixProduct& product, Context& context);
std::unique_ptr<plugin::Work> prepare(const plugin::SparseProduct& product, Context& context);
std::unique_ptr<plugin::Work> prepare(const plugin::Correlation& work, Context& context);
std::unique_ptr<plugin::Work> prepare(const plugin::Fft& work, Context& context);
std::unique_ptr<plugin::Work> prepare(const plugin::Scan& work, Context& context);
std::unique_ptr<plugin::Work> prepare(const plugin::Sort& work, Context& context);

}  // namespace bk::cpu
