#pragma once

#include "bk/plugin/device.hpp"

/// An asynchronous device reports an error once, to whoever synchronises first. A destructor cannot
/// throw, so an error that one receives is kept for the next caller that can.
namespace bk::detail {

void synchronize_and_defer_error(Device& device) noexcept;

/// Call this before results of the device reach the program.
void throw_deferred_error(const Device& device);

}  // namespace bk::detail
