#pragma once

#include <functional>
#include <vector>

#include "src/core/call.hpp"

namespace bk::detail {

/// The description of work that the library does itself on the host, and offers to no device.
struct HostFunction {
  static constexpr std::string_view name = "host function";

  bool operator==(const HostFunction& other) const { return key == other.key; }

  std::vector<std::int64_t> key;  ///< Equal only for functions that do the same.
  std::function<void(std::span<void* const> buffers)> run;
};

/// Work for a HostFunction, or for a call that its device declines. It copies the operands to the
/// host, runs the function or the reference backend on them, and copies the results back.
std::unique_ptr<plugin::Work> prepare_on_host(const Call& call);

}  // namespace bk::detail
