#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "syntax.hpp"

/// What a formula means, before it meets any data: its sums and products multiplied out.
namespace bk::workloads::formulas {

inline constexpr std::size_t max_terms = 2000;
inline constexpr std::size_t max_random_terms = 100;

/// A main effect or an interaction: the sorted places of its variables.
using Term = std::vector<std::size_t>;

/// The recipe of one model matrix. Its nodes are those of the Model's `sides`.
struct Terms {
  bool intercept = true;
  std::vector<const Node*> variables;  ///< In the order that they first appear.
  std::vector<Term> terms;             ///< The main effects, then the pairs, and so on.
};

/// `(effects | group)`.
struct Bar {
  Terms effects;
  std::vector<const Node*> group;  ///< Several, if it is an interaction.
  std::size_t position = 0;
};

struct Model {
  explicit Model(std::string_view formula);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  std::string text;
  Sides sides;
  Terms fixed;
  std::vector<const Node*> offsets;
  std::vector<Bar> bars;
};

}  // namespace bk::workloads::formulas
