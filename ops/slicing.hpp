#pragma once

#include "src/core/layout.hpp"

namespace bk::detail {

/// Narrows a shape and its layout to what `slices` pick.
void apply_slices(std::string_view op, Shape& shape, Layout& layout,
                  const std::vector<Slice>& slices);

}  // namespace bk::detail
