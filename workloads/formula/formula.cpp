// Formula and FormulaDesign, which take a table through each stage.

#include "bk/workloads/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "bk/ops/creation.hpp"
#include "functions.hpp"
#include "model_matrix.hpp"
#include "response.hpp"

namespace bk::workloads {
namespace formulas {
namespace {

/// The columns that some of a formula's expressions read, in the order that they first do.
class ColumnList {
 public:
  void add(const Node& node, ColumnType type = ColumnType::automatic) {
    if (node.kind == Syntax::name) {
      const auto [entry, added] = places_.emplace(node.text, specs.size());
      if (added) specs.push_back({node.text, type});
      if (type != ColumnType::labels) specs[entry->second].type = type;
    }
    const bool makes_factor =
        node.is_call_of("factor") || node.is_call_of("as.factor") || node.is_call_of("relevel");
    for (const Node& operand : node.operands)
      add(operand, makes_factor ? ColumnType::labels : ColumnType::automatic);
  }

  void add_predictors(const Model& model, bool group_effects) {
    add_terms(model.fixed);
    for (const Node* offset : model.offsets) add(*offset);
    if (!group_effects) return;
    for (const Bar& bar : model.bars) {
      add_terms(bar.effects);
      for (const Node* factor : bar.group) add(*factor, ColumnType::labels);
    }
  }

  std::vector<ColumnSpec> specs;

 private:
  void add_terms(const Terms& terms) {
    std::vector<bool> used(terms.variables.size());
    for (const Term& term : terms.terms) {
      for (const std::size_t place : term) used[place] = true;
    }
    for (std::size_t place = 0; place < used.size(); ++place) {
      if (used[place]) add(*terms.variables[place]);
    }
  }

  std::map<std::string, std::size_t> places_;
};

void sort_labels_by_value(TableColumn& column) {
  Numbers values;
  for (const std::string& label : column.labels) {
    const std::optional<double> value = number_in(label);
    if (!value) return;
    values.push_back(*value);
  }
  if (std::ranges::is_sorted(values)) return;
  Codes order(values.size()), places(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t level) { return values[level]; });
  Labels sorted;
  for (const std::int64_t level : order) {
    places[level] = std::ssize(sorted);
    sorted.push_back(std::move(column.labels[level]));
  }
  Codes codes = column.values.to_vector<std::int64_t>();
  for (std::int64_t& code : codes) code = places[code];
  column.labels = std::move(sorted);
  column.values = asarray(codes, column.values.device());
}

/// The factor `name`, whose levels are the pairs that the fitted data has.
Variable interaction(Evaluator& evaluator, const std::string& name, const Variable& left,
                     const Variable& right) {
  const std::int64_t width = std::ssize(right.levels);
  Numbers pairs(left.codes.size());
  std::ranges::transform(left.codes, right.codes, pairs.begin(),
                         [&](std::int64_t a, std::int64_t b) {
                           return static_cast<double>(a < 0 || b < 0 ? -1 : a * width + b);
                         });
  Numbers& known = evaluator.learned.combinations[name];
  if (evaluator.learning) known = evaluator.frame.distinct(pairs);
  Variable result;
  for (const double pair : known) {
    const auto number = static_cast<std::int64_t>(pair);
    result.levels.push_back(left.levels[number / width] + ':' + right.levels[number % width]);
  }
  for (const double pair : pairs) {
    const auto found = std::ranges::lower_bound(known, pair);
    result.codes.push_back(found != known.end() && *found == pair ? found - known.begin() : -1);
  }
  return result;
}

Tensor tensor_of(const ModelMatrix& matrix, const Frame& frame, Device& device) {
  return asarray(matrix.values, {frame.size(), matrix.names.size()}, device);
}

RandomTerm random_term(Evaluator& evaluator, const Bar& bar, Device& device) {
  const Frame& frame = evaluator.frame;
  std::string name = spelled(*bar.group[0]);
  // Labels are joined by colons, so one that has a colon of its own goes in brackets.
  const auto grouping = [&](const Node& factor) {
    Variable variable = evaluator.grouping(factor);
    for (std::string& label : variable.levels) {
      if (bar.group.size() > 1 && label.find(':') != std::string::npos)
        label = fmt::format("({})", label);
    }
    return variable;
  };
  Variable group = grouping(*bar.group[0]);
  for (const Node* factor : std::span(bar.group).subspan(1)) {
    name += ':' + spelled(*factor);
    group = interaction(evaluator, name, group, grouping(*factor));
  }
  if (group.levels.size() == 1)
    frame.fail(fmt::format("{} is {} in every row, and a random term needs two groups",
                           quoted_text(name), quoted_text(group.levels[0])));
  const ModelMatrix matrix = model_matrix(evaluator, bar.effects, max_random_columns);
  if (evaluator.learning && !bar.effects.terms.empty()) {
    const std::vector<bool> aliased = aliased_columns(matrix, frame, device);
    const auto found = std::find(aliased.begin(), aliased.end(), true);
    if (found != aliased.end())
      evaluator.fail(bar.position,
                     fmt::format("this random term is rank-deficient: {} is 0, or a combination of "
                                 "the columns before it, so nothing tells its sd",
                                 quoted_text(matrix.names[found - aliased.begin()])));
  }
  return {name, std::move(group.levels), matrix.names, asarray(group.codes, device),
          tensor_of(matrix, frame, device)};
}

/// As in lme4, a term that repeats an earlier one's coefficient for the group g is that of "g.1".
RandomTerm named_apart(RandomTerm term, const std::vector<RandomTerm>& earlier) {
  const auto clashes = [&](const RandomTerm& other) {
    return other.group == term.group &&
           std::ranges::find_first_of(other.coefficients, term.coefficients) !=
               other.coefficients.end();
  };
  const std::string group = term.group;
  for (int copy = 1; std::ranges::any_of(earlier, clashes); ++copy)
    term.group = fmt::format("{}.{}", group, copy);
  return term;
}

/// All of a design but its response.
DesignRows right_side(Evaluator& evaluator, const Model& model, const ModelMatrix& fixed,
                      bool group_effects, Device& device) {
  const Frame& frame = evaluator.frame;
  DesignRows rows{{}, frame.lines, frame.count, frame.dropped, frame.notes};
  rows.notes.insert(rows.notes.end(), fixed.notes.begin(), fixed.notes.end());
  MixedDesign& design = rows.design;
  design.sharded = frame.sharded;
  design.fixed = tensor_of(fixed, frame, device);
  design.coefficients = fixed.names;
  if (!model.offsets.empty()) {
    Numbers total(frame.size());
    for (const Node* offset : model.offsets)
      std::ranges::transform(total, evaluator.numbers(*offset), total.begin(), std::plus());
    design.offset = asarray(total, device);
  }
  if (group_effects) {
    for (const Bar& bar : model.bars)
      design.terms.push_back(named_apart(random_term(evaluator, bar, device), design.terms));
  }
  return rows;
}

}  // namespace
}  // namespace formulas

Formula::Formula(std::string_view text) : model_(std::make_shared<formulas::Model>(text)) {}

const std::string& Formula::text() const { return model_->text; }

std::vector<ColumnSpec> Formula::columns() const {
  formulas::ColumnList list;
  list.add(model_->sides.response);
  list.add_predictors(*model_, true);
  return list.specs;
}

Table load_model_table(const std::filesystem::path& path, const std::vector<ColumnSpec>& columns,
                       const CsvOptions& options) {
  // The design is made on the host, whichever device then holds it.
  Table table = load_csv(path, columns, options, open_device({.backend = "reference"}));
  for (TableColumn& column : table.columns) formulas::sort_labels_by_value(column);
  return table;
}

struct FormulaDesign::State {
  Backend backend;
  Formula formula;
  DesignRows rows = {};
  std::string response_name = {};
  std::vector<std::string> codings = {};
  std::vector<std::string> aliased = {};
  std::vector<bool> is_aliased = {};  ///< For each column of the fixed effects' whole matrix.
  std::map<std::string, ColumnType> types = {};
  formulas::Learned learned = {};
};

FormulaDesign::FormulaDesign(const Backend& backend, const Formula& formula, const Table& table,
                             Family family) {
  using namespace formulas;
  const Model& model = *formula.model_;
  Device& device = backend.device();
  State state{backend, formula};
  const std::vector<ColumnSpec> columns = formula.columns();
  const Frame frame(table, columns);
  if (frame.count < 2)
    frame.fail(fmt::format("{} of the {} rows have all the values, and at least 2 are needed",
                           frame.count, frame.count + frame.dropped));
  for (const ColumnSpec& spec : columns)
    state.types[spec.name] = frame.column(spec.name).is_factor() ? ColumnType::labels : spec.type;

  Evaluator evaluator(model.text, frame, state.learned, true);
  const Response response = read_response(evaluator, model.sides.response, family);
  ModelMatrix fixed = model_matrix(evaluator, model.fixed, max_fixed_columns);
  state.is_aliased = aliased_columns(fixed, frame, device);
  for (std::size_t column = 0; column < fixed.names.size(); ++column) {
    if (state.is_aliased[column]) state.aliased.push_back(fixed.names[column]);
  }
  remove_columns(fixed, state.is_aliased);
  state.rows = right_side(evaluator, model, fixed, true, device);

  MixedDesign& design = state.rows.design;
  design.family = family;
  design.response = asarray(response.values, device);
  if (response.trials) design.trials = asarray(*response.trials, device);
  state.response_name = spelled(model.sides.response);
  state.codings = fixed.codings;
  if (!response.coding.empty()) state.codings.insert(state.codings.begin(), response.coding);
  state_ = std::make_shared<State>(std::move(state));
}

const Backend& FormulaDesign::backend() const { return state_->backend; }
const Formula& FormulaDesign::formula() const { return state_->formula; }
const DesignRows& FormulaDesign::rows() const { return state_->rows; }
const std::string& FormulaDesign::response_name() const { return state_->response_name; }
const std::vector<std::string>& FormulaDesign::codings() const { return state_->codings; }
const std::vector<std::string>& FormulaDesign::aliased() const { return state_->aliased; }

std::vector<ColumnSpec> FormulaDesign::predictors(bool group_effects) const {
  formulas::ColumnList list;
  list.add_predictors(*formula().model_, group_effects);
  for (ColumnSpec& spec : list.specs) spec.type = state_->types.at(spec.name);
  return list.specs;
}

DesignRows FormulaDesign::new_rows(const Table& table, bool group_effects) const {
  using namespace formulas;
  const Model& model = *formula().model_;
  const Frame frame(table, predictors(group_effects));
  Learned learned = state_->learned;
  Evaluator evaluator(model.text, frame, learned, false);
  ModelMatrix fixed = model_matrix(evaluator, model.fixed, max_fixed_columns);
  remove_columns(fixed, state_->is_aliased);
  DesignRows result = right_side(evaluator, model, fixed, group_effects, backend().device());
  result.design.family = rows().design.family;
  return result;
}

}  // namespace bk::workloads
