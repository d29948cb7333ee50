// Sizes and layouts at which the backend changes its method, beyond those of the conformance cases.
// The elements are small whole numbers, so that sums are exact in any order.

#include "src/conformance/comparison.hpp"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using conformance::Accuracy;

void expect_as_reference(const std::function<Tensor(const Tensor&)>& function, const Shape& shape,
                         DType dtype = float32, Accuracy accuracy = Accuracy::exact) {
  const Tensor x =
      astype(floor(RandomStream(1).uniform(shape, float64, Backend("reference")) * 9) - 4, dtype);
  const Tensor expected = function(x), on_gpu = x.to(Backend("cuda"));
  EXPECT_EQ(conformance::difference(function(on_gpu), expected, accuracy), "") << describe(x);
  EXPECT_EQ(conformance::difference(compile(function)(on_gpu), expected, accuracy), "")
      << "compiled, " << describe(x);
}

TEST(CudaLargeWork, PacksLeaveNoElementOut) {
  for (const DType dtype : {int8, float16, float32, complex64}) {
    for (const int skipped : {0, 1, 4})
      expect_as_reference(OF_X(slice_axis(x, 0, {skipped}) * 2), {40007}, dtype);
    for (const int columns : {256, 258, 259})
      expect_as_reference(OF_X(x * x[0] + slice_axis(x, 1, {0, 1})), {200, columns}, dtype);
  }
}

TEST(CudaLargeWork, TransposesThroughTilesWithRaggedEdges) {
  const auto turned = OF_X(matrix_transpose(x));
  // Rows of another layout keep the result from taking that of the transpose.
  const auto plain = OF_X(reshape(x, turned(x).shape()));
  for (const DType dtype : {int8, float16, float32, complex128}) {
    for (const Shape& shape :
         {Shape{256, 160}, Shape{203, 171}, Shape{17, 2001}, Shape{9, 65, 63}}) {
      expect_as_reference(OF_X(flatten(turned(x))), shape, dtype);
      expect_as_reference(OF_X(flatten(plain(x) - turned(x) * flip(turned(x), -2))), shape, dtype);
    }
  }
  expect_as_reference(OF_X(flatten(permute_dims(x, {2, 1, 0}) * permute_dims(x, {1, 2, 0}))),
                      {35, 35, 35});
}

TEST(CudaLargeWork, ReductionsWithFewOutputsOrMany) {
  for (const Shape& shape :
       {Shape{3, 100003}, Shape{100003, 3}, Shape{512, 512}, Shape{40, 33, 64}}) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      expect_as_reference(OF_X(sum(x, axis)), shape);
      expect_as_reference(OF_X(argmax(x, axis)), shape);
    }
    expect_as_reference(OF_X(stack({sum(x), max(x), sum(x * x)})), shape, float64);
  }
  expect_as_reference(OF_X(sum(x, {0, 2})), {40, 33, 64});
}

TEST(CudaLargeWork, ResultsOfLongReductionsAreUsedAlongTheSameAxis) {
  for (const Shape& shape : {Shape{2, 70001}, Shape{300, 1000}, Shape{5000, 24}}) {
    expect_as_reference(OF_X(x * max(x, 1, {.keepdims = true}) - sum(x, 1, {.keepdims = true})),
                        shape);
    expect_as_reference(OF_X(softmax(x, 1)), shape, float64, Accuracy::whole);
  }
}

TEST(CudaLargeWork, ScansOfManyChunks) {
  for (const Shape& shape : {Shape{200003, 1}, Shape{20011, 3}, Shape{5003, 40}})
    expect_as_reference(OF_X(cumulative_sum(x, 0)), shape);
}

TEST(CudaLargeWork, SortsStayStableThroughEachNumberOfMerges) {
  for (const int length : {2048, 2049, 6000, 16385}) {
    for (const bool descending : {false, true})
      expect_as_reference(OF_X(argsort(x, -1, {.descending = descending})), {2, length});
  }
}

TEST(CudaLargeWork, ScattersIntoFewElementsOrMany) {
  for (const int size : {3, 20011}) {
    const auto indices = OF_X(arange(x.shape(0), int64, x.device()) * 7919 % size);
    expect_as_reference(OF_X(scatter_add(slice_axis(x, 0, {0, size}), indices(x), x)), {30000, 2});
    expect_as_reference(OF_X(scatter(slice_axis(x, 0, {0, size}), indices(x), x)), {30000, 2});
  }
}

TEST(CudaLargeWork, AFewLongSegmentsAmongManyShortOnes) {
  // Two runs of 3,000 entries go to one row each. The others have a row to themselves.
  const auto rows_on = [](Device& device) {
    const Tensor entry = arange(9001, int64, device);
    return where((entry < 700) | (entry >= 6700), entry, where(entry < 3700, 700, 3700));
  };
  for (const DType dtype : {float32, complex128}) {
    for (const int width : {1, 9}) {
      expect_as_reference(OF_X(scatter_add(x, rows_on(x.device()), x)), {9001, width}, dtype);
      Device& host = Backend("reference");
      const Tensor places = stack({rows_on(host), arange(9001, int64, host)}, 1);
      const Tensor values = astype(arange(9001, int64, host) % 5, dtype) *
                            (is_complex(dtype) ? Tensor(std::complex(1.0, 2.0)) : Tensor(1));
      const Tensor x = astype(reshape(arange(9001 * width, int64, host) % 7, {9001, width}), dtype);
      const auto product = [&](Device& device) {
        return matmul(SparseMatrix(places.to(device), values.to(device), {9001, 9001}),
                      (x * values[1]).to(device));
      };
      EXPECT_EQ(conformance::difference(product(Backend("cuda")), product(host), Accuracy::exact),
                "");
    }
  }
}

TEST(CudaLargeWork, CorrelationsOfSeveralTilesAndSlabs) {
  for (const int filters : {3, 6, 16, 70}) {
    const auto weights = OF_X(
        reshape(slice_axis(flatten(x), 0, {0, 9 * 17 * 2 * filters}), {3, 3, 17, 2 * filters}));
    expect_as_reference(OF_X(correlate(x, weights(x), {.strides = {1, 2}, .groups = 2})),
                        {2, 21, 19, 34});
  }
}

TEST(CudaLargeWork, TransformsOfMoreAxesThanCufftTakes) {
  const Shape shape{3, 4, 2, 5, 6};
  expect_as_reference(OF_X(fft::fftn(x)), shape, complex128, Accuracy::whole);
  expect_as_reference(OF_X(fft::rfftn(x, {.axes = {4, 0, 3, 1}})), shape, float64, Accuracy::whole);
  expect_as_reference(OF_X(fft::irfftn(x, {.axes = {4, 0, 3, 1}})), shape, complex128,
                      Accuracy::whole);
}

TEST(CudaLargeWork, ProductsWhoseBatchesNoOneStrideWalks) {
  expect_as_reference(OF_X(matmul(expand_dims(flip(x, 0), 1), matrix_transpose(x))), {3, 5, 7});
}

}  // namespace
}  // namespace bk::test
