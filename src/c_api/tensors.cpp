// Tensors: making, reading, files and comparison.

#include "bk/compare.hpp"
#include "bk/dlpack.hpp"
#include "bk/model.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "src/c_api/handles.hpp"

using namespace bk;
using namespace bk::detail::c_api;

BkStatus bk_tensor_allocate(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                            size_t rank, BkTensor** result) {
  return created(__func__, result, [&] {
    return BK_VALUE(backend).bk_zeros(shape_of(shape, rank), optional_dtype(dtype));
  });
}

BkStatus bk_tensor_from_host(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                             size_t rank, const void* elements, size_t bytes, BkTensor** result) {
  return created(__func__, result, [&] {
    return from_bytes(list_of(static_cast<const std::byte*>(elements), bytes, "elements"),
                      shape_of(shape, rank), dtype_from(dtype), BK_VALUE(backend));
  });
}

BkStatus bk_tensor_scalar(double value, BkTensor** result) {
  return created(__func__, result, [&] { return Tensor(value); });
}

BkStatus bk_tensor_to_host(const BkTensor* x, void* elements, size_t bytes) {
  return guarded(__func__, [&] { copy_out(BK_VALUE(x), elements, bytes); });
}

BkStatus bk_tensor_form(const BkTensor* x, BkForm* form) {
  return guarded(__func__,
                 [&] { BK_NEED(form) = form_of(BK_VALUE(x).dtype(), BK_VALUE(x).shape()); });
}

BkStatus bk_tensor_byte_count(const BkTensor* x, size_t* bytes) {
  return guarded(__func__,
                 [&] { BK_NEED(bytes) = BK_VALUE(x).size() * itemsize(BK_VALUE(x).dtype()); });
}

BkStatus bk_tensor_astype(const BkTensor* x, BkDType dtype, BkTensor** result) {
  return created(__func__, result, [&] { return astype(BK_VALUE(x), dtype_from(dtype)); });
}

BkStatus bk_tensor_load(const BkBackend* backend, const char* path, BkTensor** result) {
  return created(__func__, result, [&] { return load_tensor(&BK_NEED(path), BK_VALUE(backend)); });
}

BkStatus bk_tensor_save(const BkTensor* x, const char* path) {
  return guarded(__func__, [&] { save_tensor(&BK_NEED(path), BK_VALUE(x)); });
}

BkStatus bk_tensor_compare(const BkTensor* actual, const BkTensor* expected, double relative,
                           double absolute, BkComparison* comparison) {
  return guarded(__func__, [&] {
    const Comparison outcome = compare(BK_VALUE(actual), BK_VALUE(expected), {relative, absolute});
    BK_NEED(comparison) = {
        outcome.equal, outcome.mismatches, outcome.worst, outcome.worst_difference, {}};
    outcome.summary.copy(comparison->summary, sizeof comparison->summary - 1);
  });
}

BkStatus bk_tensor_from_dlpack(const BkBackend* backend, DLManagedTensor* managed,
                               BkTensor** result) {
  return created(__func__, result,
                 [&] { return from_dlpack(&BK_NEED(managed), BK_VALUE(backend)); });
}

BkStatus bk_tensor_to_dlpack(const BkTensor* x, DLManagedTensor** result) {
  return guarded(__func__, [&] {
    BK_NEED(result) = nullptr;
    *result = to_dlpack(BK_VALUE(x));
  });
}

void bk_tensor_destroy(BkTensor* x) { delete x; }
