// The bk_* methods.

#include "bk/ops/elementwise.hpp"
#include "src/c_api/handles.hpp"

using namespace bk;
using namespace bk::detail::c_api;

struct BkSparse {
  SparseMatrix value;
};

namespace {

Axes axes_of(const int* axes, size_t count) {
  return axes == nullptr ? Axes()
                         : Axes(std::vector(axes, axes + std::min<size_t>(count, max_rank + 1)));
}

std::vector<int64_t> counts_of(const int64_t* n, size_t count) {
  const std::span<const int64_t> counts = list_of(n, count, "n");
  return {counts.begin(), counts.end()};
}

Tensor or_absent(const BkTensor* x) { return x == nullptr ? Tensor() : x->value; }

Shape strides_of(const int64_t* strides, int count) {
  return strides == nullptr ? Shape::filled(count, 1) : shape_of(strides, count);
}

const char* or_default(const char* text, const char* otherwise) {
  return text == nullptr ? otherwise : text;
}

}  // namespace

/// The body of a call that puts `backend.method(...)` in a new handle.
#define BK_FORWARD(method, ...) \
  return created(__func__, result, [&] { return BK_VALUE(backend).method(__VA_ARGS__); })

#define BK_OF_TENSOR(method)                                                        \
  BkStatus method(const BkBackend* backend, const BkTensor* x, BkTensor** result) { \
    BK_FORWARD(method, BK_VALUE(x));                                                \
  }

#define BK_OF_PAIR(method, a, b)                                                  \
  BkStatus method(const BkBackend* backend, const BkTensor* a, const BkTensor* b, \
                  BkTensor** result) {                                            \
    BK_FORWARD(method, BK_VALUE(a), BK_VALUE(b));                                 \
  }

#define BK_OF_SHAPE(method)                                                    \
  BkStatus method(const BkBackend* backend, const int64_t* shape, size_t rank, \
                  BkTensor** result) {                                         \
    BK_FORWARD(method, shape_of(shape, rank));                                 \
  }

#define BK_OVER_AXES(method)                                                                       \
  BkStatus method(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count, \
                  BkTensor** result) {                                                             \
    BK_FORWARD(method, BK_VALUE(x), axes_of(axes, axis_count));                                    \
  }

#define BK_ALONG_AXIS(method)                                                       \
  BkStatus method(const BkBackend* backend, const BkTensor* x, int64_t n, int axis, \
                  BkTensor** result) {                                              \
    BK_FORWARD(method, BK_VALUE(x), n, axis);                                       \
  }

BK_OF_TENSOR(bk_tensor)
BK_OF_TENSOR(bk_cast)
BK_OF_TENSOR(bk_constant)
BK_OF_TENSOR(bk_variable)
BK_OF_TENSOR(bk_abs)
BK_OF_TENSOR(bk_exp)
BK_OF_TENSOR(bk_log)
BK_OF_TENSOR(bk_sin)
BK_OF_TENSOR(bk_cos)
BK_OF_TENSOR(bk_tanh)
BK_OF_TENSOR(bk_square)
BK_OF_TENSOR(bk_square_comp)
BK_OF_TENSOR(bk_sqrt)
BK_OF_TENSOR(bk_L1)
BK_OF_TENSOR(bk_relu)
BK_OF_TENSOR(bk_real)
BK_OF_TENSOR(bk_imag)
BK_OF_TENSOR(bk_conjugate)
BK_OF_TENSOR(bk_distcomp)
BK_OF_TENSOR(bk_norm)
BK_OF_TENSOR(bk_min)
BK_OF_TENSOR(bk_max)
BK_OF_TENSOR(bk_argmin)
BK_OF_TENSOR(bk_argmax)
BK_OF_TENSOR(bk_flatten)
BK_OF_TENSOR(bk_flattenR)
BK_OF_TENSOR(bk_fft)
BK_OF_TENSOR(bk_ifft)
BK_OF_TENSOR(bk_rfft)

BK_OF_SHAPE(bk_empty)
BK_OF_SHAPE(bk_shape_tensor)
BK_OF_SHAPE(bk_random_uniform)
BK_OF_SHAPE(bk_random_normal)

BK_OVER_AXES(bk_reduce_sum)
BK_OVER_AXES(bk_reduce_mean)
BK_OVER_AXES(bk_reduce_min)
BK_OVER_AXES(bk_reduce_max)
BK_OVER_AXES(bk_reduce_std)
BK_OVER_AXES(bk_transpose)
BK_OVER_AXES(bk_reverse)
BK_OVER_AXES(bk_fftn)

BK_ALONG_AXIS(bk_repeat)
BK_ALONG_AXIS(bk_roll)
BK_ALONG_AXIS(bk_tile)

BK_OF_PAIR(bk_assign, x, y)
BK_OF_PAIR(bk_arctan2, a, b)
BK_OF_PAIR(bk_maximum, a, b)
BK_OF_PAIR(bk_complex, re, im)
BK_OF_PAIR(bk_matmul, a, b)
BK_OF_PAIR(bk_conv1d, x, w)

BkStatus bk_size(const BkBackend* backend, const BkTensor* x, int64_t* size) {
  return guarded(__func__, [&] { BK_NEED(size) = BK_VALUE(backend).bk_size(BK_VALUE(x)); });
}

BkStatus bk_len(const BkBackend* backend, const BkTensor* x, int64_t* size) {
  return guarded(__func__, [&] { BK_NEED(size) = BK_VALUE(backend).bk_len(or_absent(x)); });
}

BkStatus bk_is_complex(const BkBackend* backend, const BkTensor* x, bool* answer) {
  return guarded(__func__, [&] { BK_NEED(answer) = BK_VALUE(backend).bk_is_complex(BK_VALUE(x)); });
}

BkStatus bk_backend_to_host(const BkBackend* backend, const BkTensor* x, BkDType dtype,
                            void* elements, size_t bytes) {
  return guarded(__func__, [&] {
    copy_out(astype(BK_VALUE(backend).bk_tensor(BK_VALUE(x)), dtype_from(dtype)), elements, bytes);
  });
}

BkStatus bk_random_seed(const BkBackend* backend, uint64_t seed) {
  return guarded(__func__, [&] { BK_VALUE(backend).bk_random_seed(seed); });
}

BkStatus bk_zeros(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                  BkTensor** result) {
  BK_FORWARD(bk_zeros, shape_of(shape, rank), optional_dtype(dtype));
}

BkStatus bk_ones(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                 BkTensor** result) {
  BK_FORWARD(bk_ones, shape_of(shape, rank), optional_dtype(dtype));
}

BkStatus bk_threshold(const BkBackend* backend, const BkTensor* x, const BkTensor* threshold,
                      bool greater, BkTensor** result) {
  BK_FORWARD(bk_threshold, BK_VALUE(x), BK_VALUE(threshold), greater);
}

BkStatus bk_clip_by_value(const BkBackend* backend, const BkTensor* x, const BkTensor* low,
                          const BkTensor* high, BkTensor** result) {
  BK_FORWARD(bk_clip_by_value, BK_VALUE(x), or_absent(low), or_absent(high));
}

BkStatus bk_reshape(const BkBackend* backend, const BkTensor* x, const int64_t* shape, size_t rank,
                    BkTensor** result) {
  BK_FORWARD(bk_reshape, BK_VALUE(x), shape_of(shape, rank));
}

BkStatus bk_expand_dims(const BkBackend* backend, const BkTensor* x, int axis, BkTensor** result) {
  BK_FORWARD(bk_expand_dims, BK_VALUE(x), axis);
}

BkStatus bk_concat(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                   BkTensor** result) {
  BK_FORWARD(bk_concat, tensors_of(list, count), axis);
}

BkStatus bk_stack(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                  BkTensor** result) {
  BK_FORWARD(bk_stack, tensors_of(list, count), axis);
}

BkStatus bk_repeat_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                        int axis, BkTensor** result) {
  BK_FORWARD(bk_repeat, BK_VALUE(x), counts_of(n, count), axis);
}

BkStatus bk_tile_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                      BkTensor** result) {
  BK_FORWARD(bk_tile, BK_VALUE(x), shape_of(n, count));
}

BkStatus bk_gather(const BkBackend* backend, const BkTensor* x, const BkTensor* indices, int axis,
                   BkTensor** result) {
  BK_FORWARD(bk_gather, BK_VALUE(x), BK_VALUE(indices), axis);
}

BkStatus bk_resize_image(const BkBackend* backend, const BkTensor* x, int64_t height, int64_t width,
                         BkTensor** result) {
  BK_FORWARD(bk_resize_image, BK_VALUE(x), {height, width});
}

BkStatus bk_SparseTensor(const BkBackend* backend, const BkTensor* indices, const BkTensor* values,
                         int64_t rows, int64_t columns, BkSparse** result) {
  BK_FORWARD(bk_SparseTensor, BK_VALUE(indices), BK_VALUE(values), {rows, columns});
}

BkStatus bk_sparse_dense_matmul(const BkBackend* backend, const BkSparse* a, const BkTensor* b,
                                BkTensor** result) {
  BK_FORWARD(bk_sparse_dense_matmul, BK_VALUE(a), BK_VALUE(b));
}

BkStatus bk_dense_sparse_matmul(const BkBackend* backend, const BkTensor* a, const BkSparse* b,
                                BkTensor** result) {
  BK_FORWARD(bk_sparse_dense_matmul, BK_VALUE(a), BK_VALUE(b));
}

BkStatus bk_irfft(const BkBackend* backend, const BkTensor* x, int64_t n, BkTensor** result) {
  BK_FORWARD(bk_irfft, BK_VALUE(x), n == -1 ? std::nullopt : std::optional(n));
}

BkStatus bk_ifftn(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                  const char* norm, BkTensor** result) {
  BK_FORWARD(bk_ifftn, BK_VALUE(x), axes_of(axes, axis_count), or_default(norm, "backward"));
}

BkStatus bk_backend_conv2d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result) {
  BK_FORWARD(conv2d, BK_VALUE(x), BK_VALUE(w), strides_of(strides, 4), or_default(padding, "SAME"));
}

BkStatus bk_backend_conv1d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result) {
  BK_FORWARD(conv1d, BK_VALUE(x), BK_VALUE(w), strides_of(strides, 3), or_default(padding, "SAME"));
}

void bk_sparse_destroy(BkSparse* matrix) { delete matrix; }
