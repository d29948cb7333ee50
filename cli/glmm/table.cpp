// A table whose rows may be shared among ranks.

#include <fmt/core.h>

#include "bk/bk.hpp"
#include "csv.hpp"

namespace bk::cli {

void Table::fail(const Cell& cell, const std::string& problem) const {
  throw FileError(fmt::format("{}:{}: column {}: {} {}", file, cell.line, quoted_text(cell.column),
                              quoted_text(cell.text), problem));
}

std::int64_t Table::total(std::int64_t count) const {
  return sharded ? distributed::all_reduce(count).item<std::int64_t>() : count;
}

std::vector<std::string> Table::pooled(std::vector<std::string> texts) const {
  if (!sharded) return texts;
  std::vector<std::int64_t> lengths;
  std::string bytes;
  for (const std::string& text : texts) {
    lengths.push_back(std::ssize(text));
    bytes += text;
  }
  const std::vector<char> all = distributed::all_gather(asarray(bytes)).to_vector<char>();
  texts.clear();
  auto next = all.begin();
  for (const std::int64_t length :
       distributed::all_gather(asarray(lengths)).to_vector<std::int64_t>()) {
    texts.emplace_back(next, next + length);
    next += length;
  }
  return texts;
}

std::optional<Cell> Table::earliest(const std::optional<Cell>& own) const {
  const std::vector<std::string> fields =
      pooled(own ? std::vector{std::to_string(own->line), own->column, own->text}
                 : std::vector<std::string>());
  std::optional<Cell> first;
  for (std::size_t at = 0; at < fields.size(); at += 3) {
    const Cell cell{std::stoll(fields[at]), fields[at + 1], fields[at + 2]};
    if (!first || cell.line < first->line) first = cell;
  }
  return first;
}

}  // namespace bk::cli
