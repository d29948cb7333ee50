// How many launches work takes, which is most of its time when it is small.

#include "tests/support.hpp"

namespace bk::test {
namespace {

class CudaLaunches : public testing::Test {
 protected:
  /// Those of a call after the first.
  std::int64_t launches(const std::function<void()>& call) const {
    call();
    const std::int64_t before = cuda::launch_count(gpu);
    call();
    return cuda::launch_count(gpu) - before;
  }

  const Backend gpu{"cuda", float32};
};

TEST_F(CudaLaunches, OneForASumThatManyBlocksShare) {
  const Tensor x = arange(300000, float32, gpu);
  EXPECT_EQ(launches([&] { sum(x); }), 1);
  EXPECT_TRUE(holds(sum(x), {44999850000.0}, 2048));
}

TEST_F(CudaLaunches, OneForPacksAndTheirTail) {
  const Tensor x = arange(40003, float32, gpu);
  EXPECT_EQ(launches([&] { x * 2; }), 1);
}

TEST_F(CudaLaunches, OneForSiblingReductionsOverUnlikeAxes) {
  const auto margins = compile([](const Tensor& x) {
    const Tensor y = x + 1;
    return Tensors{sum(y), sum(y, 0), max(y, 1) * 2, y};
  });
  for (const std::int64_t rows : {5, 3000}) {
    const Tensor x = astype(arange(rows * 40, int64, gpu) % 40, float32);
    const Tensor table = reshape(x, {rows, 40});
    EXPECT_EQ(launches([&] { margins(table); }), 1);
    const Tensors results = margins(table);
    EXPECT_TRUE(holds(results[0], {820.0 * rows}));
    EXPECT_TRUE(holds(results[1][6], {7.0 * rows}));
    EXPECT_TRUE(holds(results[2][rows - 1], {80}));
    EXPECT_TRUE(holds(results[3][rows - 1][2], {3}));
  }
}

TEST_F(CudaLaunches, SeveralWhereOneWouldLeaveLongLoopsToAFewBlocks) {
  const auto normalize = compile(OF_X(softmax(x, 0)));
  const auto table = [&](std::int64_t rows) {
    return reshape(arange(rows * 16, float32, gpu) * 0, {rows, 16});
  };
  const Tensor low = table(64), tall = table(4096);
  EXPECT_EQ(launches([&] { normalize(low); }), 1);
  EXPECT_EQ(launches([&] { normalize(tall); }), 3);
  EXPECT_TRUE(holds(normalize(tall)[77][5], {1.0 / 4096}));
}

// An index out of range is reported by the next wait, so the call would throw if it had one.
TEST_F(CudaLaunches, OneForEachStepOfAKnownLengthAndNoWait) {
  const auto loop = compile([](const Tensor& table, const Tensor& places) {
    const auto step = [&](const Tensor& x, const Tensor& at) {
      return std::pair(x / 2 + take(table, at), x);
    };
    return scan(step, table, places).second;
  });
  const Tensor table = arange(8, float32, gpu), places = arange(50, int64, gpu);
  const Tensor inside = places % 8;
  EXPECT_LE(launches([&] { loop(table, inside); }), 50 + 3);
  EXPECT_NO_THROW(loop(table, places));
  EXPECT_ERROR(IndexError, synchronize(gpu), "out of range");
}

TEST_F(CudaLaunches, MoreOperandsThanOneLaunchHasRoomFor) {
  Tensors parts;
  for (int i = 0; i < 400; ++i) parts.push_back(arange(64, float32, gpu) + i);
  const Tensors sums = compile([](const Tensors& x) {
    Tensors pairs;
    for (std::size_t i = 0; i < x.size(); i += 2) pairs.push_back(x[i] + x[i + 1]);
    return pairs;
  })(parts);
  for (int i = 0; i < 200; ++i) EXPECT_TRUE(holds(sums[i][10], {21.0 + 4 * i}));
}

TEST_F(CudaLaunches, ConstantIndicesAreSortedOnce) {
  const Tensor groups = arange(6000, int64, gpu) * 7 % 300, x = arange(300, float32, gpu);
  const auto gradient = [](const Tensor& effects, const Tensor& of_row) {
    return grad([&](const Tensor& y) { return sum(square(take(y, of_row))); })(effects);
  };
  const auto captured = compile([&](const Tensor& y) { return gradient(y, groups); });
  const auto passed = compile(gradient);
  // The terms and their sums. A sort of 6,000 is three more, finding its runs one, and summing any
  // long ones one.
  EXPECT_EQ(launches([&] { captured(x); }), 2);
  EXPECT_EQ(launches([&] { passed(x, groups); }), 7);
  for (const double scale : {1, 3})
    EXPECT_TRUE(holds(slice_axis(captured(x * scale), 0, {1, 3}), {40 * scale, 80 * scale}));
}

TEST_F(CudaLaunches, LikeScattersKeepTheirOwnConstantIndices) {
  const Tensor first = asarray({0, 0, 1}, gpu), second = asarray({2, 1, 2}, gpu);
  const auto both = compile([&](const Tensor& x) {
    return Tensors{scatter_add(x, second, scatter_add(x, first, x)),
                   scatter(x, second, scatter(x, first, x))};
  });
  const Tensors results = both(arange(3, float32, gpu) + 1);
  EXPECT_TRUE(holds(results[0], {1, 7, 10}));
  EXPECT_TRUE(holds(results[1], {1, 3, 3}));
}

TEST_F(CudaLaunches, AConstantIndexOutOfRangeFailsEveryCall) {
  const Tensor places = asarray({0, 7}, gpu), x = arange(2, float32, gpu);
  const auto add = compile([&](const Tensor& y) { return scatter_add(y, places, y); });
  for (int call = 0; call < 3; ++call) EXPECT_ERROR(IndexError, add(x).to_vector<float>(), "7");
}

TEST_F(CudaLaunches, OneForAProductOfHalvesWhichStillAddsInFloat32) {
  for (const DType dtype : {float16, bfloat16}) {
    // Added in either dtype, these ones would stop at 2,048 or sooner.
    const Tensor a = astype(arange(2 * 4096, int64, gpu) >= 0, dtype);
    const auto product = [&] { return matmul(reshape(a, {2, 4096}), reshape(a, {4096, 2})); };
    EXPECT_TRUE(holds(product()[1][0], {4096}));
    EXPECT_EQ(product().dtype(), dtype);
    // Before compute capability 8, bfloat16 is widened.
    const bool widened =
        dtype == bfloat16 && info(gpu).capability.starts_with("compute capability 7");
    EXPECT_EQ(launches(product), widened ? 4 : 1);
  }
}

TEST_F(CudaLaunches, OnlyCudaCountsThem) {
  EXPECT_ERROR(BackendError, cuda::launch_count(Backend("reference")), "is not a CUDA device");
}

}  // namespace
}  // namespace bk::test
