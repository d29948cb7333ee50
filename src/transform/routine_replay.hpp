#pragma once

#include <set>
#include <string>

#include "bk/plugin/routine.hpp"
#include "src/transform/prepared_kernels.hpp"

namespace bk::detail {

/// The device's own Work for a loop or a branch, or else Work that launches its statements one by
/// one. Sentences for the report are added to `fallbacks`.
std::shared_ptr<const plugin::Work> prepare_routine(
    const std::shared_ptr<const plugin::Routine>& routine, PreparedKernels& kernels,
    std::set<std::string>& fallbacks);

}  // namespace bk::detail
