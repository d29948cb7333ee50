#pragma once

#include <algorithm>
#include <span>

#include "bk/backend.hpp"
#include "bk/bk.h"
#include "src/core/fail.hpp"

struct BkTensor {
  bk::Tensor value;
};

struct BkBackend {
  bk::Backend value;
  std::vector<std::string> gpulist = value.gpulist();
};

/// What carries arguments, results and errors across the C boundary.
namespace bk::detail::c_api {

struct NullArgument : Error {
  using Error::Error;
};

template <class T>
T& dereference(T* pointer, const char* name) {
  if (pointer == nullptr) fail<NullArgument>("{} is null", name);
  return *pointer;
}

/// What an argument points to, and what a handle holds.
#define BK_NEED(argument) ::bk::detail::c_api::dereference(argument, #argument)
#define BK_VALUE(handle) BK_NEED(handle).value

/// Within a handler: keeps the message of the exception for this thread, and gives its status.
BkStatus current_status(const char* call) noexcept;

template <class Body>
BkStatus guarded(const char* call, Body body) noexcept {
  try {
    body();
    return BK_OK;
  } catch (...) {
    return current_status(call);
  }
}

/// Puts what `body` returns in a new handle.
template <class Handle, class Body>
BkStatus created(const char* call, Handle** result, Body body) {
  return guarded(call, [&] {
    BK_NEED(result) = nullptr;
    *result = new Handle{body()};
  });
}

template <class T>
std::span<T> list_of(T* first, std::size_t count, const char* name) {
  return {count == 0 ? first : &dereference(first, name), count};
}

Shape shape_of(const std::int64_t* shape, std::size_t rank);
std::vector<Tensor> tensors_of(const BkTensor* const* list, std::size_t count);
DType dtype_from(BkDType dtype);
std::optional<DType> optional_dtype(BkDType dtype);
BkForm form_of(std::optional<DType> dtype, const std::optional<Shape>& shape);
void copy_out(const Tensor& x, void* elements, std::size_t bytes);

template <class List>
const auto& entry(const List& list, std::size_t index) {
  if (index >= list.size())
    fail<IndexError>("the index is {}, and the count {}", index, list.size());
  return list[index];
}

}  // namespace bk::detail::c_api
