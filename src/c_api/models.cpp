// Models.

#include "bk/model.hpp"
#include "src/c_api/handles.hpp"

using namespace bk;
using namespace bk::detail::c_api;

struct BkModel {
  Model value;
};

namespace {

void tell(const ModelValue& value, const char** name, BkForm* form) {
  BK_NEED(name) = value.name.c_str();
  BK_NEED(form) = form_of(value.dtype, value.shape);
}

}  // namespace

BkStatus bk_model_load(const BkBackend* backend, const char* path, BkModel** result) {
  return created(__func__, result, [&] { return Model(&BK_NEED(path), BK_VALUE(backend)); });
}

BkStatus bk_model_input_count(const BkModel* model, size_t* count) {
  return guarded(__func__, [&] { BK_NEED(count) = BK_VALUE(model).inputs().size(); });
}

BkStatus bk_model_output_count(const BkModel* model, size_t* count) {
  return guarded(__func__, [&] { BK_NEED(count) = BK_VALUE(model).outputs().size(); });
}

BkStatus bk_model_input(const BkModel* model, size_t index, const char** name, BkForm* form) {
  return guarded(__func__, [&] { tell(entry(BK_VALUE(model).inputs(), index), name, form); });
}

BkStatus bk_model_output(const BkModel* model, size_t index, const char** name, BkForm* form) {
  return guarded(__func__, [&] { tell(entry(BK_VALUE(model).outputs(), index), name, form); });
}

BkStatus bk_model_run(const BkModel* model, const BkTensor* const* inputs, size_t input_count,
                      BkTensor** results, size_t result_count) {
  const BkStatus status = guarded(__func__, [&] {
    const std::span<BkTensor*> places = list_of(results, result_count, "results");
    const std::size_t count = BK_VALUE(model).outputs().size();
    if (result_count != count)
      detail::fail<ValueError>("result_count is {}, and the model's count of outputs {}",
                               result_count, count);
    std::vector<std::unique_ptr<BkTensor>> handles;
    for (const Tensor& y : model->value(tensors_of(inputs, input_count)))
      handles.push_back(std::make_unique<BkTensor>(BkTensor{y}));
    for (std::size_t i = 0; i < count; ++i) places[i] = handles[i].release();
  });
  if (status != BK_OK && results != nullptr) std::fill_n(results, result_count, nullptr);
  return status;
}

void bk_model_destroy(BkModel* model) { delete model; }
