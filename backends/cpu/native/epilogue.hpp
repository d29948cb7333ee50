#pragma once

#include "context.hpp"
#include "row_work.hpp"

namespace bk::cpu {

/// As `plugin::Epilogues::prepare_with_epilogue`. Each thread takes chunks of rows through both
/// the call and the Kernel, so the call's result never leaves its cache.
std::unique_ptr<plugin::Work> prepare_with_epilogue(std::shared_ptr<const RowWork> call,
                                                    const plugin::Kernel& epilogue, int buffer,
                                                    Context& context);

}  // namespace bk::cpu
