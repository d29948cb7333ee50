#pragma once

#include "evaluation.hpp"
#include "terms.hpp"

/// The columns that terms stand for, by R's rules with treatment contrasts.
namespace bk::workloads::formulas {

inline constexpr std::size_t max_fixed_columns = 2000;
inline constexpr std::size_t max_random_columns = 100;
inline constexpr std::size_t max_matrix_elements = std::size_t{1} << 29;

struct ModelMatrix {
  Labels names;
  Numbers values;  ///< [rows, names], in row-major order.
  /// For each factor that has a baseline, a sentence that names it.
  std::vector<std::string> codings;
  std::vector<std::string> notes;  ///< On levels that may be misspelt.
};

ModelMatrix model_matrix(Evaluator& evaluator, const Terms& terms, std::size_t max_columns);

/// For each column, whether it is a combination of the ones before it, over the rows of all ranks.
std::vector<bool> aliased_columns(const ModelMatrix& matrix, const Frame& frame, Device& device);

void remove_columns(ModelMatrix& matrix, const std::vector<bool>& unwanted);

}  // namespace bk::workloads::formulas
