#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace std::complex_literals;

Tensor as_dense(const AnyMatrix& matrix) {
  return matrix.index() == 0 ? std::get<Tensor>(matrix) : std::get<SparseMatrix>(matrix).to_dense();
}

class MatrixMarket : public testing::Test {
 protected:
  Tensor load_text(const std::string& text) const {
    return as_dense(load_mtx(folder.write("m.mtx", text)));
  }
  Tensor load(const std::string& rest) const { return load_text("%%MatrixMarket matrix " + rest); }

  const TemporaryFolder folder;
};

TEST_F(MatrixMarket, TheImpliedTriangleIsRebuilt) {
  EXPECT_TRUE(holds(load("coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 1 2\n"),
                    {3, 1.0 - 2i, 1.0 + 2i, 0}));
  EXPECT_TRUE(holds(load("coordinate integer skew-symmetric\n2 2 1\n2 1 5\n"), {0, -5, 5, 0}));
  EXPECT_TRUE(holds(load("coordinate pattern symmetric\n2 2 2\n1 2\n2 2\n"), {0, 1, 1, 1}));
  EXPECT_TRUE(
      holds(load("array real skew-symmetric\n3 3\n1\n2\n3\n"), {0, -1, -2, 1, 0, -3, 2, 3, 0}));
  EXPECT_TRUE(holds(load("array integer symmetric\n2 2\n1\n2\n3\n"), {1, 2, 2, 3}));
  EXPECT_TRUE(
      holds(load("array complex hermitian\n2 2\n1 0\n2 3\n4 0\n"), {1, 2.0 - 3i, 2.0 + 3i, 4}));
}

TEST_F(MatrixMarket, ArraysRunDownTheColumns) {
  const Tensor x = load("array real general\n2 3\n1\n4\n2\n5\n3\n6");
  EXPECT_EQ(describe(x), "float64[2, 3]");
  EXPECT_TRUE(holds(x, {1, 2, 3, 4, 5, 6}));
}

TEST_F(MatrixMarket, IntegersKeepAllTheirBits) {
  EXPECT_EQ(load("array integer general\n1 1\n9007199254740993\n").item<std::int64_t>(),
            9007199254740993);
  EXPECT_EQ(
      load("array unsigned-integer general\n1 1\n18446744073709551615\n").item<std::uint64_t>(),
      UINT64_MAX);
}

TEST_F(MatrixMarket, FilesAreReadAsPeopleTypeThem) {
  const std::string text =
      "\xEF\xBB\xBF\r\n%%matrixmarket MATRIX Coordinate REAL General \r\n% caf\xE9\r\n\r\n  2\t2  "
      "4\r\n\r\n1 1 +1.5D+2\r\n"
      "% a note\r\n2 2 .5 % another\r2 1 -1E0\n2 1 -2.\n\n";
  EXPECT_TRUE(holds(load_text(text), {150, 0, -3, 0.5}));
}

TEST_F(MatrixMarket, FaultsNameTheLineAndTheCause) {
  EXPECT_ERROR(FileError, load_text("1,2\n3,4\n"), "m.mtx:1: a Matrix Market file");
  EXPECT_ERROR(FileError, load("coordinate float general\n"),
               "m.mtx:1: the field \"float\" is not one of");
  EXPECT_ERROR(FileError, load("coordinate real general\n2 2 1\n\n0 1 1.5\n"),
               "m.mtx:4: (0, 1) is outside the 2 x 2 matrix");
  EXPECT_ERROR(FileError, load("coordinate real general\n2 2 1\n1 1 1,5\n"),
               "m.mtx:3: \"1,5\" is not a number");
  EXPECT_ERROR(FileError, load("coordinate integer general\n2 2 1\n1 1 1.5\n"),
               "\"1.5\" is not a whole number");
  EXPECT_ERROR(FileError, load("coordinate real general\n2 2 1\n1 1 1 0\n"), "a line of 3 numbers");
  EXPECT_ERROR(FileError, load("coordinate real general\n2 2 2\n1 1 1.000\n"),
               "ends after 1 of its 2 entries");
  EXPECT_ERROR(FileError, load("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n"),
               "m.mtx:4: there are more entries than the 1");
  EXPECT_ERROR(FileError, load("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n"),
               "both (1, 2) and (2, 1) are given");
  EXPECT_ERROR(FileError, load("coordinate real skew-symmetric\n2 2 1\n1 1 1\n"),
               "zeros on its diagonal");
  EXPECT_ERROR(FileError, load("array real symmetric\n2 3\n"), "cannot have a symmetry");
}

TEST_F(MatrixMarket, ClaimsBeyondTheFileOrTheLimitAreRefused) {
  EXPECT_ERROR(FileError, load("array real general\n100000 100000\n1\n"),
               "claims 10000000000 entries");
  EXPECT_ERROR(FileError, load("coordinate real general\n5 5 99999999999\n"),
               "claims 99999999999 entries");
  EXPECT_ERROR(FileError, load("coordinate real general\n2000000000 1 0\n"), "outside the limits");
}

TEST_F(MatrixMarket, WhatIsSavedIsTheFormatsPlainForm) {
  save_mtx(folder / "m.mtx", asarray({0.1, 2.0, -1e300, 1.0 / 3}, {2, 2}));
  EXPECT_EQ(read_file(folder / "m.mtx"),
            "%%MatrixMarket matrix array real general\n2 2\n0.1\n-1e+300\n2\n0.3333333333333333\n");
  save_mtx(folder / "m.mtx",
           SparseMatrix(asarray({2, 0, 0, 1}, {2, 2}), asarray({1.5 - 2i, 3i}), {3, 2}));
  EXPECT_EQ(read_file(folder / "m.mtx"),
            "%%MatrixMarket matrix coordinate complex general\n3 2 2\n1 2 0 3\n3 1 1.5 -2\n");
  EXPECT_ERROR(ValueError, save_mtx(folder / "m.mtx", ones({3})), "holds matrices");
}

TEST(PublicData, MatrixMarketFilesGiveTheirPublishedFigures) {
  const auto data = data_folder();
  if (!data) GTEST_SKIP() << "BK_TEST_DATA is not set";
  const std::vector<std::string> lines = split(read_file(*data / "mtx/expected.csv"), '\n');
  ASSERT_GT(lines.size(), 1);
  for (const std::string& line : std::span(lines).subspan(1)) {
    SCOPED_TRACE(line);
    const std::vector<std::string> fields = split(line, ',');
    const AnyMatrix matrix = load_mtx(*data / "mtx" / fields[0]);
    const Tensor dense = as_dense(matrix);
    ASSERT_EQ(dense.shape(), Shape(std::stoi(fields[2]), std::stoi(fields[3])));
    EXPECT_EQ(sum(dense != 0).item<int>(), std::stoi(fields[5]));
    const Tensor product = std::visit(
        [&](const auto& a) { return matmul(a, arange(1, dense.shape(1) + 1, 1, float64)); },
        matrix);
    const auto norm = [](const Tensor& x) { return sqrt(sum(abs_squared(x))); };
    EXPECT_TRUE(
        holds(stack({norm(dense) / std::stod(fields[6]), norm(product) / std::stod(fields[7])}),
              {1, 1}, 1e-13));
    EXPECT_TRUE(holds(matmul(cos(arange(dense.shape(0), float64)), product),
                      {{std::stod(fields[8]), std::stod(fields[9])}},
                      1e-12 * std::stod(fields[7])));
  }
}

}  // namespace
}  // namespace bk::test
