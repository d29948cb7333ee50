#include "tests/support.hpp"

namespace bk::test {
namespace {

BK_TEST_EVERY_WAY(Errors);

/// `expression`, of a float32[3, 4] `x`, throws. The backend must work afterwards.
#define EXPECT_REFUSED(E, expression, text)                                      \
  EXPECT_ERROR(E,                                                                \
               run([&]([[maybe_unused]] const Tensor& x) { return expression; }, \
                   ones({3, 4}, float32, backend)),                              \
               text);                                                            \
  EXPECT_TRUE(holds(sum(ones({3}, float32, backend)), {3}))

TEST_P(Errors, MismatchedShapesAreNamed) {
  const Tensor y = ones({5, 2}, float32, backend);
  EXPECT_REFUSED(ValueError, x + y,
                 "add: the shapes do not broadcast: float32[3, 4] and float32[5, 2]");
  EXPECT_REFUSED(ValueError, matmul(x, y),
                 "matmul: inner sizes differ: float32[3, 4] @ float32[5, 2]");
  EXPECT_REFUSED(ValueError, concat({x, y}),
                 "float32[3, 4] and float32[5, 2] differ on an axis other than 0");
  EXPECT_REFUSED(ValueError, reshape(x, {5, -1}), "12 elements do not fill the shape [5, -1]");
  EXPECT_REFUSED(ValueError, slice_update(x, {{0, 1}}, y),
                 "float32[5, 2] does not broadcast to [1, 4]");
  EXPECT_REFUSED(ValueError, einsum("ij,jk", {x, y}), "the sizes for \"j\" differ");
  EXPECT_REFUSED(ValueError, backend.conv2d(x, y), "[N, H, W, Ci]");
}

TEST_P(Errors, BadAxesAreNamed) {
  EXPECT_REFUSED(ValueError, sum(x, 2), "sum: axis 2 is out of range for a tensor of rank 2");
  EXPECT_REFUSED(ValueError, max(x, {1, -1}), "max: axis 1 is given twice");
  EXPECT_REFUSED(ValueError, fft::fft(x, {.axis = -3}), "fft: axis -3");
  EXPECT_REFUSED(ValueError, permute_dims(x, {0}), "1 axes are given for float32[3, 4]");
  EXPECT_REFUSED(ValueError, tile(x, Shape::filled(16, 2)), "at most 16 axes");
}

TEST_P(Errors, ANewAxisIsJudgedByTheOperandsRank) {
  EXPECT_REFUSED(IndexError, expand_dims(x, 3),
                 "expand_dims: axis 3 is out of range for a tensor of rank 2. The new axis may be "
                 "from -3 to 2");
  EXPECT_REFUSED(IndexError, backend.bk_expand_dims(x, -4), "axis -4");
  EXPECT_REFUSED(ValueError, vmap([](const Tensor& row) { return row; }, {.out_axis = 2})(x),
                 "out_axis: axis 2 is out of range for a tensor of rank 1");
}

TEST_P(Errors, BadOptionsAreNamed) {
  EXPECT_REFUSED(ValueError, slice(x, {{.step = 0}}), "the step on axis 0 is 0");
  EXPECT_REFUSED(ValueError, repeat(x, -1), "the count -1 is negative");
  EXPECT_REFUSED(ValueError, fft::irfft(slice_axis(x, 1, {0, 1})), "the length 0 on axis 1");
  EXPECT_REFUSED(ValueError, backend.bk_ifftn(x, 0, "unitary"),
                 "\"unitary\" is not backward, ortho or forward");
  EXPECT_REFUSED(ValueError, einsum("ij->k", {x}), "no operand has the result's \"k\"");
  EXPECT_REFUSED(ValueError, einsum("i.j", {x}), "\".\" is not a letter");
  EXPECT_REFUSED(ValueError, einsum("ijk", {x}), "does not fit an operand of rank 2");
  EXPECT_REFUSED(ValueError, x + Tensor(), "absent");
}

TEST_P(Errors, DtypesWithNoMeaningAreNamed) {
  EXPECT_REFUSED(TypeError, x & x, "bitwise_and: the operands must combine to bool or an integer");
  EXPECT_REFUSED(TypeError, max(complex(x, x)), "max: not defined for complex numbers");
  EXPECT_REFUSED(TypeError, astype(complex(x, x), float64), "would drop the imaginary part");
  EXPECT_REFUSED(TypeError, take(x, x), "the indices must be integers");
  EXPECT_REFUSED(ValueError, astype(x, uint8) + 300, "the integer 300 is out of range for uint8");
}

TEST_P(Errors, SizesThatOverflowAreRefused) {
  constexpr std::int64_t big = std::int64_t{1} << 40;
  EXPECT_REFUSED(ValueError, backend.bk_zeros({big, big}), "overflows");
  EXPECT_REFUSED(ValueError, backend.bk_zeros({2, -3}), "negative size");
  EXPECT_REFUSED(ValueError, repeat(x, INT64_MAX), "overflows");
  EXPECT_REFUSED(ValueError, pad(x, {{INT64_MAX, 1}, {0, 0}}), "overflows");
  EXPECT_REFUSED(ValueError, broadcast_to(x[0][0], {big, 1}) + broadcast_to(x[0][0], {big}),
                 "overflows");
  EXPECT_REFUSED(ValueError, arange(INT64_MIN, INT64_MAX, 1, int64, backend), "overflows");
}

TEST_P(Errors, FailedAllocationLeavesTheLibraryUsable) {
  EXPECT_REFUSED(MemoryError, -broadcast_to(x, {std::int64_t{1} << 40, 3, 4}),
                 "out of memory on " + info(backend).id);
  EXPECT_ERROR(MemoryError,
               broadcast_to(backend.bk_ones({}), {std::int64_t{1} << 50}).to_vector<double>(),
               "larger than the host's memory");
}

TEST_P(Errors, IndicesOutOfRangeAreCaught) {
  const Tensor table = backend.bk_ones({3});
  const auto gather = [&](const Tensor& indices) { return take(table, indices); };
  // A device that works on its own reports them when a result is read.
  EXPECT_ERROR(IndexError, holds(run(gather, make_indices({0, 3})), {}),
               "index 3 is out of range for an axis of size 3");
  EXPECT_ERROR(IndexError, holds(run(gather, make_indices({-4})), {}), "index -4");
  EXPECT_ERROR(IndexError, holds(run(gather, asarray({UINT64_MAX}, backend)), {}), "out of range");
  // From a worker thread too.
  const Tensor many = concat({zeros({400000}, int64, backend), make_indices({9})});
  EXPECT_ERROR(
      IndexError,
      holds(run([&](const Tensor& indices) { return scatter_add(table, indices, 1); }, many), {}),
      "index 9");
  EXPECT_TRUE(holds(run(gather, make_indices({2})), {1}));
  EXPECT_ERROR(IndexError, table[3], "index 3 is out of range for float64[3]");
  EXPECT_ERROR(IndexError, SparseMatrix(make_indices({0, 2}, {1, 2}), make({1}), {2, 2}),
               "entry 0, at [0, 2], is outside the shape [2, 2]");
}

TEST_P(Errors, OperandsOnAnotherDeviceAreRefusedUntilMoved) {
  const Tensor elsewhere =
      Backend(GetParam().starts_with("reference") ? tuned_backends()[0] : "reference").bk_ones({4});
  EXPECT_REFUSED(ValueError, x + elsewhere, "different devices");
  EXPECT_REFUSED(ValueError, backend.bk_abs(elsewhere), "bk_abs: float32[4] is on");
  EXPECT_TRUE(holds(run([&](const Tensor& x) { return x + backend.bk_cast(elsewhere); }, make({1})),
                    {2, 2, 2, 2}));
}

}  // namespace
}  // namespace bk::test
