#include "src/c_api/handles.hpp"

#include <cstdio>

namespace bk::detail::c_api {
namespace {

static_assert(BK_MAX_RANK == max_rank && BK_COMPLEX128 == static_cast<int>(complex128));

/// An array, so that keeping a message cannot itself run out of memory.
thread_local std::array<char, 4096> last_error{};

BkStatus keep(BkStatus status, const char* call, const char* message) noexcept {
  const bool named = std::string_view(message).starts_with(call);
  std::snprintf(last_error.data(), last_error.size(), "%s%s%s", named ? "" : call,
                named ? "" : ": ", message);
  return status;
}

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

BkStatus status_of(const std::exception& error) {
  if (is<NullArgument>(error)) return BK_NULL_ARGUMENT;
  if (is<ValueError>(error)) return BK_VALUE_ERROR;
  if (is<TypeError>(error)) return BK_TYPE_ERROR;
  if (is<IndexError>(error)) return BK_INDEX_ERROR;
  if (is<MemoryError>(error) || is<std::bad_alloc>(error)) return BK_MEMORY_ERROR;
  if (is<BackendError>(error)) return BK_BACKEND_ERROR;
  if (is<ConfigError>(error)) return BK_CONFIG_ERROR;
  if (is<FileError>(error)) return BK_FILE_ERROR;
  return is<UnsupportedError>(error) ? BK_UNSUPPORTED_ERROR : BK_OTHER_ERROR;
}

}  // namespace

BkStatus current_status(const char* call) noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    return keep(status_of(error), call, error.what());
  } catch (...) {
    return keep(BK_OTHER_ERROR, call, "a backend threw an exception of its own");
  }
}

Shape shape_of(const std::int64_t* shape, std::size_t rank) {
  Shape sizes;
  for (const std::int64_t size : list_of(shape, std::min<std::size_t>(rank, max_rank + 1), "shape"))
    sizes.push_back(size);
  return sizes;
}

std::vector<Tensor> tensors_of(const BkTensor* const* list, std::size_t count) {
  std::vector<Tensor> tensors;
  for (const BkTensor* x : list_of(list, count, "the list of tensors"))
    tensors.push_back(dereference(x, "a tensor in the list").value);
  return tensors;
}

DType dtype_from(BkDType dtype) {
  if (dtype < 0 || dtype >= std::ssize(all_dtypes))
    fail<TypeError>("{} is not the number of a dtype", dtype);
  return all_dtypes[dtype];
}

std::optional<DType> optional_dtype(BkDType dtype) {
  return dtype == BK_NO_DTYPE ? std::nullopt : std::optional(dtype_from(dtype));
}

BkForm form_of(std::optional<DType> dtype, const std::optional<Shape>& shape) {
  BkForm form{dtype ? static_cast<BkDType>(*dtype) : BK_NO_DTYPE, shape ? shape->size() : -1, {}};
  if (shape) std::ranges::copy(*shape, form.shape);
  return form;
}

void copy_out(const Tensor& x, void* elements, std::size_t bytes) {
  x.copy_bytes_to(list_of(static_cast<std::byte*>(elements), bytes, "elements"));
}

}  // namespace bk::detail::c_api

int bk_abi_version() { return BK_ABI_VERSION; }

const char* bk_last_error() { return bk::detail::c_api::last_error.data(); }

const char* bk_dtype_name(BkDType dtype) {
  return dtype >= 0 && dtype < std::ssize(bk::all_dtypes) ? name(bk::all_dtypes[dtype]).data()
                                                          : nullptr;
}
