#pragma once

#include <string>
#include <string_view>

/// The text of a cell, which is UTF-8.
namespace bk::cli {

/// With no space around it.
std::string trimmed(std::string_view text);

/// In lower case, with no spaces.
std::string folded(std::string_view text);

/// In quotes, cut short and safe to print.
std::string quoted_text(std::string_view text);

}  // namespace bk::cli
