#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace bk::detail {

/// The start of some text from a user, fit for a message of one line.
inline std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 40));
  std::ranges::replace_if(
      shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > shown.size() ? shown + "..." : shown;
}

}  // namespace bk::detail
