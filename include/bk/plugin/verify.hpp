#pragma once

#include "bk/export.hpp"
#include "bk/plugin/kernel.hpp"

namespace bk::plugin {

/// Throws a ValueError that names the first value, sink or access to break a rule of kernel.hpp.
/// With BK_VERIFY_KERNELS=1, the library checks each Kernel so before a device sees it.
BK_API void verify(const Kernel& kernel);

}  // namespace bk::plugin
