#pragma once

#include <cstddef>
#include <vector>

#include "bk/backend.hpp"

/// First steps on a device.
namespace bk::workloads {

/// The first `count` integers from 0 to 10 that NumPy's legacy `randint` gives after `seed(42)`.
BK_API std::vector<int> matrix_entries(std::size_t count);

/// Each element times 2.
BK_API Tensor doubled(const Backend& backend, const Tensor& matrix);

/// Adds `c` to `b`, in the memory of `b` if nothing else refers to it.
BK_API void add_in_place(const Backend& backend, Tensor& b, const Tensor& c);

/// The matrix product.
BK_API Tensor product(const Backend& backend, const Tensor& a, const Tensor& b);

}  // namespace bk::workloads
