#include "textbook.hpp"

#include <complex>
#include <functional>
#include <numeric>

namespace bk::reference {
namespace {

using std::int64_t;

template <class T>
using Wide =
    std::conditional_t<std::is_floating_point_v<T>, long double, std::complex<long double>>;

template <class Visitor>
void visit_inexact(DType dtype, Visitor visit) {
  switch (dtype) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case complex64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

int64_t count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

/// The address of the element that comes at `position` in row-major order.
int64_t address(int64_t position, const Shape& shape, const Strides& strides) {
  int64_t at = 0;
  for (int axis = shape.size() - 1; axis >= 0; position /= shape[axis--])
    at += position % shape[axis] * strides[axis];
  return at;
}

}  // namespace

void multiply(const plugin::MatrixProduct& product, const plugin::Arguments& arguments) {
  visit_inexact(product.dtype, [&]<class T>(T) {
    T* result = static_cast<T*>(arguments.buffers[2]);
    for (int64_t item = 0; item < count(product.batch); ++item) {
      const T* a = static_cast<const T*>(arguments.buffers[0]) +
                   address(item, product.batch, product.a.batch_strides);
      const T* b = static_cast<const T*>(arguments.buffers[1]) +
                   address(item, product.batch, product.b.batch_strides);
      for (int64_t i = 0; i < product.m; ++i) {
        for (int64_t j = 0; j < product.n; ++j) {
          Wide<T> sum = 0;
          for (int64_t k = 0; k < product.k; ++k) {
            sum += Wide<T>(a[i * product.a.row_stride + k * product.a.column_stride]) *
                   Wide<T>(b[k * product.b.row_stride + j * product.b.column_stride]);
          }
          *result++ = static_cast<T>(sum);
        }
      }
    }
  });
}

}  // namespace bk::reference
