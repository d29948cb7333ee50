#pragma once

#include "bk/plugin/device.hpp"

/// A device that runs work late reports an error once, to whoever waits first. If that is a
/// destructor, the error is kept for the next caller that can be told.
namespace bk::detail {

void synchronize_and_defer_error(Device& device) noexcept;

/// Call this before results of the device reach the program.
void throw_deferred_error(const Device& device);

}  // namespace bk::detail
