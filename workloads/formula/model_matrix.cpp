#include "model_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

#include "bk/distributed.hpp"
#include "bk/linalg.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/shape.hpp"

namespace bk::workloads::formulas {
namespace {

/// A column is aliased if the earlier ones leave less than this share of its length, as in R.
constexpr double alias_tolerance = 1e-7;

/// A variable as one term uses it.
struct Part {
  std::size_t width() const {
    return variable->is_factor() ? variable->levels.size() - first_level : variable->columns.size();
  }

  std::string column_name(std::size_t column) const {
    if (variable->is_factor())
      return fmt::format("{}[{}]", spelled(*node), variable->levels[column + first_level]);
    return width() == 1 ? spelled(*node) : fmt::format("{}[{}]", spelled(*node), column + 1);
  }

  const Node* node;
  const Variable* variable;
  std::size_t first_level;  ///< 1 if the factor's baseline has no column, and otherwise 0.
};

/// The rule of marginality: a factor loses its baseline only if the rest of its term lies within an
/// earlier term, whose columns then stand in for that level.
bool has_margin(const std::vector<Term>& terms, std::size_t index, std::size_t variable) {
  Term rest = terms[index];
  std::erase(rest, variable);
  return rest.empty() || std::any_of(terms.begin(), terms.begin() + index, [&](const Term& other) {
           return std::ranges::includes(other, rest);
         });
}

void check_levels(const Frame& frame, const Node& node, const Variable& factor) {
  const std::string name = quoted_text(spelled(node)), first = quoted_text(factor.levels[0]);
  if (factor.levels.size() == 1)
    frame.fail(fmt::format("{} is {} in every row, and a factor needs two levels", name, first));
  if (std::ssize(factor.levels) == frame.count && frame.count > 2)
    frame.fail(fmt::format(
        "{} is taken as labels, such as {}, and has another in every row. A factor needs fewer "
        "levels than rows, and a number must have no unit",
        name, first));
}

/// A level with one row, where most have many, is often another one misspelt.
void note_lone_level(const Frame& frame, const Node& node, const Variable& factor,
                     std::vector<std::string>& notes) {
  constexpr std::int64_t many = 5;
  const Codes sizes = frame.level_sizes(factor);
  const std::int64_t level = std::ranges::find(sizes, 1) - sizes.begin();
  if (level == std::ssize(sizes) || frame.count < many * std::ssize(sizes)) return;
  const std::size_t row = std::ranges::find(factor.codes, level) - factor.codes.begin();
  const double line = frame.total(row < frame.size() ? frame.lines[row] : 0);
  notes.push_back(fmt::format("{}: no other row of {} has the level {}. Check its spelling",
                              frame.place(std::llround(line)), quoted_text(spelled(node)),
                              quoted_text(factor.levels[level])));
}

/// The first variable's columns change fastest.
Labels column_names(const std::vector<Part>& parts) {
  Labels names{""};
  for (const Part& part : parts) {
    Labels longer;
    for (std::size_t column = 0; column < part.width(); ++column) {
      const std::string last = (&part == parts.data() ? "" : ":") + part.column_name(column);
      for (const std::string& name : names) longer.push_back(name + last);
    }
    names = std::move(longer);
  }
  return names;
}

/// Sets those of a term's elements in one row that need not be 0. `stride` is the distance between
/// the columns of the first of `parts`.
void fill_row(std::span<const Part> parts, std::size_t row, double product, std::size_t stride,
              double* out) {
  if (parts.empty()) {
    *out = product;
    return;
  }
  const Variable& variable = *parts[0].variable;
  const auto fill = [&](std::size_t column, double factor) {
    fill_row(parts.subspan(1), row, product * factor, stride * parts[0].width(),
             out + column * stride);
  };
  if (variable.is_factor()) {
    const auto level = static_cast<std::size_t>(variable.codes[row]);
    if (level >= parts[0].first_level) fill(level - parts[0].first_level, 1);
  }
  for (std::size_t column = 0; column < variable.columns.size(); ++column)
    fill(column, variable.columns[column][row]);
}

/// The R of the QR factorisation of all ranks' rows, which has the lengths of the columns and the
/// angles between them. It takes a block of rows at a time, to hold no second copy of the matrix.
Tensor triangular_factor(const ModelMatrix& matrix, bool sharded, Device& device) {
  const std::size_t width = matrix.names.size(),
                    block = std::max<std::size_t>(8192, 4 * width) * width;
  const auto factor_of = [](const Tensor& rows) { return linalg::qr(rows).r; };
  Tensor factor = asarray(Numbers(width * width), {width, width}, device);
  for (std::span<const double> rest = matrix.values; !rest.empty();) {
    const std::span<const double> rows = rest.first(std::min(block, rest.size()));
    factor = factor_of(concat({factor, asarray(rows, {rows.size() / width, width}, device)}));
    rest = rest.subspan(rows.size());
  }
  return sharded ? factor_of(distributed::all_gather(factor)) : factor;
}

}  // namespace

ModelMatrix model_matrix(Evaluator& evaluator, const Terms& terms, std::size_t max_columns) {
  const Frame& frame = evaluator.frame;
  ModelMatrix matrix;
  std::map<std::size_t, Variable> variables;
  std::set<std::size_t> with_baseline;
  // The intercept is the product of no variables.
  std::vector<std::vector<Part>> blocks(terms.intercept ? 1 : 0);
  std::vector<std::size_t> starts(blocks.size());
  if (terms.intercept) matrix.names.emplace_back("intercept");
  // With no intercept, the first factor that would lose its baseline keeps it in its place.
  bool has_constant = terms.intercept;
  for (std::size_t index = 0; index < terms.terms.size(); ++index) {
    std::vector<Part>& parts = blocks.emplace_back();
    std::size_t width = 1;
    for (const std::size_t place : terms.terms[index]) {
      const Node& node = *terms.variables[place];
      const bool is_new = !variables.contains(place);
      Variable& variable = variables[place];
      if (is_new) variable = evaluator.predictor(node);
      if (is_new && variable.is_factor() && evaluator.learning) {
        check_levels(frame, node, variable);
        note_lone_level(frame, node, variable, matrix.notes);
      }
      const bool contrasts = variable.is_factor() && has_margin(terms.terms, index, place) &&
                             std::exchange(has_constant, true);
      if (contrasts && with_baseline.insert(place).second)
        matrix.codings.push_back(fmt::format("The baseline of {} is {}.", spelled(node),
                                             quoted_text(variable.levels[0])));
      width *= parts.emplace_back(Part{&node, &variable, contrasts ? 1U : 0U}).width();
      if (matrix.names.size() + width > max_columns)
        evaluator.fail(node.position,
                       fmt::format("with this, there are more coefficients than the limit of {}{}",
                                   max_columns,
                                   variable.is_factor()
                                       ? fmt::format(". It has {} levels", variable.levels.size())
                                       : ""));
    }
    starts.push_back(matrix.names.size());
    for (std::string& name : column_names(parts)) matrix.names.push_back(std::move(name));
  }

  const std::size_t width = matrix.names.size();
  if (frame.size() * width > max_matrix_elements)
    frame.fail(fmt::format("{} rows times {} coefficients are more than the limit of {}",
                           frame.size(), width, max_matrix_elements));
  matrix.values.resize(frame.size() * width);
  for (std::size_t row = 0; row < frame.size(); ++row) {
    for (std::size_t block = 0; block < blocks.size(); ++block)
      fill_row(blocks[block], row, 1, 1, &matrix.values[row * width + starts[block]]);
  }
  // The fit sums the squares of the elements.
  const auto huge =
      std::ranges::find_if(matrix.values, [](double x) { return !(std::abs(x) < 1e150); });
  if (const std::size_t at = huge - matrix.values.begin(); huge != matrix.values.end())
    frame.fail(at / width, quoted_text(matrix.names[at % width]) + " is too large to fit");
  return matrix;
}

std::vector<bool> aliased_columns(const ModelMatrix& matrix, const Frame& frame, Device& device) {
  const std::size_t width = matrix.names.size();
  std::vector<bool> aliased(width);
  if (width == 0) return aliased;
  Numbers r = triangular_factor(matrix, frame.sharded, device).to_vector<double>();
  const auto at = [&](std::size_t row, std::size_t column) -> double& {
    return r[row * width + column];
  };
  // The kept columns span the first `kept` rows, so a column's other rows are what they leave of
  // it.
  for (std::size_t column = 0, kept = 0; column < width; ++column) {
    double length = 0, left = 0;
    for (std::size_t row = 0; row <= column; ++row) {
      length = std::hypot(length, at(row, column));
      if (row >= kept) left = std::hypot(left, at(row, column));
    }
    aliased[column] = left <= alias_tolerance * length;
    if (aliased[column]) continue;
    // Givens rotations gather that into one row.
    for (std::size_t row = kept + 1; row <= column; ++row) {
      const double radius = std::hypot(at(kept, column), at(row, column));
      if (radius == 0) continue;
      const double cosine = at(kept, column) / radius, sine = at(row, column) / radius;
      for (std::size_t later = column; later < width; ++later) {
        const double upper = at(kept, later), lower = at(row, later);
        at(kept, later) = cosine * upper + sine * lower;
        at(row, later) = cosine * lower - sine * upper;
      }
    }
    ++kept;
  }
  return aliased;
}

void remove_columns(ModelMatrix& matrix, const std::vector<bool>& unwanted) {
  if (std::find(unwanted.begin(), unwanted.end(), true) == unwanted.end()) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < matrix.values.size(); ++i) {
    if (!unwanted[i % unwanted.size()]) matrix.values[kept++] = matrix.values[i];
  }
  matrix.values.resize(kept);
  Labels names;
  for (std::size_t column = 0; column < unwanted.size(); ++column) {
    if (!unwanted[column]) names.push_back(matrix.names[column]);
  }
  matrix.names = std::move(names);
}

}  // namespace bk::workloads::formulas
