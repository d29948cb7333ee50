// How a cell is shown in a message.

#include "cell.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bk/table.hpp"

namespace bk {

std::string quoted_text(std::string_view text) {
  constexpr std::size_t max_length = 60;
  const nlohmann::json shown =
      std::string(text.substr(0, max_length)) + (text.size() > max_length ? "..." : "");
  return shown.dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore);
}

std::string csv::Cell::describe(const std::string& file) const {
  return fmt::format("{}:{}: column {}: {}", file, line, quoted_text(column), quoted_text(text));
}

}  // namespace bk
