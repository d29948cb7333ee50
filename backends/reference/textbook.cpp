#include "textbook.hpp"

#include <algorithm>
#include <complex>
#include <functional>
#include <numeric>

#include "accumulator.hpp"

namespace bk::reference {
namespace {

using std::int64_t;

template <class T>
using Wide =
    std::conditional_t<std::is_floating_point_v<T>, long double, std::complex<long double>>;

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

void compute(const plugin::MatrixProduct& product, const plugin::Arguments& arguments) {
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

void compute(const plugin::SparseProduct& product, const plugin::Arguments& arguments) {
  const auto* starts = static_cast<const int64_t*>(arguments.buffers[0]);
  const auto* columns = static_cast<const std::int32_t*>(arguments.buffers[1]);
  visit_inexact(product.dtype, [&]<class T>(T) {
    const T* values = static_cast<const T*>(arguments.buffers[2]);
    const T* dense = static_cast<const T*>(arguments.buffers[3]);
    T* result = static_cast<T*>(arguments.buffers[4]);
    for (int64_t row = 0; row < product.rows; ++row) {
      for (int64_t j = 0; j < product.n; ++j) {
        Wide<T> sum = 0;
        for (int64_t at = starts[row]; at < starts[row + 1]; ++at)
          sum += Wide<T>(values[at]) * Wide<T>(dense[columns[at] * product.n + j]);
        *result++ = static_cast<T>(sum);
      }
    }
  });
}

void compute(const plugin::Correlation& work, const plugin::Arguments& arguments) {
  const int64_t channels = work.groups * work.in;
  const int64_t filters = work.groups * work.out;
  const int64_t row = work.input[2] * channels;
  const int64_t plane = work.input[1] * row;
  const Shape pixels{work.batch, work.output[0], work.output[1], work.output[2]};
  const Strides pixel_strides{work.input[0] * plane, work.stride[0] * plane, work.stride[1] * row,
                              work.stride[2] * channels};
  const Shape taps{work.kernel[0], work.kernel[1], work.kernel[2], work.in};
  const Strides tap_strides{work.dilation[0] * plane, work.dilation[1] * row,
                            work.dilation[2] * channels, 1};
  std::vector<int64_t> offsets(static_cast<std::size_t>(count(taps)));
  for (int64_t tap = 0; tap < count(taps); ++tap) offsets[tap] = address(tap, taps, tap_strides);

  visit_inexact(work.dtype, [&]<class T>(T) {
    T* result = static_cast<T*>(arguments.buffers[2]);
    for (int64_t pixel = 0; pixel < count(pixels); ++pixel) {
      for (int64_t filter = 0; filter < filters; ++filter) {
        const T* x = static_cast<const T*>(arguments.buffers[0]) +
                     address(pixel, pixels, pixel_strides) + filter / work.out * work.in;
        const T* w = static_cast<const T*>(arguments.buffers[1]) + filter;
        Wide<T> sum = 0;
        for (int64_t tap = 0; tap < std::ssize(offsets); ++tap)
          sum += Wide<T>(x[offsets[tap]]) * Wide<T>(w[tap * filters]);
        *result++ = static_cast<T>(sum);
      }
    }
  });
}

void compute(const plugin::Scan& work, const plugin::Arguments& arguments) {
  for (int64_t line = 0; line < work.outer * work.inner; ++line) {
    Accumulator total(work.reducer, work.dtype);
    std::complex<long double> product = 1;
    for (int64_t i = 0; i < work.length; ++i) {
      const int64_t at = (line / work.inner * work.length + i) * work.inner + line % work.inner;
      if (is_complex(work.dtype)) {
        visit_inexact(work.dtype, [&]<class T>(T) {
          const std::complex<long double> factor(static_cast<const T*>(arguments.buffers[0])[at]);
          product = i == 0 ? factor : product * factor;
          if constexpr (std::is_class_v<T>)
            static_cast<T*>(arguments.buffers[1])[at] = static_cast<T>(product);
        });
      } else {
        total.add(plugin::load_element(work.dtype, arguments.buffers[0], at), 0);
        plugin::store_element(work.dtype, arguments.buffers[1], at, 0, total.result());
      }
    }
  }
}

void compute(const plugin::Sort& work, const plugin::Arguments& arguments) {
  plugin::visit_computed(work.dtype, [&]<class T>(T) {
    for (int64_t row = 0; row < work.rows; ++row) {
      const T* keys = static_cast<const T*>(arguments.buffers[0]) + row * work.length;
      int64_t* positions = static_cast<int64_t*>(arguments.buffers[1]) + row * work.length;
      const auto less = [&](int64_t a, int64_t b) {
        return keys[a] < keys[b] || (!std::isnan(keys[a]) && std::isnan(keys[b]));
      };
      std::iota(positions, positions + work.length, 0);
      std::stable_sort(positions, positions + work.length, [&](int64_t a, int64_t b) {
        return work.descending ? less(b, a) : less(a, b);
      });
    }
  });
}

}  // namespace bk::reference
