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

/** It grows when calls are added. A library serves programs built for its own version or an earlier
 * one. */
#define BK_ABI_VERSION 1
/** The most axes that a tensor may have. */
#define BK_MAX_RANK 16

/** A device, a working precision and a random stream. */
typedef struct BkBackend BkBackend;
/** What each backend offers, or why it cannot start. */
typedef struct BkDeviceList BkDeviceList;
/** A trained model on a device. */
typedef struct BkModel BkModel;
/** A sparse matrix. Its value never changes. */
typedef struct BkSparse BkSparse;
/** An array on a device. Its value never changes. */
typedef struct BkTensor BkTensor;
struct DLManagedTensor;

/** BK_OK, or the kind of failure. */
typedef int BkStatus;
enum {
  BK_OK = 0,
  BK_NULL_ARGUMENT = 1,
  BK_VALUE_ERROR = 2, /**< A shape, axis, size or option; operands on different devices. */
  BK_TYPE_ERROR = 3,  /**< A dtype for which the call has no meaning. */
  BK_INDEX_ERROR = 4,
  BK_MEMORY_ERROR = 5,
  BK_BACKEND_ERROR = 6, /**< A backend that is unknown, cannot start or has failed. */
  BK_CONFIG_ERROR = 7,
  BK_FILE_ERROR = 8,
  BK_UNSUPPORTED_ERROR = 9, /**< A model needs what the library lacks. */
  BK_OTHER_ERROR = 10
};

/** The type of a tensor's elements. */
typedef int BkDType;
enum {
  BK_NO_DTYPE = -1, /**< As an argument, it asks for the default. */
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

/** The BK_ABI_VERSION of the library that is loaded. */
int bk_abi_version(void);
/** The message of this thread's latest failure, or "". The library owns it, until that thread's
 * next failure. */
const char* bk_last_error(void);
/** "float32", which is static; NULL for a number that is no dtype. */
const char* bk_dtype_name(BkDType dtype);

/* ---- Backends and devices ---- */

/** A device. The handle that it came from owns the strings. */
typedef struct BkDeviceInfo {
  const char* id;         /**< "cpu:0" */
  const char* name;       /**< The hardware's own. */
  const char* capability; /**< The instruction set or compute capability in use. */
  const char* problem;    /**< "", or why the backend that `id` names cannot start. */
  uint64_t memory_bytes;  /**< All that it has. */
  int threads;            /**< The host threads that one op uses. */
  bool host_memory;       /**< Whether host code can address its memory. */
} BkDeviceInfo;

/** Tries to start every backend. */
BkStatus bk_device_list_create(BkDeviceList** result);
/** The number of entries: one for each device, and one for each backend that cannot start. */
BkStatus bk_device_list_count(const BkDeviceList* list, size_t* count);
/** The entry `index`, from 0. */
BkStatus bk_device_list_get(const BkDeviceList* list, size_t index, BkDeviceInfo* info);
/** The strings of its entries go with it. */
void bk_device_list_destroy(BkDeviceList* list);

/** `name` is "cpu", "reference", "cuda:0", "auto" or a module's name, and `threads` may be 0 for
 * one on each core. NULL, BK_NO_DTYPE and -1 leave the choice to the environment and the
 * configuration file. */
BkStatus bk_backend_create(const char* name, BkDType precision, int threads, BkBackend** result);
/** Describes its device. */
BkStatus bk_backend_info(const BkBackend* backend, BkDeviceInfo* info);
/** Waits until all work that its device was given is done. */
BkStatus bk_backend_synchronize(const BkBackend* backend);
/** Tensors and models that were made with it stay valid. */
void bk_backend_destroy(BkBackend* backend);

/* ---- Tensors ---- */

/** A tensor's `dtype`, `rank` and `shape`. It is also what a model says of an input or output,
 * where the dtype may be BK_NO_DTYPE, and the rank or a size -1. */
typedef struct BkForm {
  BkDType dtype;
  int rank;
  int64_t shape[BK_MAX_RANK];
} BkForm;

/** What bk_tensor_compare finds. */
typedef struct BkComparison {
  bool equal;         /**< The shapes and dtypes match, and all elements agree. */
  int64_t mismatches; /**< The elements that do not agree. */
  int64_t worst; /**< The row-major position furthest past its tolerance, or nearest to it; -1 if
                    there is none. */
  double worst_difference; /**< The absolute difference there. */
  char summary[512];       /**< One line for people to read. */
} BkComparison;

/** A new tensor of zeros. */
BkStatus bk_tensor_allocate(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                            size_t rank, BkTensor** result);
/** A copy of row-major elements, which must fill `bytes` exactly. */
BkStatus bk_tensor_from_host(const BkBackend* backend, BkDType dtype, const int64_t* shape,
                             size_t rank, const void* elements, size_t bytes, BkTensor** result);
/** A number on no device. In an op it takes the other operand's floating dtype. */
BkStatus bk_tensor_scalar(double value, BkTensor** result);
/** Copies the elements in row-major order to the caller's memory, which they must fill exactly. */
BkStatus bk_tensor_to_host(const BkTensor* x, void* elements, size_t bytes);
/** Its dtype, rank and shape. */
BkStatus bk_tensor_form(const BkTensor* x, BkForm* form);
/** The size of the memory that bk_tensor_to_host fills. */
BkStatus bk_tensor_byte_count(const BkTensor* x, size_t* bytes);
/** Floats saturate to integers, and NaN gives 0. Complex to real is an error. */
BkStatus bk_tensor_astype(const BkTensor* x, BkDType dtype, BkTensor** result);
/** The extension names the format: .npy, ONNX's .pb or CONNX's .data. */
BkStatus bk_tensor_load(const BkBackend* backend, const char* path, BkTensor** result);
/** In the format that the extension names, as for bk_tensor_load. The write is atomic. */
BkStatus bk_tensor_save(const BkTensor* x, const char* path);
/** Elements agree if |actual - expected| <= absolute + relative |expected|, or both are NaN. ONNX
 * uses 1e-3 and 1e-7. Tensors that differ are no failure of the call. */
BkStatus bk_tensor_compare(const BkTensor* actual, const BkTensor* expected, double relative,
                           double absolute, BkComparison* comparison);
/** Takes over `managed` if it succeeds, and calls its deleter once the last tensor that shares the
 * memory is gone; on failure the caller keeps it. Until then, nothing may write to that memory.
 * CUDA memory must be on the backend's device, with all work on it done. */
BkStatus bk_tensor_from_dlpack(const BkBackend* backend, struct DLManagedTensor* managed,
                               BkTensor** result);
/** Shares the memory, which is ready on return and must not be written to. The caller calls the
 * result's deleter, and may destroy `x` before that. */
BkStatus bk_tensor_to_dlpack(const BkTensor* x, struct DLManagedTensor** result);
/** Its memory is freed once nothing else shares it. */
void bk_tensor_destroy(BkTensor* x);

/* ---- Models ---- */

/** `path` is an .onnx file, or a folder with model.onnx or model.connx. */
BkStatus bk_model_load(const BkBackend* backend, const char* path, BkModel** result);
/** Weights that the file lists among its inputs are not counted. */
BkStatus bk_model_input_count(const BkModel* model, size_t* count);
/** The number of tensors that a run gives. */
BkStatus bk_model_output_count(const BkModel* model, size_t* count);
/** The name and form of the input `index`, from 0. The model owns the name. */
BkStatus bk_model_input(const BkModel* model, size_t index, const char** name, BkForm* form);
/** The same for an output. */
BkStatus bk_model_output(const BkModel* model, size_t index, const char** name, BkForm* form);
/** The counts must be the model's. Each of `results` is a new handle, or on failure NULL. */
BkStatus bk_model_run(const BkModel* model, const BkTensor* const* inputs, size_t input_count,
                      BkTensor** results, size_t result_count);
/** The names of its inputs and outputs go with it. */
void bk_model_destroy(BkModel* model);

/* ---- The vocabulary ----
 *
 * Each call is the method of that name in docs/vocabulary.md. A method whose name does not start
 * with bk_ has bk_backend_ before it.
 */

/* Properties. */
/** The name of the working precision, which is static. */
BkStatus bk_backend_all_type(const BkBackend* backend, const char** name);
/** The working precision's real dtype. */
BkStatus bk_backend_all_bk_type(const BkBackend* backend, BkDType* dtype);
/** The working precision's complex dtype. */
BkStatus bk_backend_all_cbk_type(const BkBackend* backend, BkDType* dtype);
/** How many devices this kind of backend has: 1 for the CPU. */
BkStatus bk_backend_ngpu(const BkBackend* backend, size_t* count);
/** The name of the device `index`, such as "CPU:0". The backend owns it. */
BkStatus bk_backend_gpulist(const BkBackend* backend, size_t index, const char** name);
/** A backend with these settings on another device: "CPU:0", "GPU:0" or "cuda:0". */
BkStatus bk_device(const BkBackend* backend, const char* name, BkBackend** result);
/** The number of elements. */
BkStatus bk_size(const BkBackend* backend, const BkTensor* x, int64_t* size);
/** As bk_size, but `x` may be NULL, which gives 0. */
BkStatus bk_len(const BkBackend* backend, const BkTensor* x, int64_t* size);
/** Whether the dtype is complex64 or complex128. */
BkStatus bk_is_complex(const BkBackend* backend, const BkTensor* x, bool* answer);

/* Making and converting. */
/** As bk_tensor_to_host, with the elements converted to `dtype`. */
BkStatus bk_backend_to_host(const BkBackend* backend, const BkTensor* x, BkDType dtype,
                            void* elements, size_t bytes);
/** Starts the random stream again. Its seed is 0 at first. */
BkStatus bk_random_seed(const BkBackend* backend, uint64_t seed);
/** Zeros. BK_NO_DTYPE means the working precision. */
BkStatus bk_zeros(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                  BkTensor** result);
/** Ones. BK_NO_DTYPE means the working precision. */
BkStatus bk_ones(const BkBackend* backend, const int64_t* shape, size_t rank, BkDType dtype,
                 BkTensor** result);
/** Unspecified values in the working precision. */
BkStatus bk_empty(const BkBackend* backend, const int64_t* shape, size_t rank, BkTensor** result);
/** Zeros in the working precision. */
BkStatus bk_shape_tensor(const BkBackend* backend, const int64_t* shape, size_t rank,
                         BkTensor** result);
/** In [0, 1), in the working precision. */
BkStatus bk_random_uniform(const BkBackend* backend, const int64_t* shape, size_t rank,
                           BkTensor** result);
/** With mean 0 and variance 1, in the working precision. */
BkStatus bk_random_normal(const BkBackend* backend, const int64_t* shape, size_t rank,
                          BkTensor** result);
/** Moves `x` to the backend's device, and keeps its dtype. */
BkStatus bk_tensor(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** Moves `x` to the backend's device, in the working precision's real or complex dtype. */
BkStatus bk_cast(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** As `bk_cast`, and no gradient flows through it. */
BkStatus bk_constant(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** As `bk_cast`. */
BkStatus bk_variable(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** Gives `y`. */
BkStatus bk_assign(const BkBackend* backend, const BkTensor* x, const BkTensor* y,
                   BkTensor** result);

/* Elementwise. */
/** The absolute value, which is real for complex `x` too. */
BkStatus bk_abs(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The exponential, of real or complex `x`. */
BkStatus bk_exp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The natural logarithm. A negative real number gives NaN. */
BkStatus bk_log(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The sine, of radians. */
BkStatus bk_sin(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The cosine, of radians. */
BkStatus bk_cos(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The hyperbolic tangent. */
BkStatus bk_tanh(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** `x * x`. For complex `x`, `bk_distcomp` is the squared modulus. */
BkStatus bk_square(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The same as `bk_square`. */
BkStatus bk_square_comp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** sqrt(abs(x)), always real. */
BkStatus bk_sqrt(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** sign(x) sqrt(abs(x)), for each part on its own. */
BkStatus bk_L1(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** 0 in place of each negative part. */
BkStatus bk_relu(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The real part. A real `x` is unchanged. */
BkStatus bk_real(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The imaginary part, which is zeros for a real `x`. */
BkStatus bk_imag(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The complex conjugate. A real `x` is unchanged. */
BkStatus bk_conjugate(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** abs(x) squared, of each element. It is real. */
BkStatus bk_distcomp(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** abs(x) of each element, and not the norm of the whole. */
BkStatus bk_norm(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The angle in radians of the point whose y is `a` and whose x is `b`. */
BkStatus bk_arctan2(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                    BkTensor** result);
/** The greater of each pair, or NaN if either is. */
BkStatus bk_maximum(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                    BkTensor** result);
/** re + i im, from real operands that broadcast. */
BkStatus bk_complex(const BkBackend* backend, const BkTensor* re, const BkTensor* im,
                    BkTensor** result);
/** `x` where it is greater than `threshold`, or less than it if not `greater`, and 0 elsewhere. */
BkStatus bk_threshold(const BkBackend* backend, const BkTensor* x, const BkTensor* threshold,
                      bool greater, BkTensor** result);
/** `x` limited to the range from `low` to `high`. A bound that is NULL does not limit. */
BkStatus bk_clip_by_value(const BkBackend* backend, const BkTensor* x, const BkTensor* low,
                          const BkTensor* high, BkTensor** result);

/* Reductions. */
/** The sum over `axes`, or all if that is NULL. Bool and integers widen to 64 bits. */
BkStatus bk_reduce_sum(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
/** The mean over `axes`, or all if that is NULL. */
BkStatus bk_reduce_mean(const BkBackend* backend, const BkTensor* x, const int* axes,
                        size_t axis_count, BkTensor** result);
/** The least element over `axes`, or all if that is NULL. NaN propagates. */
BkStatus bk_reduce_min(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
/** The greatest element over `axes`, or all if that is NULL. NaN propagates. */
BkStatus bk_reduce_max(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
/** The standard deviation over `axes`, or all if that is NULL. It divides by n. */
BkStatus bk_reduce_std(const BkBackend* backend, const BkTensor* x, const int* axes,
                       size_t axis_count, BkTensor** result);
/** The least of all elements, as a 0-d tensor. */
BkStatus bk_min(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The greatest of all elements, as a 0-d tensor. */
BkStatus bk_max(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The int64 row-major position of the first NaN, or else of the first least element. */
BkStatus bk_argmin(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The int64 row-major position of the first NaN, or else of the first greatest element. */
BkStatus bk_argmax(const BkBackend* backend, const BkTensor* x, BkTensor** result);

/* Shape and indexing. */
/** The same elements in row-major order. One size may be -1. */
BkStatus bk_reshape(const BkBackend* backend, const BkTensor* x, const int64_t* shape, size_t rank,
                    BkTensor** result);
/** The elements in row-major order, as a vector. */
BkStatus bk_flatten(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** All the real parts, and then all the imaginary parts of a complex `x`. */
BkStatus bk_flattenR(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** A view with a new axis of size 1, which is `axis` of the result. */
BkStatus bk_expand_dims(const BkBackend* backend, const BkTensor* x, int axis, BkTensor** result);
/** Axis i of the result is axis `axes[i]` of `x`. NULL reverses the axes. */
BkStatus bk_transpose(const BkBackend* backend, const BkTensor* x, const int* axes,
                      size_t axis_count, BkTensor** result);
/** The opposite order along `axes`, or all if that is NULL. */
BkStatus bk_reverse(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                    BkTensor** result);
/** Joins tensors along an axis that they have. Their other sizes must be equal. */
BkStatus bk_concat(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                   BkTensor** result);
/** Joins tensors of one shape along a new axis. */
BkStatus bk_stack(const BkBackend* backend, const BkTensor* const* list, size_t count, int axis,
                  BkTensor** result);
/** Repeats each position along `axis` `n` times. */
BkStatus bk_repeat(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                   BkTensor** result);
/** Moves elements `n` places along `axis`. Those that leave one end enter at the other. */
BkStatus bk_roll(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                 BkTensor** result);
/** `n` copies of the whole along `axis`. */
BkStatus bk_tile(const BkBackend* backend, const BkTensor* x, int64_t n, int axis,
                 BkTensor** result);
/** bk_repeat with a count for each position. */
BkStatus bk_repeat_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                        int axis, BkTensor** result);
/** bk_tile with a count for each axis. */
BkStatus bk_tile_each(const BkBackend* backend, const BkTensor* x, const int64_t* n, size_t count,
                      BkTensor** result);
/** The result has the axes of `indices` in place of `axis`. A negative index counts from the
 * end. */
BkStatus bk_gather(const BkBackend* backend, const BkTensor* x, const BkTensor* indices, int axis,
                   BkTensor** result);
/** [N, H, W, C] to a new height and width: bilinear, with half-pixel centres. */
BkStatus bk_resize_image(const BkBackend* backend, const BkTensor* x, int64_t height, int64_t width,
                         BkTensor** result);

/* Products, transforms and convolutions. */
/** NumPy's matmul: vectors, matrices, and batches of matrices that broadcast. */
BkStatus bk_matmul(const BkBackend* backend, const BkTensor* a, const BkTensor* b,
                   BkTensor** result);
/** `indices` is [entries, 2], in any order. Repeated ones add up. */
BkStatus bk_SparseTensor(const BkBackend* backend, const BkTensor* indices, const BkTensor* values,
                         int64_t rows, int64_t columns, BkSparse** result);
/** Products that were made with it stay valid. */
void bk_sparse_destroy(BkSparse* matrix);
/** Sparse times dense. Real and complex operands mix. */
BkStatus bk_sparse_dense_matmul(const BkBackend* backend, const BkSparse* a, const BkTensor* b,
                                BkTensor** result);
/** Dense times sparse. Real and complex operands mix. */
BkStatus bk_dense_sparse_matmul(const BkBackend* backend, const BkTensor* a, const BkSparse* b,
                                BkTensor** result);
/** The unscaled Fourier transform along the last axis. */
BkStatus bk_fft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The inverse of `bk_fft`, which divides by the length. */
BkStatus bk_ifft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The first length / 2 + 1 bins of `bk_fft`, for a real `x`. */
BkStatus bk_rfft(const BkBackend* backend, const BkTensor* x, BkTensor** result);
/** The inverse of bk_rfft, of length `n`. -1 means 2 * (bins - 1), which is wrong for an odd
 * length. */
BkStatus bk_irfft(const BkBackend* backend, const BkTensor* x, int64_t n, BkTensor** result);
/** The unscaled Fourier transform over `axes`, or all if that is NULL. */
BkStatus bk_fftn(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                 BkTensor** result);
/** The inverse of bk_fftn. `norm` is "backward", for which NULL also stands, "ortho" or
 * "forward". */
BkStatus bk_ifftn(const BkBackend* backend, const BkTensor* x, const int* axes, size_t axis_count,
                  const char* norm, BkTensor** result);
/** The true convolution of x [N, H, W, Ci] with w [kh, kw, Ci, Co]. `strides` has 4 entries, or is
 * NULL for ones. `padding` is "VALID", or "SAME" or NULL to mirror the image. */
BkStatus bk_backend_conv2d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result);
/** The same for x [N, L, Ci] and w [K, Ci, Co], with 3 strides. */
BkStatus bk_backend_conv1d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                           const int64_t* strides, const char* padding, BkTensor** result);
/** As bk_backend_conv1d, but it pads with zeros, and centres an even kernel one sample later. */
BkStatus bk_conv1d(const BkBackend* backend, const BkTensor* x, const BkTensor* w,
                   BkTensor** result);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
