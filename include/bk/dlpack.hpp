#pragma once

#include "bk/tensor.hpp"

struct DLManagedTensor;

/// Sharing memory with other libraries, on the host or on a CUDA device.
namespace bk {

/// Takes over `managed` unless it throws, and calls its deleter once the last tensor that shares
/// the memory is gone. Until then nothing may write to that memory. Host memory is copied to a
/// device that cannot address it, and so are bools that have a byte above 1, and complex CUDA data
/// that is aligned only as its parts are. CUDA memory must be on `device`, and the work on it must
/// be done, or queued on CUDA's legacy default stream.
BK_API Tensor from_dlpack(DLManagedTensor* managed, Device& device = default_device());

/// The memory is ready on return, must not be written to, and lasts until the result's deleter is
/// called. On CUDA that call waits for the work of all streams. A reversed view is copied first.
BK_API DLManagedTensor* to_dlpack(const Tensor& x);

}  // namespace bk
