#include "label_encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "normalization.hpp"

namespace bk::csv {
namespace {

/// The label of each distinct cell of all the ranks. That is the cell as it is, unless the column
/// has it in several forms that look the same, which then share the normalized one.
std::map<std::string, std::string> labels_of_cells(const TextTable& table,
                                                   const std::vector<std::string>& own) {
  std::map<std::string, std::set<std::string>> forms;
  for (const std::string& cell : table.shards.gather(own)) forms[normalized(cell)].insert(cell);
  std::map<std::string, std::string> labels;
  for (const auto& [label, cells] : forms) {
    for (const std::string& cell : cells) labels[cell] = cells.size() > 1 ? label : cell;
  }
  return labels;
}

}  // namespace

EncodedLabels encode_labels(const TextTable& table, const TextColumn& column) {
  // The rows are first numbered by their distinct cells, so that only those need the slower steps.
  EncodedLabels result;
  std::vector<std::string> distinct;
  std::unordered_map<std::string_view, std::int64_t> places;
  result.codes.reserve(column.cells.size());
  for (const std::string& cell : column.cells) {
    const auto [entry, added] = places.try_emplace(cell, std::ssize(distinct));
    if (added) distinct.push_back(cell);
    result.codes.push_back(entry->second);
  }

  const std::map<std::string, std::string> label_of = labels_of_cells(table, distinct);
  // Shorter first among whole numbers, so that 10 follows 9.
  const bool whole = std::ranges::all_of(label_of, [](const auto& entry) {
    return entry.second.find_first_not_of("0123456789") == std::string::npos;
  });
  const auto sort_key = [&](const std::string& label) {
    return std::pair(whole ? label.size() : 0, std::string_view(label));
  };
  std::map<std::pair<std::size_t, std::string_view>, std::int64_t> codes;
  for (const auto& [cell, label] : label_of) codes[sort_key(label)];

  std::map<std::string, std::string> spellings;
  for (auto& [key, code] : codes) {
    code = std::ssize(result.labels);
    const std::string& label = result.labels.emplace_back(key.second);
    if (const auto [other, added] = spellings.emplace(folded(label), label);
        !added && result.notes.empty())
      result.notes.push_back(fmt::format("column {}: {} and {} are taken to differ",
                                         quoted_text(column.name), quoted_text(other->second),
                                         quoted_text(label)));
  }
  std::vector<std::int64_t> sorted_places;
  for (const std::string& cell : distinct)
    sorted_places.push_back(codes[sort_key(label_of.at(cell))]);
  for (std::int64_t& code : result.codes) code = sorted_places[code];
  return result;
}

}  // namespace bk::csv
