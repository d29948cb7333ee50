#pragma once

#include "bk/plugin/device.hpp"

/// The work other than Kernels, by its definition and in long double.
namespace bk::reference {

#define BK_DECLARE(Kind) void compute(const plugin::Kind& work, const plugin::Arguments& arguments);
BK_WORK_KINDS(BK_DECLARE)
#undef BK_DECLARE

}  // namespace bk::reference
