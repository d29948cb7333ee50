#include "bk/table.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

class CsvTable : public testing::Test {
 protected:
  using Texts = std::vector<std::string>;

  Table load(const std::string& text, const std::vector<ColumnSpec>& columns,
             const CsvOptions& options = {}) const {
    return load_csv(folder.write("t.csv", text), columns, options);
  }

  const TemporaryFolder folder;
};

TEST_F(CsvTable, ColumnsComeAsNumbersOrLabelsInTheOrderAsked) {
  const Table table = load("Trial 7\n\nSite,unused,Dose mg\nb,x,1.5\n\na,,-2e3\n b ,x,+4\n",
                           {{"dosemg"}, {"site"}});
  ASSERT_EQ(table.columns.size(), 2);
  const TableColumn &dose = table.columns[0], &site = table.columns[1];
  EXPECT_EQ(dose.name, "Dose mg");
  EXPECT_EQ(dose.type, ColumnType::numbers);
  EXPECT_EQ(describe(dose.values), "float64[3]");
  EXPECT_TRUE(holds(dose.values, {1.5, -2000, 4}));
  EXPECT_EQ(dose.cells, (Texts{"1.5", "-2e3", "+4"}));
  EXPECT_EQ(site.type, ColumnType::labels);
  EXPECT_EQ(describe(site.values), "int64[3]");
  EXPECT_TRUE(holds(site.values, {1, 0, 1}));
  EXPECT_EQ(site.labels, (Texts{"a", "b"}));
  EXPECT_EQ(table.lines, (std::vector<std::int64_t>{4, 6, 7}));
  EXPECT_EQ(table.rows, 3);
  EXPECT_TRUE(table.notes.empty());
}

TEST_F(CsvTable, TheValuesAreOnTheDeviceAsked) {
  const Backend backend("reference", float32);
  const Table table = load_csv(folder.write("t.csv", "x,g\n0.1,a\n"), {{"x"}, {"g"}}, {}, backend);
  for (const TableColumn& column : table.columns)
    EXPECT_EQ(&column.values.device(), &backend.device());
  EXPECT_TRUE(holds(table.at("x").values, {0.1}));
}

TEST_F(CsvTable, ATypeThatIsGivenOverridesTheCells) {
  const Table table = load("id\n10\n9\n10\n", {{"id", ColumnType::labels}});
  EXPECT_EQ(table.at("id").labels, (Texts{"9", "10"}));
  EXPECT_TRUE(holds(table.at("id").values, {1, 0, 1}));
  EXPECT_ERROR(FileError, load("x\na\nb\n1\n", {{"x", ColumnType::numbers}}),
               "t.csv:2: column \"x\": \"a\" is not a number");
}

TEST_F(CsvTable, ARowWithAMissingValueIsDroppedAndCounted) {
  const Table table = load("x;g\n1,5;a\nNA;b\n2;\n3,25;c\n", {{"x"}, {"g"}});
  EXPECT_TRUE(holds(table.at("x").values, {1.5, 3.25}));
  EXPECT_EQ(table.at("g").labels, (Texts{"a", "c"}));
  EXPECT_EQ(table.dropped_rows, 2);
  EXPECT_EQ(table.notes, Texts{"dropped 2 of 4 rows for a missing value, the first on line 3"});
}

TEST_F(CsvTable, AQuotedNaIsALabelOnlyBesideUnquotedValues) {
  const std::string as_r_writes = "\"g\",\"x\"\n\"NA\",1\n\"ZA\",2\nNA,3\n";
  for (const ColumnType type : {ColumnType::automatic, ColumnType::numbers})
    EXPECT_EQ(load(as_r_writes, {{"g"}, {"x", type}}).at("g").labels, (Texts{"NA", "ZA"}));
  EXPECT_EQ(load("g,x\n\"NA\",\"1\"\n\"ZA\",\"2\"\n", {{"g"}, {"x"}}).at("g").labels, Texts{"ZA"});
}

TEST_F(CsvTable, LabelsThatLookTheSameAreOneAndNearMissesGetANote) {
  const Table table = load("g\nu\u0308\n\u00fc\nA\na\n", {{"g"}});
  EXPECT_EQ(table.at("g").labels, (Texts{"A", "a", "\u00fc"}));
  EXPECT_TRUE(holds(table.at("g").values, {2, 2, 0, 1}));
  EXPECT_EQ(table.at("g").notes, Texts{"column \"g\": \"A\" and \"a\" are taken to differ"});
}

TEST_F(CsvTable, AnEncodingIsNamedAndNeverGuessed) {
  const std::string latin1 = "g\nZ\xfcrich\n";
  EXPECT_EQ(load(latin1, {{"g"}}, {.encoding = "latin1"}).at("g").labels, Texts{"Zürich"});
  EXPECT_ERROR(FileError, load(latin1, {{"g"}}),
               "t.csv:2: this is not UTF-8 text. Name its encoding with the option `encoding`");
  EXPECT_ERROR(FileError, load(latin1, {{"g"}}, {.encoding_flag = "-e"}), "with -e NAME");
  EXPECT_ERROR(UnknownEncodingError, load(latin1, {{"g"}}, {.encoding = "runes"}),
               "encoding: \"runes\" is unknown");
}

TEST_F(CsvTable, TooFewRowsAreRefusedUnlessAllowed) {
  EXPECT_ERROR(FileError, load("x\n", {{"x"}}), "0 of its 0 rows have all the values");
  EXPECT_ERROR(FileError, load("x\n1\nNA\n", {{"x"}}, {.min_rows = 2}), "at least 2 are needed");
  const Table empty = load("x\n", {{"x", ColumnType::numbers}}, {.min_rows = 0});
  EXPECT_EQ(describe(empty.at("x").values), "float64[0]");
}

TEST_F(CsvTable, AFaultNamesItsLineAndCause) {
  EXPECT_ERROR(FileError, load("x\n1\n2\nn.d.\n", {{"x"}}),
               "t.csv:4: column \"x\": \"n.d.\" is not a number");
  EXPECT_ERROR(FileError, load("x;g\n1.234;a\n", {{"x"}, {"g"}}), "or a thousands separator");
  EXPECT_ERROR(FileError, load("x,g\n1\n", {{"x"}}), "t.csv:2: the header has 2 cells");
  EXPECT_ERROR(FileError, load("a,b\n1,2\n", {{"x"}}), "The columns are \"a\", \"b\"");
  EXPECT_ERROR(FileError, load_csv(folder / "absent.csv", {{"x"}}), "No such file");
  EXPECT_ERROR(ValueError, load("x\n1\n", {{"x"}, {"X"}}), "named twice");
  EXPECT_ERROR(ValueError, load("x\n1\n", {}), "name at least one column");
}

TEST_F(CsvTable, AtMatchesANameAsTheReaderDoes) {
  const Table table = load("ab,AB,C d\n1,2,3\n", {{"ab"}, {"AB"}, {"cd"}});
  EXPECT_TRUE(holds(table.at("AB").values, {2}));
  EXPECT_TRUE(holds(table.at("cd").values, {3}));
  EXPECT_ERROR(ValueError, table.at("Ab"), "\"Ab\" names several");
  EXPECT_ERROR(ValueError, table.at("e"), "none of the columns that were read: \"ab\", \"AB\"");
}

TEST_F(CsvTable, ACellIsDescribedByItsLineOnOneLine) {
  const Table table = load("g\n\"a\nb\"\nNA\nc\n", {{"g"}});
  const TableColumn& column = table.columns[0];
  EXPECT_EQ(table.describe_cell(column), table.file + ":2: column \"g\": \"a\\nb\"");
  EXPECT_EQ(table.describe_cell(column, 4), table.file + ":5: column \"g\": \"c\"");
  EXPECT_ERROR(IndexError, table.describe_cell(column, 6), "no cell on line 6");
  EXPECT_EQ(quoted_text(std::string(61, 'x')), '"' + std::string(60, 'x') + "...\"");
}

}  // namespace
}  // namespace bk::test
