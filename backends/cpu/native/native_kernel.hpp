#pragma once

#include <memory>

#include "context.hpp"

namespace bk::cpu {

/// Whether the module that holds LLVM is installed. This does not load it.
bool has_native_code();

/// Null for a Kernel that is left to the tiles.
std::unique_ptr<plugin::Work> prepare_native(const plugin::Kernel& kernel, Context& context);

}  // namespace bk::cpu
