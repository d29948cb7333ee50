#include "text.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

namespace bk::cli {

std::string trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

std::string folded(std::string_view text) {
  std::string result;
  for (const unsigned char c : trimmed(text)) {
    if (std::isspace(c) == 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

std::string quoted_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  const nlohmann::json shown =
      std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
  return shown.dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore);
}

}  // namespace bk::cli
