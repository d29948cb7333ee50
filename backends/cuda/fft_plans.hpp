#pragma once

#include <list>
#include <mutex>

#include "context.hpp"

namespace bk::cuda {

constexpr DType complex_of(DType precision) {
  return precision == float32 ? complex64 : complex128;
}

/// What one call of cuFFT does: `batch` transforms of row-major signals of one to three axes.
struct Transform {
  plugin::FftKind kind;
  DType precision;
  Shape lengths;
  std::int64_t batch;

  friend bool operator==(const Transform&, const Transform&) = default;
};

/// A context's most recently used cuFFT plans. They own no workspace: each call takes it from the
/// pool.
class FftPlans {
 public:
  explicit FftPlans(Context& context);
  FftPlans(const FftPlans&) = delete;
  FftPlans& operator=(const FftPlans&) = delete;
  ~FftPlans();

  /// The buffers are distinct, and aligned as complex elements are. `real_backward` overwrites
  /// `in`.
  void run(const Transform& transform, void* in, void* out);

 private:
  class Plan;

  Context& context_;
  std::mutex mutex_;
  std::list<Plan> plans_;  ///< The newest first.
};

}  // namespace bk::cuda
