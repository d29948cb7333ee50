#pragma once

#include <memory>

#include "bk/plugin/device.hpp"
#include "context.hpp"

namespace bk::cpu {

/// Runs a Kernel as precompiled SIMD loops over cache-sized tiles. `fallback_reason`, which
/// has static storage, tells the report why it is not native code.
std::unique_ptr<plugin::Work> prepare_tiles(const plugin::Kernel& kernel, Context& context,
                                            std::string_view fallback_reason = {});

}  // namespace bk::cpu
