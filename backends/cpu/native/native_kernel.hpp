#pragma once

#include <functional>
#include <memory>

#include "bk/plugin/routine.hpp"
#include "context.hpp"
#include "llvm/jit.hpp"
#include "loop_plan.hpp"

/// Runs a Kernel, or a whole loop of small ones, as machine code from LLVM.
namespace bk::cpu {

/// Whether the module that holds LLVM is installed. This does not load it.
bool has_native_code();
/// Loads that module.
const Jit& jit();

std::unique_ptr<plugin::Work> prepare_native(const native::Plan& plan, Context& context);
/// Null unless the Kernel gains from having large operands transposed first, band by band.
std::unique_ptr<plugin::Work> prepare_transposing(const plugin::Kernel& kernel, Context& context);

/// Runs some trips of the loop that threads would share, on the calling thread.
using RunTrips =
    std::function<void(const plugin::Arguments&, std::int64_t begin, std::int64_t end)>;
/// For a Plan with no strips, whose sinks all store.
RunTrips prepare_trips(const native::Plan& plan);

plugin::Routines::Offer prepare_native(const plugin::Routine& routine);

}  // namespace bk::cpu
