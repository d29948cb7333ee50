#include "bk/workloads/matrix.hpp"

#include <random>

#include "bk/bk.hpp"

namespace bk::workloads {

std::vector<int> matrix_entries(std::size_t count) {
  std::mt19937 generator(42);
  std::vector<int> entries;
  entries.reserve(count);
  while (entries.size() < count) {
    if (const auto bits = static_cast<int>(generator() & 15U); bits <= 10) entries.push_back(bits);
  }
  return entries;
}

Tensor doubled(const Backend& backend, const Tensor& matrix) {
  return backend.bk_tensor(matrix) * 2;
}

void add_in_place(const Backend& backend, Tensor& b, const Tensor& c) {
  b = backend.bk_tensor(b);
  b += backend.bk_tensor(c);
}

Tensor product(const Backend& backend, const Tensor& a, const Tensor& b) {
  return backend.bk_matmul(backend.bk_tensor(a), backend.bk_tensor(b));
}

}  // namespace bk::workloads
