// Each level's small Cholesky factorisation is written out entry by entry, over vectors of all
// levels. It then fuses with its gradient into a few kernels, where calls would take microseconds.

#include "small_systems.hpp"

#include "bk/bk.hpp"

namespace bk::workloads {
namespace {

/// The work grows with the cube of the width, so wider terms are left non-centred.
constexpr std::int64_t max_written_out_width = 5;

}  // namespace

std::pair<std::vector<Tensor>, Tensor> effects_about_their_mean(const Tensor& factor,
                                                                const Tensor& information,
                                                                const Tensor& pull,
                                                                const Tensor& coordinates) {
  const std::int64_t width = factor.shape(0);
  std::vector<Tensor> effects(width, Tensor(0));
  if (width > max_written_out_width) {
    const Tensor all = matmul(factor, coordinates);
    for (std::int64_t i = 0; i < width; ++i) effects[i] = all[i];
    return {effects, -0.5 * sum(square(coordinates))};
  }
  // The sum over i from `first` of factor[i, first] * term(i), since the factor is 0 above.
  const auto down_column = [&](std::int64_t first, const auto& term) {
    Tensor total = factor[first][first] * term(first);
    for (std::int64_t i = first + 1; i < width; ++i) total += factor[i][first] * term(i);
    return total;
  };

  // root root' = I + factor' information factor, and `shifted` = root^-1 factor' pull.
  std::vector<std::vector<Tensor>> root(width);
  std::vector<Tensor> inverse_pivots, shifted;
  for (std::int64_t row = 0; row < width; ++row) {
    Tensor side = down_column(row, [&](std::int64_t i) { return pull[i]; });
    for (std::int64_t column = 0; column <= row; ++column) {
      Tensor entry = down_column(row, [&](std::int64_t i) {
        return down_column(column, [&](std::int64_t j) { return information[i][j]; });
      });
      for (std::int64_t k = 0; k < column; ++k) entry -= root[row][k] * root[column][k];
      if (column == row) {
        inverse_pivots.push_back(1 / sqrt(1 + entry));
      } else {
        root[row].push_back(entry * inverse_pivots[column]);
        side -= root[row][column] * shifted[column];
      }
    }
    shifted.push_back(side * inverse_pivots[row]);
  }

  // u = root'^-1 (shifted + coordinates)
  std::vector<Tensor> u(width);
  Tensor jacobian = 1, squares = 0;
  for (std::int64_t row = width; row-- > 0;) {
    Tensor side = shifted[row] + coordinates[row];
    for (std::int64_t k = row + 1; k < width; ++k) side -= root[k][row] * u[k];
    u[row] = side * inverse_pivots[row];
    for (std::int64_t i = row; i < width; ++i) effects[i] = effects[i] + factor[i][row] * u[row];
    jacobian = jacobian * inverse_pivots[row];
    squares = squares + square(u[row]);
  }
  return {effects, sum(log(jacobian) - 0.5 * squares)};
}

}  // namespace bk::workloads
