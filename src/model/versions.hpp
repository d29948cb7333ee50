#pragma once

#include <string_view>

namespace bk::detail::onnx {

/// The table of versions is complete up to this opset. A later one may have changed any op.
inline constexpr int newest_opset = 29;

/// Whether the library follows the definition that `op` has in `opset`.
bool knows_version(std::string_view op, int opset);

}  // namespace bk::detail::onnx
