#pragma once

#include <memory>

#include "context.hpp"

/// Loops of our own for matrices so small that a call of LAPACK would take longer than its work.
/// Each gives null for larger ones.
namespace bk::cpu::linalg {

std::unique_ptr<plugin::Work> prepare_small(const plugin::Cholesky& work, Context& context);
std::unique_ptr<plugin::Work> prepare_small(const plugin::Lu& work, Context& context);
std::unique_ptr<plugin::Work> prepare_small(const plugin::TriangularSolve& work, Context& context);

}  // namespace bk::cpu::linalg
