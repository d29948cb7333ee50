#pragma once

#include <memory>

#include "bk/plugin/device.hpp"
#include "context.hpp"

namespace bk::cpu {

/// Each kind of work has a file of its own. Work for BLAS or LAPACK is declined, by null, if their
/// 32-bit integers cannot express its sizes.
#define BK_DECLARE(Kind) \
  std::unique_ptr<plugin::Work> prepare(const plugin::Kind& work, Context& context);
BK_WORK_KINDS(BK_DECLARE)
BK_DECLARE(PaddedCorrelation)
BK_DECLARE(Solve)
BK_DECLARE(SortedValues)
#undef BK_DECLARE

}  // namespace bk::cpu
