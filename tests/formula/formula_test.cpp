#include "bk/workloads/formula.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "tests/support.hpp"

namespace bk::workloads {
namespace {

using Texts = std::vector<std::string>;

const std::filesystem::path formula_samples = test::source_folder() / "tests/formula";

FormulaDesign design_of(const std::string& text, const Table& table,
                        Family family = Family::gaussian) {
  return {Backend("reference", float64), Formula(text), table, family};
}

FormulaDesign sample_design(const std::string& text, Family family = Family::gaussian) {
  return design_of(text, load_model_table(formula_samples / "design.csv", Formula(text).columns()),
                   family);
}

TableColumn number_column(const std::string& name, const std::vector<double>& values) {
  return {name, ColumnType::numbers, asarray(values)};
}

TableColumn label_column(const std::string& name, const std::vector<std::int64_t>& codes,
                         const Texts& labels) {
  return {name, ColumnType::labels, asarray(codes), labels};
}

Table table_with(const std::vector<TableColumn>& columns) {
  Table table;
  table.columns = columns;
  return table;
}

template <class Action>
void expect_refusal(const Action& action, const std::string& words) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown for: " << words;
  } catch (const ValueError& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
}

/// R writes a level with no brackets around it.
std::string as_in_r(std::string name) {
  std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  return name;
}

struct MatrixFromR {
  std::string formula;
  Texts names = {};
  std::vector<double> sums = {};
  Texts random_terms = {};
};

std::vector<MatrixFromR> matrices_from_r() {
  std::vector<MatrixFromR> cases;
  std::ifstream file(formula_samples / "model_matrices.txt");
  for (std::string line; std::getline(file, line);) {
    if (line[0] == '|') {
      cases.back().random_terms.push_back(line);
    } else if (line[0] == ' ') {
      cases.back().sums.push_back(std::stod(line));
      cases.back().names.push_back(line.substr(line.find(' ', 2) + 1));
    } else {
      cases.push_back({line});
    }
  }
  return cases;
}

TEST(Formula, ModelMatricesAreThoseOfR) {
  const std::vector<MatrixFromR> cases = matrices_from_r();
  ASSERT_GT(cases.size(), 80U);
  for (const MatrixFromR& expected : cases) {
    SCOPED_TRACE(expected.formula);
    const MixedDesign design = sample_design(expected.formula).rows().design;
    Texts names, random_terms;
    for (const std::string& name : design.coefficients) names.push_back(as_in_r(name));
    EXPECT_EQ(names, expected.names);
    if (names != expected.names) continue;
    const Tensor weights = sqrt(arange(1, 61, float64, design.fixed.device()));
    const auto sums = matmul(weights, design.fixed).to_vector<double>();
    for (std::size_t i = 0; i < sums.size(); ++i)
      EXPECT_NEAR(sums[i], expected.sums[i], 1e-10 * (1 + std::abs(sums[i]))) << names[i];
    for (const RandomTerm& term : design.terms) {
      std::string line;
      for (const std::string& name : term.coefficients)
        line += (line.empty() ? "| " : ", ") + as_in_r(name);
      random_terms.push_back(line + " in " + std::to_string(term.levels.size()));
    }
    std::ranges::sort(random_terms);
    EXPECT_EQ(random_terms, expected.random_terms);
  }
}

TEST(Formula, AnErrorShowsItsPlace) {
  for (const auto& fault : std::vector<std::pair<std::string, std::string>>{
           {"", "\"<here>\", at character 1: a formula starts with its response"},
           {"y + x", "y + x<here>\", at character 6: expected \"~\""},
           {"y ~", "y ~<here>\", at character 4: it ends where"},
           {"y ~ x + (1 | g", "x + <here>(1 | g\", at character 9: this \"(\" is never closed"},
           {"y ~ x)", "x<here>)"},
           {"y ~ x + * z", "x + <here>* z"},
           {"y ~ my dose", "my <here>dose\", at character 8: expected an operator"},
           {"\u00e9t\u00e9 ~ `x", "~ <here>`x\", at character 7: this quote is never closed"},
           {"y ~ x + 1 | g", "1 <here>| g\", at character 11: a random term needs parentheses"},
           {"y ~ x * (1 | g)", "* <here>(1 | g)"},
           {"y ~ ((1 | g) | h)", "(<here>(1 | g)"},
           {"y ~ (0 | g)", "has no effects"},
           {"y ~ (x | 1)", "| <here>1"},
           {"y ~ spline(x)", "<here>spline(x)\", at character 5: there is no function \"spline\""},
           {"y ~ log(x, 2, 3)", "do not fit log(x, base)"},
           {"y ~ poly(x, 2.5)", "x, <here>2.5"},
           {"y ~ x^2", "x<here>^2"},
           {"y ~ 2 * x", "<here>2 * x"},
           {"y ~ x > 1", "goes within I()"},
           {"y ~ \"x\"", "between backquotes"},
           {"y ~ .", "Name them"},
           {"y ~ x:offset(z)", "x:<here>offset"},
           {"y ~ x + y", "+ <here>y"},
           {"cbind(y) ~ x", "cbind(successes, failures)"}})
    expect_refusal([&] { return Formula(fault.first); }, fault.second);
}

TEST(Formula, SizeAndNestingHaveLimits) {
  const auto nested = [](int depth) {
    return Formula("y ~ " + std::string(depth, '(') + 'x' + std::string(depth, ')'));
  };
  const auto joined = [](int count, const std::string& sign) {
    std::string text = "x0";
    for (int i = 1; i < count; ++i) text += sign + 'x' + std::to_string(i);
    return text;
  };
  EXPECT_EQ(nested(50).columns().size(), 2U);
  expect_refusal([&] { return nested(51); }, "deeper than the limit of 50");
  expect_refusal([] { return Formula("y ~ " + std::string(9999, '-') + 'x'); }, "limit of 50");
  EXPECT_EQ(Formula("y ~ " + joined(2000, "+")).columns().size(), 2001U);
  expect_refusal([&] { return Formula("y ~ " + joined(2001, "+")); }, "limit of 2000");
  expect_refusal([&] { return Formula("y ~ " + joined(64, "*")); }, "limit of 2000");
  expect_refusal([&] { return Formula("y ~ (" + joined(100, "+") + " || g)"); }, "limit of 100");
  expect_refusal([] { return Formula("y ~ x" + std::string(65536, ' ')); }, "limit is 65536");
  expect_refusal([] { return sample_design("y ~ factor(x):factor(z)"); }, "limit of 2000");
}

TEST(Formula, ResponsesAreWhatTheFamilyCanGive) {
  const Table table =
      table_with({number_column("hits", {0, 2, 1}), number_column("size", {4, 2, 3}),
                  label_column("answer", {0, 2, 2}, {"yes", "maybe", "no"})});
  const MixedDesign counts =
      design_of("cbind(hits, size - hits) ~ offset(size) + offset(-hits)", table, Family::binomial)
          .rows()
          .design;
  EXPECT_EQ(counts.response.to_vector<double>(), std::vector<double>({0, 2, 1}));
  EXPECT_EQ(counts.trials.to_vector<double>(), std::vector<double>({4, 2, 3}));
  EXPECT_EQ(counts.offset.to_vector<double>(), std::vector<double>({4, 0, 2}));
  const FormulaDesign answers = design_of("answer ~ 1", table, Family::binomial);
  EXPECT_EQ(answers.rows().design.response.to_vector<double>(), std::vector<double>({0, 1, 1}));
  EXPECT_EQ(answers.codings(), Texts{"A success is \"no\"."});

  const auto refuses = [&](const char* formula, Family family, const char* words) {
    expect_refusal([&] { return design_of(formula, table, family); }, words);
  };
  refuses("hits ~ 1", Family::binomial, "row 1: \"hits\" is 2, and the binomial family needs");
  refuses("cbind(size, hits - size) ~ 1", Family::binomial, "row 0: \"hits - size\" is -4");
  refuses("cbind(hits, size) ~ 1", Family::poisson, "needs the binomial family");
  refuses("size/2 ~ 1", Family::poisson, "row 2: \"size/2\" is 1.5");
  refuses("hits ~ 1", Family::gamma, "row 0: \"hits\" is 0");
  refuses("answer ~ 1", Family::gaussian, "is the label \"yes\"");
  refuses("size ~ log(hits)", Family::gaussian, "row 0: \"log(hits)\" is infinite");
  refuses("0 * size ~ 1", Family::gaussian, "is 0 in every row");
  refuses("size ~ (hits + I(1 - hits) | answer)", Family::gaussian, "term is rank-deficient");
  refuses("size ~ (1 | I(hits > 5))", Family::gaussian, "needs two groups");
}

TEST(Formula, IncompleteRowsAreDroppedWithTheirLevels) {
  const Table table =
      table_with({number_column("y", {1, NAN, 3, 4, 5}), number_column("unused", {NAN, 0, 0, 0, 0}),
                  label_column("a", {1, 0, 2, -1, 2}, {"p", "q", "r"})});
  const DesignRows rows = design_of("y ~ a", table).rows();
  EXPECT_EQ(rows.lines, std::vector<std::int64_t>({0, 2, 4}));
  EXPECT_EQ(rows.dropped, 2);
  EXPECT_EQ(rows.notes, Texts{"dropped 2 of 5 rows for a missing value"});
  EXPECT_EQ(rows.design.coefficients, Texts({"intercept", "a[r]"}));
}

TEST(Formula, NewDataGetsTheFittedLevelsAndScalings) {
  const FormulaDesign design = design_of(
      "y ~ scale(x) + I(2 * x) + a + (1 | g/a)",
      table_with({number_column("y", {1, 2, 4, 3, 0}), number_column("x", {1, 1, 3, 5, 5}),
                  label_column("a", {0, 1, 1, 0, 0}, {"p", "q"}),
                  label_column("g", {0, 0, 1, 2, 2}, {"7", "8", "9"})}));
  EXPECT_EQ(design.aliased(), Texts{"I(2 * x)"});
  EXPECT_EQ(design.rows().design.terms[1].levels, Texts({"7:p", "7:q", "8:q", "9:p"}));

  Table table = table_with({number_column("x", {7, 3, 2}), label_column("a", {0, 1, 0}, {"q", "p"}),
                            number_column("g", {8, 8, 6})});
  const MixedDesign fresh = design.new_rows(table).design;
  EXPECT_EQ(fresh.fixed.to_vector<double>(), std::vector<double>({1, 2, 1, 1, 0, 0, 1, -0.5, 1}));
  EXPECT_EQ(fresh.terms[0].level.to_vector<int>(), std::vector({1, 1, -1}));
  EXPECT_EQ(fresh.terms[1].level.to_vector<int>(), std::vector({2, -1, -1}));

  table.columns.pop_back();
  EXPECT_TRUE(design.new_rows(table, false).design.terms.empty());
  table.columns[1].labels[1] = "s";
  expect_refusal([&] { return design.new_rows(table, false); }, "row 1: \"a\" has the level \"s\"");
}

TEST(Formula, TheFittedRowsAsNewDataGiveTheSameDesign) {
  for (const MatrixFromR& entry : matrices_from_r()) {
    const Formula formula(entry.formula);
    const Table table = load_model_table(formula_samples / "design.csv", formula.columns());
    const FormulaDesign design = design_of(entry.formula, table);
    EXPECT_EQ(design.new_rows(table).design.fixed.to_vector<double>(),
              design.rows().design.fixed.to_vector<double>())
        << entry.formula;
  }
}

}  // namespace
}  // namespace bk::workloads
