/* The C interface of bktensor, in C99. docs/c-interface.md is its manual.
 *
 * Status:    Each call that can fail returns one, and bk_last_error() then says why.
 * Ownership: A pointer to const is borrowed until the call returns, and no longer. A handle that a
 *            call writes to `result` is new, and the caller destroys it; on failure it is NULL. The
 *            calls that differ say so. Handles may be destroyed in any order.
 * Null:      A null pointer gives BK_NULL_ARGUMENT, unless the call gives it a meaning or its count
 *            is 0. Destroying NULL does nothing.
 * Threads:   Any thread may use any handle, and many at once, until it is destroyed.
 */
#ifndef BK_BK_H
#define BK_BK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* It grows when calls are added. A library serves programs built for its own version or an earlier
 * one. */
#define BK_ABI_VERSION 1
#define BK_MAX_RANK 16

typedef struct BkBackend BkBackend;
typedef struct BkDeviceList BkDeviceList;
typedef struct BkModel BkModel;
typedef struct BkSparse BkSparse;
typedef struct BkTensor BkTensor; /* Its value never changes. */
struct DLManagedTensor;

typedef int BkStatus;
enum {
  BK_OK = 0,
  BK_NULL_ARGUMENT = 1,
  BK_VALUE_ERROR = 2, /* A shape, axis, size or option; operands on different devices. */
  BK_TYPE_ERROR = 3,  /* A dtype for which the call has no meaning. */
  BK_INDEX_ERROR = 4,
  BK_MEMORY_ERROR = 5,
  BK_BACKEND_ERROR = 6, /* A backend that is unknown, cannot start or has failed. */
  BK_CONFIG_ERROR = 7,
  BK_FILE_ERROR = 8,
  BK_UNSUPPORTED_ERROR = 9, /* A model needs what the library lacks. */
  BK_OTHER_ERROR = 10
};

typedef int BkDType;
enum {
  BK_NO_DTYPE = -1, /* As an argument, it asks for the default. */
  BK_BOOL = 0,
  BK_INT8 = 1,
  BK_INT16 = 2,
  BK_INT32 = 3,
  BK_INT64 = 4,
  BK_UINT8 = 5,
  BK_UINT16 = 6,
  BK_UINT32 = 7,
  BK_UINT64 = 8,
  BK_FLOAT16 = 9,
  BK_BFLOAT16 = 10,
  BK_FLOAT32 = 11,
  BK_FLOAT64 = 12,
  BK_COMPLEX64 = 13,
  BK_COMPLEX128 = 14
};

int bk_abi_version(void);
/* The message of this thread's latest failure, or "". The library owns it, until that thread's next
 * failure. */
const char* bk_last_error(void);
/* "float32", which is static; NULL for a number that is no dtype. */
const char* bk_dtype_name(BkDType dtype);

/* ---- Backends and devices ---- */

/* The handle that it came from owns the strings. */
typedef struct BkDeviceInfo {
  const char* id; /* "cpu:0" */
  const char* name;
  const char* capability;
  const char* problem; /* "", or why the backend that `id` names cannot start. */
  uint64_t memory_bytes;
  int threads;
  bool host_memory;
} BkDeviceInfo;

/* Tries to start every backend. */
BkStatus bk_device_list_create(BkDeviceList** result);
BkStatus bk_device_list_count(const BkDeviceList* list, size_t* count);
BkStatus bk_device_list_get(const BkDeviceList* list, size_t index, BkDeviceInfo* info);
void bk_device_list_destroy(BkDeviceList* list);

/* `name` is "cpu", "reference", "cuda:0", "auto" or a module's name, and `threads` may be 0 for one
 * on each core. NULL, BK_NO_DTYPE and -1 leave the choice to the environment and the configuration
 * file. */
BkStatus bk_backend_create(const char* name, BkDType precision, int threads, BkBackend** result);
BkStatus bk_backend_info(const BkBackend* backend, BkDeviceInfo* info);
BkStatus bk_backend_synchronize(const BkBackend* backend);
void bk_backend_destroy(BkBackend* backend);

/* ---- Tensors ---- */

/* Also what a model says of an input or output, where the dtype may be BK_NO_DTYPE, and the rank or
 * a size -1. */
typedef struct BkForm {
  BkDType dtype;
  int rank;
  int64_t shape[BK_MAX_RANK];
} BkForm;

typedef struct BkComparison {
  bool equal; /* The shapes and dtypes match, and all elements agree. */
  int64_t mismatches;
  int64_t worst; /* The row-major position furthest past its tolerance, or nearest to it; -1 if
                    there is none. */
  double worst_difference;
  char summary[512]; /* One line for people to read. */
} BkComparison;

/* It holds zeros. */
BkStatus bk_tensor_allocate(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                            size_t rank, BkTensor** result);
/* A copy of row-major elements, which must fill `bytes` exactly. */
BkStatus bk_tensor_from_host(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                             size_t rank, const void* elements, size_t bytes, BkTensor** result);
/* A number on no device. In an op it takes the other operand's floating dtype. */
BkStatus bk_tensor_scalar(double value, BkTensor** result);
/* Copies the elements in row-major order to the caller's memory, which they must fill exactly. */
BkStatus bk_tensor_to_host(const BkTensor* x, void* elements, size_t bytes);
BkStatus bk_tensor_form(const BkTensor* x, BkForm* form);
BkStatus bk_tensor_byte_count(const BkTensor* x, size_t* bytes);
BkStatus bk_tensor_astype(const BkTensor* x, BkDType dtype, BkTensor** result);
/* The extension names the format: .npy, ONNX's .pb or CONNX's .data. */
BkStatus bk_tensor_load(const BkBackend* backend, const char* path, BkTensor** result);
BkStatus bk_tensor_save(const BkTensor* x, const char* path);
/* Elements agree if |actual - expected| <= absolute + relative |expected|, or both are NaN. ONNX
 * uses 1e-3 and 1e-7. Tensors that differ are no failure of the call. */
BkStatus bk_tensor_compare(const BkTensor* actual, const BkTensor* expected, double relative,
                           double absolute, BkComparison* comparison);
/* Takes over `managed` if it succeeds, and calls its deleter once the last tensor that shares the
 * memory is gone; on failure the caller keeps it. Until then, nothing may write to that memory.
 * CUDA memory must be on the backend's device, with all work on it done. */
BkStatus bk_tensor_from_dlpack(const BkBackend* backend, struct DLManagedTensor* managed,
                               BkTensor** result);
/* Shares the memory, which is ready on return and must not be written to. The caller calls the
 * result's deleter, and may destroy `x` before that. */
BkStatus bk_tensor_to_dlpack(const BkTensor* x, struct DLManagedTensor** result);
void bk_tensor_destroy(BkTensor* x);

/* ---- Models ---- */

/* `path` is an .onnx file, or a folder with model.onnx or model.connx. */
BkStatus bk_model_load(const BkBackend* backend, const char* path, BkModel** result);
BkStatus bk_model_input_count(const BkModel* model, size_t* count);
BkStatus bk_model_output_count(const BkModel* model, size_t* count);
/* The model owns the name. */
BkStatus bk_model_input(const BkModel* model, size_t index, const char** name, BkForm* form);
BkStatus bk_model_output(const BkModel* model, size_t index, const char** name, BkForm* form);
/* The counts must be the model's. Each of `results` is a new handle, or on failure NULL. */
BkStatus bk_model_run(const BkModel* model, const BkTensor* const* inputs, size_t input_count,
                      BkTensor** results, size_t result_count);
void bk_model_destroy(BkModel* model);

/* ---- The vocabulary ----
 *
 * Each call is the method of that name in docs/vocabulary.md. A method whose name does not start
 * with bk_ has bk_backend_ before it. NULL for `axes` means all of them.
 */

/* Properties. The name is static, and the backend owns those of its devices. */
BkStatus bk_backend_all_type(const BkBackend* backend, const char** name);
BkStatus bk_backend_all_bk_type(const BkBackend* backend, BkDType* dtype);
BkStatus bk_backend_all_cbk_type(const BkBackend* backend, BkDType* dtype);
BkStatus bk_backend_ngpu(const BkBackend* backend, size_t* count);
BkStatus bk_backend_gpulist(const BkBackend* backend, size_t index, const char** name);
BkStatus bk_device(const BkBackend* backend, const char* name, BkBackend** result);
BkStatus bk_size(const BkBackend* backend, const BkTensor* x, int64_t* size);
/* `x` may be NULL, which gives 0. */
BkStatus bk_len(const BkBackend* backend, const BkTensor* x, int64_t* size);
BkStatus bk_is_complex(const BkBackend* backend, const BkTensor* x, bool* answer);

/* Making and converting. */
/* As bk_tensor_to_host, with the elements converted to `dtype`. */
BkStatus bk_backend_to_host(const BkBackend* backend, const BkTensor* x, BkDType dtype,
                            void* elements, size_t bytes);
BkStatus bk_random_seed(const BkBackend* backend, uint64_t seed);
BkStatus bk_zeros(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                  BkTensor** result);
BkStatus bk_ones(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                 BkTensor** result);
BkStatus bk_empty(const BkBackend* backend, const int64_t* shape, size_t rank, BkTensor** result);
BkStatus bk_shape_tensor(const BkBackend* backend, const int64_t* shape, size_t rank,
                         BkTensor** result);
BkStatus bk_random_uniform(const BkBackend* backend, const int64_t* shape, size_t rank,
                           BkTensor** result);
BkStatus bk_random_normal(const BkBackend* backend, const int64_t* shape, size_t rank,
                          BkTensor** result);
BkStatus bk_tensor(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_cast(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_constant(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_variable(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_assign(const BkBackend* backend, const BkTensor* x, const BkTensor* y,
                   BkTensor** result);

/* Elementwise. */
BkStatus bk_abs(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_exp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_log(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_sin(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_cos(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_tanh(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_square(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_square_comp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_sqrt(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_L1(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_relu(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_real(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_imag(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_conjugate(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_distcomp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_norm(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_arctan2(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                    BkTensor** result);
BkStatus bk_maximum(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                    BkTensor** result);
BkStatus bk_complex(const BkBackend* backend, const BkTensor* re, const BkTensor* im,
                    BkTensor** result);
BkStatus bk_threshold(const BkBackend* backend, const BkTensor* x, const BkTensor* threshold,
                      bool greater, BkTensor** result);
/* A bound that is NULL does not limit. */
BkStatus bk_clip_by_value(const BkBackend* backend, const BkTensor* x, const BkTensor* low,
                          const BkTensor* high, BkTensor** result);

/* Reductions. */
BkStatus bk_reduce_sum(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
BkStatus bk_reduce_mean(const BkBackend* backend, const BkTensor* x, const int* axes,
                        size_t axis_count, BkTensor** result);
BkStatus bk_reduce_min(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
BkStatus bk_reduce_max(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
BkStatus bk_reduce_std(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
BkStatus bk_min(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_max(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_argmin(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_argmax(const BkBackend* backend, const BkTensor* x, BkTensor** result);

/* Shape and indexing. */
BkStatus bk_reshape(const BkBackend* backend, const BkTensor* x, const int64_t* shape, size_t rank,
                    BkTensor** result);
BkStatus bk_flatten(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_flattenR(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_expand_dims(const BkBackend* backend, const BkTensor* x, int axis, BkTensor** result);
BkStatus bk_transpose(const BkBackend* backend, const BkTensor* x, const int* axes,
                      size_t axis_count, BkTensor** result);
BkStatus bk_reverse(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                    BkTensor** result);
BkStatus bk_concat(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                   BkTensor** result);
BkStatus bk_stack(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                  BkTensor** result);
BkStatus bk_repeat(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                   BkTensor** result);
BkStatus bk_roll(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                 BkTensor** result);
BkStatus bk_tile(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                 BkTensor** result);
/* bk_repeat with a count for each position, and bk_tile with one for each axis. */
BkStatus bk_repeat_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                        int axis, BkTensor** result);
BkStatus bk_tile_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                      BkTensor** result);
BkStatus bk_gather(const BkBackend* backend, const BkTensor* x, const BkTensor* indices, int axis,
                   BkTensor** result);
BkStatus bk_resize_image(const BkBackend* backend, const BkTensor* x, int64_t height, int64_t width,
                         BkTensor** result);

/* Products, transforms and convolutions. */
BkStatus bk_matmul(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                   BkTensor** result);
BkStatus bk_SparseTensor(const BkBackend* backend, const BkTensor* indices, const BkTensor* values,
                         int64_t rows, int64_t columns, BkSparse** result);
void bk_sparse_destroy(BkSparse* matrix);
BkStatus bk_sparse_dense_matmul(const BkBackend* backend, const BkSparse* a, const BkTensor* b,
                                BkTensor** result);
BkStatus bk_dense_sparse_matmul(const BkBackend* backend, const BkTensor* a, const BkSparse* b,
                                BkTensor** result);
BkStatus bk_fft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_ifft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
BkStatus bk_rfft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/* -1 for `n` means 2 * (bins - 1). */
BkStatus bk_irfft(const BkBackend* backend, const BkTensor* x, int64_t n, BkTensor** result);
BkStatus bk_fftn(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                 BkTensor** result);
/* NULL for `norm` means "backward". */
BkStatus bk_ifftn(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                  const char* norm, BkTensor** result);
/* `strides` has 4 entries, or 3 for conv1d. NULL means ones, and for `padding` it means "SAME". */
BkStatus bk_backend_conv2d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result);
BkStatus bk_backend_conv1d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result);
BkStatus bk_conv1d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                   BkTensor** result);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
