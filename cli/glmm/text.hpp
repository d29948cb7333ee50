#pragma once

#include <string>
#include <string_view>

/// The text of a cell, which is UTF-8.
namespace bk::cli {

/// With no space around it.
std::string trimmed(std::string_view text);

/// One form for texts that look the same: Unicode's NFC, where a letter and its accent are one
/// character, with plain spaces for no-break ones.
std::string normalized(std::string_view text);

/// Normalized, in lower case, and with no spaces.
std::string folded(std::string_view text);

/// In quotes, cut short and safe to print.
std::string quoted_text(std::string_view text);

}  // namespace bk::cli
