#include <array>

#include "bk/plugin/storage.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using namespace std::complex_literals;

static_assert(!std::is_assignable_v<Tensor, double>, "x[0] = 2.0 would change nothing");

TEST(Tensor, ComesFromAndGoesToVectorsAndSpans) {
  const Tensor x = asarray(std::vector<std::int16_t>{1, 2, 3, 4, 5, 6}, {2, -1});
  EXPECT_EQ(describe(x), "int16[2, 3]");
  EXPECT_EQ(matrix_transpose(x).to_vector<double>(), (std::vector<double>{1, 4, 2, 5, 3, 6}));
  std::array<int, 3> row{};
  x[-1].copy_to(std::span(row));
  EXPECT_EQ(row, (std::array{4, 5, 6}));
  EXPECT_EQ(x[1][0].item<int>(), 4);
  EXPECT_EQ((~asarray(std::vector{true, false})).to_vector<bool>(), (std::vector{false, true}));
  EXPECT_ERROR(ValueError, x.item<int>(), "item: int16[2, 3] has 6 elements, not 1");
  EXPECT_ERROR(ValueError, asarray({1, 2, 3}, {2, 2}), "3 elements do not fill the shape [2, 2]");
}

TEST(Storage, AnyByteButZeroLoadsAsTrue) {
  const std::array<std::uint8_t, 3> bytes{0, 1, 62};
  EXPECT_EQ(plugin::load_element(bool_, bytes.data(), 0), plugin::to_word(false));
  EXPECT_EQ(plugin::load_element(bool_, bytes.data(), 1), plugin::to_word(true));
  EXPECT_EQ(plugin::load_element(bool_, bytes.data(), 2), plugin::to_word(true));
}

TEST(Tensor, WrappedMemoryIsNotCopiedAndNeverWritten) {
  std::vector<float> memory{1, 2, 3};
  Tensor x = wrap(std::span(memory));
  const Tensor reversed = flip(x);
  memory[0] = 7;
  EXPECT_TRUE(holds(reversed, {3, 2, 7}));
  x = wrap(std::span(memory));
  x += 1;
  EXPECT_EQ(memory, (std::vector<float>{7, 2, 3}));
}

TEST(Tensor, AnyByteButZeroIsTrue) {
  const std::array bytes{std::byte{0}, std::byte{255}, std::byte{2}};
  EXPECT_TRUE(holds(sum(from_bytes(bytes, {3}, bool_)), {2}));
  EXPECT_TRUE(holds(!wrap_bytes(bytes, {3}, bool_), {1, 0, 0}));
}

TEST(Tensor, AViewKeepsTheOwnerOfWrappedMemoryAlive) {
  auto memory = std::make_shared<std::vector<double>>(4, 2.5);
  const std::weak_ptr watcher = memory;
  Tensor view = wrap(std::span(*memory), {2, 2}, default_device(), memory)[1];
  memory.reset();
  EXPECT_TRUE(holds(view, {2.5, 2.5}));
  view = {};
  EXPECT_TRUE(watcher.expired());
}

TEST(Tensor, CompoundAssignmentLeavesOtherHandlesAndViewsAlone) {
  Tensor a = asarray({1.0, 2.0});
  const Tensor copy = a;
  a += 1;
  const Tensor view = flip(a);
  a *= view;
  a -= a[0];
  a /= 2;
  EXPECT_TRUE(holds(copy, {1, 2}));
  EXPECT_TRUE(holds(view, {3, 2}));
  EXPECT_TRUE(holds(a, {0, 0}));
  Tensor z = asarray({1.0 + 2i});
  EXPECT_TRUE(holds(z *= z, {-3.0 + 4i}));
  Tensor grows = asarray({1});
  EXPECT_EQ(describe(grows += asarray({0.5, 1.5})), "float64[2]");
}

TEST(Tensor, ReshapeIsAViewWhereStridesAllow) {
  const Tensor x = slice(zeros({4, 6, 10}), {{}, {}, {.step = 2}});
  EXPECT_EQ(reshape(x, {2, 2, 30}).strides(), Strides(120, 60, 2));
  EXPECT_EQ(reshape(matrix_transpose(x), {20, 6}).strides(), Strides(6, 1));
}

TEST(Promotion, FollowsNumPy) {
  // numpy.result_type for each pair, in the order of all_dtypes without bfloat16.
  const std::string codes = "?bhilBHILe.fdFD";
  const std::vector<std::string> table{"?bhilBHILe.fdFD", "bbhilhilde.fdFD", "hhhilhildf.fdFD",
                                       "iiiiliildd.ddDD", "lllllllldd.ddDD", "BhhilBHILe.fdFD",
                                       "HiiilHHILf.fdFD", "IllllIIILd.ddDD", "LddddLLLLd.ddDD",
                                       "eefddefdde.fdFD", "...............", "fffddffddf.fdFD",
                                       "dddddddddd.ddDD", "FFFDDFFDDF.FDFD", "DDDDDDDDDD.DDDD"};
  for (std::size_t a = 0; a < codes.size(); ++a) {
    for (std::size_t b = 0; b < codes.size(); ++b) {
      if (codes[a] == '.' || codes[b] == '.') continue;
      EXPECT_EQ(promote_types(all_dtypes[a], all_dtypes[b]), all_dtypes[codes.find(table[a][b])])
          << all_dtypes[a] << ", " << all_dtypes[b];
    }
  }
  EXPECT_EQ(promote_types(bfloat16, float16), float32);
  EXPECT_EQ(promote_types(bfloat16, int8), bfloat16);
}

TEST(Promotion, AScalarTakesTheTensorsDtypeWithinItsKind) {
  EXPECT_EQ((ones({1}, float32) * 2.5).dtype(), float32);
  EXPECT_EQ((ones({1}, float16) * (Tensor(2.5) + 1)).dtype(), float16);
  EXPECT_EQ((ones({1}, uint8) + 2).dtype(), uint8);
  EXPECT_EQ((ones({1}, int8) * 2.5F).dtype(), float64);
  EXPECT_EQ((ones({1}, float32) * 1i).dtype(), complex64);
  EXPECT_EQ((ones({1}, bool_) + 1).dtype(), int64);
  EXPECT_EQ((ones({1}, float32) * ones({}, float64)).dtype(), float64);
  EXPECT_TRUE(holds(ones({1}, uint8) > -1, {1}));
}

TEST(Printing, MatchesNumPy) {
  EXPECT_EQ(to_string(asarray({1.5, -2.0, 100.25})), "[  1.5   -2.   100.25]");
  EXPECT_EQ(to_string(asarray({1, -20, 300, 4}, {2, 2})), "[[  1 -20]\n [300   4]]");
  EXPECT_EQ(to_string(asarray({true, false})), "[ True False]");
  EXPECT_EQ(to_string(astype(asarray({0.1, nan, -inf}), float32)), "[ 0.1  nan -inf]");
  EXPECT_EQ(to_string(asarray({1e-5, 1.0, 1e100})), "[1.e-005 1.e+000 1.e+100]");
  EXPECT_EQ(to_string(asarray({1.0 + 2i, -0.5 - 10.25i})), "[ 1.  +2.j   -0.5-10.25j]");
  EXPECT_EQ(to_string(asarray({1.0 / 3, 2.0 / 3})), "[0.33333333 0.66666667]");
  EXPECT_EQ(to_string(reshape(arange(8), {2, 2, 2})), "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]");
  EXPECT_EQ(to_string(reshape(arange(2000), {20, 100})),
            "[[   0    1    2 ...   97   98   99]\n"
            " [ 100  101  102 ...  197  198  199]\n"
            " [ 200  201  202 ...  297  298  299]\n"
            " ...\n"
            " [1700 1701 1702 ... 1797 1798 1799]\n"
            " [1800 1801 1802 ... 1897 1898 1899]\n"
            " [1900 1901 1902 ... 1997 1998 1999]]");
  EXPECT_EQ(to_string(arange(40, float64)),
            "[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n"
            " 18. 19. 20. 21. 22. 23. 24. 25. 26. 27. 28. 29. 30. 31. 32. 33. 34. 35.\n"
            " 36. 37. 38. 39.]");
  EXPECT_EQ(to_string(astype(0.1, float32)), "0.1");
  EXPECT_EQ(to_string(Tensor(3.0)), "3.0");
  EXPECT_EQ(to_string(Tensor(1e20)), "1e+20");
  EXPECT_EQ(to_string(Tensor(1.0 - 2i)), "(1-2j)");
  EXPECT_EQ(to_string(astype(asarray({0.1, 0.333}), float16)), "[0.1   0.333]");
  EXPECT_EQ(to_string(zeros({0, 3})), "[]");
  EXPECT_EQ(to_string(asarray({1e7F, 2e7F})), "[1.e+07 2.e+07]");
  EXPECT_EQ(to_string(asarray({UINT64_MAX})), "[18446744073709551615]");
}

}  // namespace
}  // namespace bk::test
