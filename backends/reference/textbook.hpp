#pragma once

#include "bk/plugin/device.hpp"

/// The work other than Kernel, as plain loops in extended precision.
namespace bk::reference {

void multiply(const plugin::MatrixProduct& product, const plugin::Arguments& arguments);

}  // namespace bk::reference
