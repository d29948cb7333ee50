#pragma once

#include "src/core/call.hpp"

namespace bk::detail {

/// Work for a call that its device declines. It copies the operands to the host, runs the reference
/// backend on them, and copies the results back.
std::unique_ptr<plugin::Work> prepare_on_host(const Call& call);

}  // namespace bk::detail
