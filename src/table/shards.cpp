#include "shards.hpp"

#include "bk/distributed.hpp"
#include "bk/ops/creation.hpp"

namespace bk::csv {

std::int64_t Shards::sum(std::int64_t count) const {
  return sharded ? distributed::all_reduce(count).item<std::int64_t>() : count;
}

std::vector<std::string> Shards::gather(std::vector<std::string> texts) const {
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

std::optional<Cell> Shards::earliest(const std::optional<Cell>& own) const {
  const std::vector<std::string> fields =
      gather(own ? std::vector{std::to_string(own->line), own->column, own->text}
                 : std::vector<std::string>());
  std::optional<Cell> first;
  for (std::size_t at = 0; at < fields.size(); at += 3) {
    const Cell cell{std::stoll(fields[at]), fields[at + 1], fields[at + 2]};
    if (!first || cell.line < first->line) first = cell;
  }
  return first;
}

}  // namespace bk::csv
