#pragma once

#include <cstdint>
#include <memory>

#include "bk/tensor.hpp"

namespace bk {

/// A counter-based source of random numbers. One seed gives the same uniform values on every
/// backend, eager or compiled. Copies share their state, and any thread may draw.
class BK_API RandomStream {
 public:
  /// Streams with equal seeds give equal values.
  explicit RandomStream(std::uint64_t seed = 0);

  /// Starts the stream again, for functions that were compiled with it too.
  void seed(std::uint64_t seed) const;

  /// In [0, 1). The dtype is float32 or float64.
  Tensor uniform(const Shape& shape, DType dtype = default_precision(),
                 Device& device = default_device()) const;
  /// With mean 0 and variance 1.
  Tensor normal(const Shape& shape, DType dtype = default_precision(),
                Device& device = default_device()) const;

 private:
  struct State;

  Tensor next_key() const;

  std::shared_ptr<State> state_;
};

}  // namespace bk
