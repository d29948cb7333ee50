#pragma once

#include <string>
#include <string_view>

/// The text of a cell, which is UTF-8.
namespace bk::cli {

/// With no space around it.
std::string trimmed(std::string_view text);

/// In Unicode's form NFC, where an accented letter is one character and not a letter and an accent.
std::string composed(std::string_view text);

/// Composed, in lower case, and with no spaces.
std::string folded(std::string_view text);

/// In quotes, cut short and safe to print.
std::string quoted_text(std::string_view text);

}  // namespace bk::cli
