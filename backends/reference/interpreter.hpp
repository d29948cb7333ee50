#pragma once

#include "bk/plugin/device.hpp"

namespace bk::reference {

/// Runs a Kernel one point at a time.
void interpret(const plugin::Kernel& kernel, const plugin::Arguments& arguments);

}  // namespace bk::reference
