#include "effects_pattern.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

using Places = std::vector<std::int32_t>;

/// Limits that keep the tables of a pattern within a few GB.
constexpr double max_pairs = 0x1p27, max_dense_cross = 0x1p27, max_row_places = 0x1p30;
/// A pair takes as long as this many multiplications in a dense product.
constexpr double cost_of_a_pair = 50;
/// Up to the first size S is always dense. Up to the second it is unless nearly all of it is zero,
/// since its factor would fill in.
constexpr std::int64_t always_dense = 256, max_dense = 8192;
constexpr double max_sparse_share = 0.02;

/// The entries of B, by lead level and then by effect.
struct CrossEntries {
  /// `effects` is [columns of the rest, rows], counted from the first of the rest.
  CrossEntries(const GroupingFactor& lead, std::span<const std::int32_t> effects, std::int64_t rest)
      : of_row(effects.size()), starts{0} {
    const std::size_t rows = lead.level.size();
    std::vector<std::size_t> ends(lead.levels + 1), by_level(rows);
    for (const std::int64_t own : lead.level) ++ends[own + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (std::size_t row = 0; row < rows; ++row) by_level[ends[lead.level[row]]++] = row;

    Places entry_at(rest, -1);
    for (std::int64_t own = 0; own < lead.levels; ++own) {
      const auto for_each_cell = [&](const auto& visit) {
        for (std::size_t i = own == 0 ? 0 : ends[own - 1]; i < ends[own]; ++i) {
          for (std::size_t cell = by_level[i]; cell < effects.size(); cell += rows) visit(cell);
        }
      };
      const std::int32_t first = starts.back();
      for_each_cell([&](std::size_t cell) {
        if (entry_at[effects[cell]] >= first) return;
        entry_at[effects[cell]] = first;
        effect.push_back(effects[cell]);
      });
      std::sort(effect.begin() + first, effect.end());
      const auto end = static_cast<std::int32_t>(effect.size());
      for (std::int32_t entry = first; entry < end; ++entry) entry_at[effect[entry]] = entry;
      for_each_cell([&](std::size_t cell) { of_row[cell] = entry_at[effects[cell]]; });
      level.resize(end, static_cast<std::int32_t>(own));
      starts.push_back(end);
      pairs += 0.5 * (end - first) * (end - first - 1.0);
    }
  }

  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    for (std::int32_t first = 0; first < std::ssize(effect); ++first) {
      for (std::int32_t second = first + 1; second < starts[level[first] + 1]; ++second)
        visit(first, second);
    }
  }

  Places of_row, level, effect;
  Places starts;  ///< Of each level's entries.
  double pairs = 0;
};

bool is_best_dense(const CrossEntries& entries, std::int64_t rest) {
  if (rest <= always_dense || rest > max_dense) return rest <= always_dense;
  std::vector<bool> filled(rest * rest);
  double count = 0;
  entries.for_each_pair([&](std::int32_t first, std::int32_t second) {
    auto&& place = filled[entries.effect[first] * rest + entries.effect[second]];
    count += place ? 0 : 2;
    place = true;
  });
  return count > max_sparse_share * static_cast<double>(rest * rest);
}

/// The places of a dense S that are not zero, in order. Any two effects of a row are such a pair.
std::vector<std::int64_t> filled_places(const CrossEntries& entries, std::int64_t rest) {
  std::vector<std::int64_t> places;
  const auto keep_distinct = [&] {
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
  };
  entries.for_each_pair([&](std::int32_t first, std::int32_t second) {
    places.push_back(entries.effect[first] * rest + entries.effect[second]);
  });
  keep_distinct();
  for (std::size_t i = places.size(); i-- > 0;)
    places.push_back(places[i] % rest * rest + places[i] / rest);
  for (std::int64_t effect = 0; effect < rest; ++effect) places.push_back(effect * (rest + 1));
  keep_distinct();
  return places;
}

}  // namespace

EffectsPattern::EffectsPattern(const std::vector<GroupingFactor>& factors, Device& device)
    : lead_levels(factors[0].levels), lead_width(factors[0].width) {
  const std::int64_t rows = std::ssize(factors[0].level), lead = lead_levels * lead_width;
  const auto refuse_if = [&](bool too_large) {
    if (too_large)
      throw UnsupportedError(
          "the model's random effects are too many and too closely crossed for their precision "
          "matrix to fit in memory");
  };
  Places all;
  std::int64_t first = 0;
  for (const GroupingFactor& factor : factors) {
    refuse_if(static_cast<double>(std::ssize(all) + rows * factor.width) > max_row_places);
    for (std::int64_t column = 0; column < factor.width; ++column, first += factor.levels) {
      for (const std::int64_t level : factor.level)
        all.push_back(static_cast<std::int32_t>(first + level));
    }
  }
  effects = asarray(all, {-1, rows}, device);
  rest = first - lead;
  if (rest == 0) return;

  const std::span of_rest = std::span(all).subspan(lead_width * rows);
  const std::int64_t columns = std::ssize(of_rest) / rows;
  refuse_if(static_cast<double>(columns * columns * rows) > max_row_places);
  for (std::int32_t& effect : of_rest) effect -= static_cast<std::int32_t>(lead);
  const CrossEntries entries(factors[0], of_rest, rest);
  entry_of_row = asarray(entries.of_row, {columns, rows}, device);
  entry_level = asarray(entries.level, device);
  entry_effect = asarray(entries.effect, device);

  const auto size = static_cast<double>(rest), cross = static_cast<double>(lead_levels) * size;
  const bool by_product =
      rest <= max_dense && cross * static_cast<double>(lead_width) <= max_dense_cross &&
      (cross * size < cost_of_a_pair * entries.pairs || entries.pairs > max_pairs);
  refuse_if(!by_product && entries.pairs > max_pairs);
  std::vector<std::int64_t> filled;
  if (!by_product && !is_best_dense(entries, rest)) {
    filled = filled_places(entries, rest);
    const Tensor places = asarray(filled, device);
    sparse.emplace(stack({floor_divide(places, rest), places % rest}, 1),
                   ones(places.shape(), float64, device), Shape{rest, rest});
  }
  value_count = sparse ? std::ssize(filled) : rest * rest;
  const auto place_of = [&](std::int64_t row, std::int64_t column) {
    const std::int64_t place = row * rest + column;
    return static_cast<std::int32_t>(
        sparse ? std::ranges::lower_bound(filled, place) - filled.begin() : place);
  };

  Places places;
  for (std::int64_t effect = 0; effect < rest; ++effect) places.push_back(place_of(effect, effect));
  diagonal_places = asarray(places, device);
  places.clear();
  for (std::int64_t pair = 0; pair < columns * columns; ++pair) {
    for (std::int64_t row = 0; row < rows; ++row)
      places.push_back(
          place_of(of_rest[pair / columns * rows + row], of_rest[pair % columns * rows + row]));
  }
  row_places = asarray(places, {columns, columns, rows}, device);
  if (by_product) return;

  Places firsts, seconds;
  places.clear();
  for (Places* list : {&firsts, &seconds, &places})
    list->reserve(static_cast<std::size_t>(entries.pairs));
  entries.for_each_pair([&](std::int32_t a, std::int32_t b) {
    firsts.push_back(a);
    seconds.push_back(b);
    places.push_back(place_of(entries.effect[a], entries.effect[b]));
  });
  pair_first = asarray(firsts, device);
  pair_second = asarray(seconds, device);
  pair_places = asarray(places, device);
}

}  // namespace bk::workloads
