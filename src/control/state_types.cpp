#include "src/control/state_types.hpp"

#include "bk/ops/elementwise.hpp"
#include "src/core/fail.hpp"
#include "src/core/stager.hpp"

namespace bk::detail {

Tensor common_type(const Tensor& a, const Tensor& b, const Mismatch& mismatch, std::size_t part) {
  if (a.shape() == b.shape() && have_same_type(a, b)) return a;
  const TensorData &first = data_of(a), &second = data_of(b);
  const auto message = [&](std::string_view property) {
    return fmt::format("{}: {} is {} {}, and {} {}. Its {} must be the same", mismatch.op,
                       mismatch.name(part), describe(a), mismatch.first, describe(b),
                       mismatch.second, property);
  };
  if (first.shape != second.shape) throw ValueError(message("shape"));
  const DType dtype = result_type(a, b);
  if ((!first.weak && first.dtype != dtype) || (!second.weak && second.dtype != dtype))
    throw TypeError(message("dtype"));
  return example_of(first.shape, dtype, common_device(mismatch.op, first.device, second.device),
                    first.weak && second.weak);
}

bool have_same_type(const Tensor& a, const Tensor& b) {
  const TensorData &first = data_of(a), &second = data_of(b);
  return first.dtype == second.dtype && first.device == second.device && first.weak == second.weak;
}

Tensor converted_like(const Tensor& x, const Tensor& like) {
  if (have_same_type(x, like)) return x;
  const TensorData& type = data_of(like);
  // Multiplying by a weak 1 changes the kind of a weak scalar, and keeps it weak.
  if (type.weak) {
    return x * (is_complex(type.dtype)    ? Tensor(std::complex(1.0))
                : is_floating(type.dtype) ? Tensor(1.0)
                                          : Tensor(1));
  }
  const Tensor converted = astype(x, type.dtype);
  return type.device != nullptr ? converted.to(*type.device) : converted;
}

Mismatch internal_mismatch() {
  return {"a derived loop or branch",
          [](std::size_t part) { return fmt::format("part {}", part); }};
}

}  // namespace bk::detail
