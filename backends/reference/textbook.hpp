#pragma once

#include <complex>

#include "bk/plugin/device.hpp"

/// The work other than Kernels, by its definition and in long double.
namespace bk::reference {

/// Calls `visit` with an element of the dtype.
template <class Visitor>
void visit_inexact(DType dtype, Visitor visit) {
  switch (dtype) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case complex64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

#define BK_DECLARE(Kind) void compute(const plugin::Kind& work, const plugin::Arguments& arguments);
BK_WORK_KINDS(BK_DECLARE)
#undef BK_DECLARE

}  // namespace bk::reference
