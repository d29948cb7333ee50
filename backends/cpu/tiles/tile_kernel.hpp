#pragma once

#include <memory>

#include "bk/plugin/device.hpp"
#include "context.hpp"

namespace bk::cpu {

/// Runs a Kernel as precompiled SIMD loops over cache-sized tiles.
std::unique_ptr<plugin::Work> prepare_tiles(const plugin::Kernel& kernel, Context& context);

}  // namespace bk::cpu
