#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <memory>

#include "blas.hpp"
#include "context.hpp"
#include "transpose.hpp"

/// What the factorisations share.
namespace bk::cpu::linalg {

using std::int64_t;

template <class T>
inline constexpr bool is_complex_type = false;
template <class T>
inline constexpr bool is_complex_type<std::complex<T>> = true;

template <class T>
using RealOf = decltype(std::real(T()));

template <class T>
T conjugate(const T& x) {
  if constexpr (is_complex_type<T>) {
    return std::conj(x);
  } else {
    return x;
  }
}

/// Matrix number `item` of one of a launch's buffers, in which each has `size` elements.
template <class T>
T* item_of(const plugin::Arguments& arguments, int buffer, int64_t item, int64_t size) {
  return static_cast<T*>(arguments.buffers[buffer]) + item * size;
}

using Launch = std::function<void(const plugin::Arguments&)>;

/// Work that calls what `make` gives for an element of the dtype.
template <class Make>
std::unique_ptr<plugin::Work> work_for(DType dtype, Make make) {
  struct Function final : plugin::Work {
    explicit Function(Launch given) : action(std::move(given)) {}
    void launch(const plugin::Arguments& arguments) const override { action(arguments); }
    Launch action;
  };
  switch (dtype) {
    case float32: return std::make_unique<Function>(make(float{}));
    case float64: return std::make_unique<Function>(make(double{}));
    case complex64: return std::make_unique<Function>(make(std::complex<float>{}));
    default: return std::make_unique<Function>(make(std::complex<double>{}));
  }
}

/// Calls `body` with ranges of a batch, with OpenBLAS on one thread. Each item takes about this
/// many `multiplications`. A few large ones go in turn, so that each may use the threads itself.
inline void for_items(const Context& context, int64_t count, double multiplications,
                      const RangeFunction& body) {
  const auto on_one_thread = [&](int64_t begin, int64_t end) {
    const blas::SingleThreaded single_threaded;
    body(begin, end);
  };
  if (count < context.threads()) return on_one_thread(0, count);
  context.parallel_for(count, static_cast<double>(count) * (multiplications + 2000),
                       std::cref(on_one_thread));
}

/// An uninitialised array from the allocator's cache.
template <class T>
class Array {
 public:
  Array(Context& context, int64_t size)
      : scratch_(context.allocator(), std::max<int64_t>(size, 1) * sizeof(T)) {}
  T* data() const { return reinterpret_cast<T*>(scratch_.data()); }

 private:
  Scratch scratch_;
};

/// Copies [rows, columns] to [columns, rows], in strips that stay in the cache.
template <class T>
void copy_transposed(const T* from, int64_t from_pitch, int64_t rows, int64_t columns, T* to,
                     int64_t to_pitch) {
  constexpr int64_t strip = 16;
  for (int64_t i = 0; i < rows; i += strip)
    transpose(from + i * from_pitch, from_pitch, std::min(strip, rows - i), columns, to + i,
              to_pitch);
}

}  // namespace bk::cpu::linalg
