#include <dlpack/dlpack.h>

#include <regex>
#include <thread>

#include "bk/bk.h"
#include "tests/support.hpp"

namespace bk::test {
namespace {

using Handle = std::shared_ptr<BkTensor>;

/// Calls `function` with a place for its result.
template <class Function, class... Args>
Handle made(Function function, const Args&... args) {
  BkTensor* result = nullptr;
  EXPECT_EQ(function(args..., &result), BK_OK) << bk_last_error();
  return {result, bk_tensor_destroy};
}

Tensor read(const Handle& x) {
  BkForm form{};
  std::size_t size = 0;
  EXPECT_EQ(bk_tensor_form(x.get(), &form) | bk_tensor_byte_count(x.get(), &size), BK_OK);
  std::vector<std::byte> bytes(size);
  EXPECT_EQ(bk_tensor_to_host(x.get(), bytes.data(), size), BK_OK);
  return from_bytes(bytes, std::vector(form.shape, form.shape + form.rank),
                    all_dtypes.at(form.dtype));
}

testing::AssertionResult fails(BkStatus status, BkStatus expected, const std::string& text) {
  if (status == expected && std::string(bk_last_error()).find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << bk_last_error();
}

class CInterface : public testing::TestWithParam<std::string> {
 protected:
  CInterface() { EXPECT_EQ(bk_backend_create(GetParam().c_str(), BK_FLOAT64, -1, &c), BK_OK); }
  ~CInterface() override { bk_backend_destroy(c); }

  /// It lasts as long as the test.
  const BkTensor* in_c(const Tensor& x) {
    std::vector<std::byte> bytes(x.size() * itemsize(x.dtype()));
    x.copy_bytes_to(bytes);
    return held
        .emplace_back(made(bk_tensor_from_host, c, static_cast<int>(x.dtype()), x.shape().begin(),
                           x.ndim(), bytes.data(), bytes.size()))
        .get();
  }

  BkBackend* c = nullptr;
  const Backend backend{GetParam(), float64};
  std::vector<Handle> held;
  const std::string layer = source_folder() / "tests/model/samples/layer";
};

INSTANTIATE_TEST_SUITE_P(, CInterface, testing::ValuesIn(tuned_backends()),
                         [](const auto& backend) { return backend.param + "_"; });

TEST(CHeader, HasEveryMethodOfBackend) {
  const std::string methods = read_file(source_folder() / "include/bk/backend.hpp"),
                    header = read_file(source_folder() / "include/bk/bk.h");
  const std::regex declared(R"(\n  [\w:<>]+ (\w+)\([^;{]*\) const)");
  int count = 0;
  for (auto match = std::sregex_iterator(methods.begin(), methods.end(), declared);
       match != std::sregex_iterator(); ++match, ++count) {
    const std::string name = (*match)[1];
    if (name == "own") continue;
    EXPECT_NE(header.find(" " + (name.starts_with("bk_") ? name : "bk_backend_" + name) + "("),
              std::string::npos)
        << name;
  }
  EXPECT_GT(count, 75);
}

#define EXPECT_SAME(handle, tensor) EXPECT_TRUE(compare(read(handle), tensor, {0, 0}).equal)

TEST_P(CInterface, PassesEachKindOfArgumentToItsMethod) {
  const Tensor x = asarray({1.0, -2.0, 3.0, 4.0, 5.0, -6.0}, {2, 3}, backend), y = 2 - x,
               indices = asarray({2, 0}, backend);
  const Tensor image = reshape(x, {1, 2, 3, 1}), kernel = reshape(indices * 1.0, {1, 2, 1, 1});
  const std::array<std::int64_t, 4> sizes{3, 2}, strides{1, 1, 2, 1};
  const int axis = 1;
  const std::array list{in_c(x), in_c(y)};
  EXPECT_TRUE(holds(read(made(bk_reduce_sum, c, in_c(x), &axis, 1)), {2, 3}));
  EXPECT_TRUE(holds(read(made(bk_reduce_sum, c, in_c(x), nullptr, 0)), {5}));
  EXPECT_TRUE(
      holds(read(made(bk_clip_by_value, c, in_c(x), nullptr, made(bk_tensor_scalar, 2.0).get())),
            {1, -2, 2, 2, 2, -6}));
  EXPECT_SAME(made(bk_ones, c, sizes.data(), 2, BK_INT8), ones({3, 2}, int8));
  EXPECT_SAME(made(bk_tensor_allocate, c, BK_NO_DTYPE, nullptr, 0), zeros({}, float64));
  EXPECT_SAME(made(bk_tensor_astype, in_c(x), BK_FLOAT16), astype(x, float16));
  EXPECT_SAME(made(bk_fft, c, in_c(x)), backend.bk_fft(x));
  EXPECT_SAME(made(bk_arctan2, c, in_c(x), in_c(y)), backend.bk_arctan2(x, y));
  EXPECT_SAME(made(bk_threshold, c, in_c(x), in_c(y), false), backend.bk_threshold(x, y, false));
  EXPECT_SAME(made(bk_reshape, c, in_c(x), sizes.data(), 2), reshape(x, {3, 2}));
  EXPECT_SAME(made(bk_expand_dims, c, in_c(x), 1), expand_dims(x, 1));
  EXPECT_SAME(made(bk_concat, c, list.data(), 2, 1), concat({x, y}, 1));
  EXPECT_SAME(made(bk_stack, c, list.data(), 2, 1), stack({x, y}, 1));
  EXPECT_SAME(made(bk_roll, c, in_c(x), 2, 1), roll(x, 2, 1));
  EXPECT_SAME(made(bk_repeat_each, c, in_c(x), sizes.data(), 2, 0), take(x, {0, 0, 0, 1, 1}));
  EXPECT_SAME(made(bk_tile_each, c, in_c(x), sizes.data(), 2), tile(x, {3, 2}));
  EXPECT_SAME(made(bk_gather, c, in_c(x), in_c(indices), 1), take(x, indices, 1));
  EXPECT_SAME(made(bk_resize_image, c, in_c(image), 3, 5), backend.bk_resize_image(image, {3, 5}));
  EXPECT_SAME(made(bk_irfft, c, in_c(x), 5), backend.bk_irfft(x, 5));
  EXPECT_SAME(made(bk_irfft, c, in_c(x), -1), backend.bk_irfft(x));
  EXPECT_SAME(made(bk_ifftn, c, in_c(x), &axis, 1, "ortho"), backend.bk_ifftn(x, 1, "ortho"));
  EXPECT_SAME(made(bk_backend_conv2d, c, in_c(image), in_c(kernel), strides.data(), "VALID"),
              backend.conv2d(image, kernel, {1, 1, 2, 1}, "VALID"));
  EXPECT_SAME(made(bk_backend_conv1d, c, in_c(image[0]), in_c(kernel[0]), nullptr, nullptr),
              backend.conv1d(image[0], kernel[0]));

  backend.bk_random_seed(7);
  ASSERT_EQ(bk_random_seed(c, 7), BK_OK);
  EXPECT_SAME(made(bk_random_uniform, c, sizes.data(), 2), backend.bk_random_uniform({3, 2}));

  BkSparse* matrix = nullptr;
  ASSERT_EQ(bk_SparseTensor(c, in_c(asarray({0, 1}, {1, 2})), in_c(asarray({10.0})), 1, 2, &matrix),
            BK_OK);
  EXPECT_TRUE(holds(read(made(bk_sparse_dense_matmul, c, matrix, in_c(x))), {40, 50, -60}));
  EXPECT_TRUE(
      holds(read(made(bk_dense_sparse_matmul, c, in_c(asarray({3.0}, {1, 1})), matrix)), {0, 30}));
  bk_sparse_destroy(matrix);

  std::array<std::int8_t, 6> narrow{};
  ASSERT_EQ(bk_backend_to_host(c, in_c(x), BK_INT8, narrow.data(), 6), BK_OK);
  EXPECT_EQ(narrow[5], -6);
}

TEST_P(CInterface, ListsDevicesAndProperties) {
  BkDeviceInfo own{}, listed{};
  BkDeviceList* list = nullptr;
  std::size_t count = 0, matches = 0;
  ASSERT_EQ(bk_backend_info(c, &own) | bk_device_list_create(&list), BK_OK);
  ASSERT_EQ(bk_device_list_count(list, &count), BK_OK);
  for (std::size_t i = 0; i < count && bk_device_list_get(list, i, &listed) == BK_OK; ++i)
    matches += listed.id == GetParam() + ":0" ? 1 : 0;
  EXPECT_EQ(matches, 1U);
  EXPECT_EQ(own.id, GetParam() + ":0");
  EXPECT_TRUE(fails(bk_device_list_get(list, count, &listed), BK_INDEX_ERROR, "the index is"));
  bk_device_list_destroy(list);

  const char* name = nullptr;
  BkBackend* other = nullptr;
  BkDType dtype = 0;
  ASSERT_EQ(bk_backend_gpulist(c, 0, &name), BK_OK);
  ASSERT_EQ(bk_device(c, name, &other), BK_OK);
  ASSERT_EQ(bk_backend_all_cbk_type(other, &dtype), BK_OK);
  EXPECT_STREQ(bk_dtype_name(dtype), "complex128");
  EXPECT_EQ(bk_dtype_name(15), nullptr);
  bk_backend_destroy(other);
}

TEST_P(CInterface, GivesAStatusForNullAndMismatchedArguments) {
  const BkTensor* x = in_c(zeros({2, 3}, float32));
  BkTensor* result = held[0].get();
  BkBackend* other = nullptr;
  BkModel* model = nullptr;
  const std::array<std::int64_t, 17> sizes{std::int64_t{1} << 50};
  std::array<char, 8> bytes{};
  EXPECT_TRUE(fails(bk_abs(nullptr, x, &result), BK_NULL_ARGUMENT, "bk_abs: backend is null"));
  EXPECT_EQ(result, nullptr);
  EXPECT_TRUE(fails(bk_abs(c, nullptr, &result), BK_NULL_ARGUMENT, "x is null"));
  EXPECT_TRUE(fails(bk_abs(c, x, nullptr), BK_NULL_ARGUMENT, "result is null"));
  EXPECT_TRUE(fails(bk_reshape(c, x, nullptr, 2, &result), BK_NULL_ARGUMENT, "shape is null"));
  EXPECT_TRUE(fails(bk_matmul(c, x, x, &result), BK_VALUE_ERROR, "inner sizes differ"));
  EXPECT_TRUE(fails(bk_reshape(c, x, sizes.data(), SIZE_MAX, &result), BK_VALUE_ERROR, "16"));
  EXPECT_TRUE(fails(bk_zeros(c, sizes.data(), 1, 99, &result), BK_TYPE_ERROR,
                    "99 is not the number of a dtype"));
  EXPECT_TRUE(fails(bk_zeros(c, sizes.data(), 1, BK_INT8, &result), BK_MEMORY_ERROR, "bk_zeros"));
  EXPECT_TRUE(fails(bk_tensor_to_host(x, bytes.data(), 8), BK_VALUE_ERROR, "24 bytes, not 8"));
  EXPECT_TRUE(fails(bk_tensor_from_host(c, BK_INT8, sizes.data(), 1, bytes.data(), 8, &result),
                    BK_VALUE_ERROR, "8"));
  EXPECT_TRUE(
      fails(bk_backend_create("abacus", BK_NO_DTYPE, -1, &other), BK_BACKEND_ERROR, "abacus"));
  EXPECT_TRUE(fails(bk_model_load(c, "absent.onnx", &model), BK_FILE_ERROR, "absent.onnx"));
  EXPECT_TRUE(fails(bk_model_load(c, (layer + "/../lacking.onnx").c_str(), &model),
                    BK_UNSUPPORTED_ERROR, "MaxRoiPool"));
  ASSERT_EQ(bk_model_load(c, layer.c_str(), &model), BK_OK);
  EXPECT_TRUE(fails(bk_model_run(model, &x, 1, &result, 0), BK_VALUE_ERROR, "result_count is 0"));
  EXPECT_TRUE(fails(bk_model_run(model, nullptr, 1, &result, 1), BK_NULL_ARGUMENT, "null"));
  bk_model_destroy(model);

  std::thread([] {
    EXPECT_STREQ(bk_last_error(), "");
    EXPECT_TRUE(fails(bk_random_seed(nullptr, 0), BK_NULL_ARGUMENT, "bk_random_seed"));
  }).join();
  EXPECT_TRUE(std::string(bk_last_error()).starts_with("bk_model_run"));
}

/// Under the sanitizers, this also shows that nothing leaks.
TEST_P(CInterface, LoadsRunsAndDestroysAModelAThousandTimes) {
  const Handle input = made(bk_tensor_load, c, (layer + "/test_data_set_0/input_0.pb").c_str());
  const Handle expected = made(bk_tensor_load, c, (layer + "/test_data_set_0/output_0.pb").c_str());
  const BkTensor* inputs = input.get();
  for (int turn = 0; turn < 1000; ++turn) {
    BkModel* model = nullptr;
    BkTensor* output = nullptr;
    BkComparison comparison{};
    ASSERT_EQ(bk_model_load(c, (turn % 2 == 0 ? layer : layer + "_connx").c_str(), &model), BK_OK);
    ASSERT_EQ(bk_model_run(model, &inputs, 1, &output, 1), BK_OK);
    bk_model_destroy(model);
    ASSERT_EQ(bk_tensor_compare(output, expected.get(), 1e-6, 0, &comparison), BK_OK);
    bk_tensor_destroy(output);
    ASSERT_TRUE(comparison.equal) << comparison.summary;
  }
}

TEST_P(CInterface, DescribesAModel) {
  BkModel* model = nullptr;
  const char* name = nullptr;
  BkForm form{};
  ASSERT_EQ(bk_model_load(c, layer.c_str(), &model), BK_OK);
  ASSERT_EQ(bk_model_input(model, 0, &name, &form), BK_OK);
  EXPECT_STREQ(name, "x");
  EXPECT_EQ(Shape(form.dtype, form.rank, form.shape[0], form.shape[1]),
            Shape(int{BK_FLOAT32}, 2, -1, 3));
  EXPECT_TRUE(fails(bk_model_output(model, 1, &name, &form), BK_INDEX_ERROR,
                    "the index is 1, and the count 1"));
  bk_model_destroy(model);
}

TEST_P(CInterface, BorrowsStridedMemoryAndGivesItBackOnce) {
  std::array<float, 7> values{0, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape{2, 2}, strides{-1, 3};
  int returns = 0;
  DLManagedTensor managed{
      {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 2}, shape.data(), strides.data(), 8},
      &returns,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  BkTensor* refused = nullptr;
  EXPECT_TRUE(fails(bk_tensor_from_dlpack(c, &managed, &refused), BK_TYPE_ERROR, "2 lanes"));
  managed.dl_tensor.dtype.lanes = 1;
  Handle view = made(bk_flatten, c, made(bk_tensor_from_dlpack, c, &managed).get());
  EXPECT_TRUE(holds(read(view), {2, 5, 1, 4}));
  EXPECT_EQ(returns, 1);
  view = made(bk_transpose, c, made(bk_tensor_from_dlpack, c, &managed).get(), nullptr, 0);
  EXPECT_EQ(returns, info(backend).host_memory ? 1 : 2);
  view.reset();
  EXPECT_EQ(returns, 2);
}

TEST_P(CInterface, LendsItsMemoryBeyondTheHandle) {
  DLManagedTensor *lent = nullptr, *again = nullptr;
  ASSERT_EQ(bk_tensor_to_dlpack(
                made(bk_transpose, c, in_c(reshape(arange(6), {2, 3})), nullptr, 0).get(), &lent),
            BK_OK);
  held.clear();
  const DLTensor& form = lent->dl_tensor;
  EXPECT_EQ(form.device.device_type, info(backend).host_memory ? kDLCPU : kDLCUDA);
  EXPECT_EQ(
      Shape(form.dtype.code, form.dtype.bits, form.shape[0], form.strides[0], form.strides[1]),
      Shape(0, 64, 3, 1, 3));
  const Handle back = made(bk_tensor_from_dlpack, c, lent);
  EXPECT_TRUE(holds(read(back), {0, 3, 1, 4, 2, 5}));
  ASSERT_EQ(bk_tensor_to_dlpack(back.get(), &again), BK_OK);
  EXPECT_EQ(again->dl_tensor.data, form.data);
  again->deleter(again);
}

}  // namespace
}  // namespace bk::test
