#pragma once

#include <optional>
#include <string_view>

#include "bk/plugin/routine.hpp"
#include "codegen.hpp"

/// Generates one function for a whole loop or branch, with its Kernels inlined.
namespace bk::cpu::native {

struct RoutineSource {
  /// Its Entry takes the addresses of `constants` as its scalars, and no range of trips.
  Source source;
  std::vector<std::shared_ptr<const std::byte>> constants;
  std::vector<std::shared_ptr<const plugin::Work>> calls;  ///< For `Host::calls`.
};

/// Absent if the Routine can be inlined. Otherwise the reason, which is empty if replaying it loses
/// little, as when its launches are large.
std::optional<std::string_view> refusal_of(const plugin::Routine& routine);

RoutineSource generate_llvm_ir(const plugin::Routine& routine);

}  // namespace bk::cpu::native
