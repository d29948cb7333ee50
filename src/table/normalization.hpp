#pragma once

#include <string>
#include <string_view>

/// The forms in which cells' UTF-8 text is compared.
namespace bk::csv {

constexpr bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

/// With no space around it.
std::string trimmed(std::string_view text);

/// One form for texts that look the same: Unicode's NFC, where a letter and its accent are one
/// character, with plain spaces for no-break ones.
std::string normalized(std::string_view text);

/// Normalized, in lower case, and with no spaces.
std::string folded(std::string_view text);

}  // namespace bk::csv
