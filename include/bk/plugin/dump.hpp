#pragma once

#include <string_view>

#include "bk/export.hpp"

/// Listings of the compiler's stages, which BK_DUMP asks for. docs/internals.md shows each.
namespace bk::plugin {

/// Whether BK_DUMP, a list with commas between its entries, has `stage` or "all".
BK_API bool is_dumped(std::string_view stage);

/// Writes a listing to standard error, under the name of its stage.
BK_API void dump(std::string_view stage, std::string_view listing);

}  // namespace bk::plugin
