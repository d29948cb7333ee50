// The methods for products, transforms and convolutions.

#include "bk/backend.hpp"
#include "bk/ops/matmul.hpp"

namespace bk {

Tensor Backend::bk_matmul(const Tensor& a, const Tensor& b) const {
  return matmul(own("bk_matmul", a), own("bk_matmul", b));
}

}  // namespace bk
