#pragma once

namespace bk::workloads {

/// In metres a second.
inline constexpr double speed_of_light = 299'792'458;

}  // namespace bk::workloads
