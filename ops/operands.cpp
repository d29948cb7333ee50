#include "ops/operands.hpp"

#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk::detail {
namespace {

int kind_of(DType dtype) {
  return is_complex(dtype) ? 3 : is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
}

}  // namespace

bool fits(const TensorData& integer, DType dtype) {
  const auto value = static_cast<std::int64_t>(integer.scalar[0]);
  if (integer.dtype == uint64 && value < 0) return dtype == uint64;
  if (itemsize(dtype) == 8) return dtype == int64 || value >= 0;
  const std::int64_t range = std::int64_t{1} << (8 * itemsize(dtype));
  const std::int64_t lowest = is_signed_integer(dtype) ? -range / 2 : 0;
  return value >= lowest && value < lowest + range;
}

DType common_dtype(std::span<const Tensor* const> operands) {
  std::optional<DType> strong;
  DType weak = bool_;
  for (const Tensor* operand : operands) {
    const TensorData& data = data_of(*operand);
    if (data.weak) {
      weak = promote_types(weak, data.dtype);
    } else {
      strong = !strong || *strong == data.dtype ? data.dtype : promote_types(*strong, data.dtype);
    }
  }
  if (!strong) return weak;
  if (kind_of(weak) <= kind_of(*strong)) return *strong;
  return is_floating(*strong) ? promote_types(*strong, complex64) : weak;
}

DType inexact_dtype(DType dtype) {
  return kind_of(dtype) >= 2 ? dtype : promote_types(dtype, float16);
}

DType sum_dtype(std::string_view op, const Tensor& x, std::optional<DType> chosen) {
  if (chosen) check_conversion(op, x, *chosen);
  return chosen.value_or(is_unsigned_integer(x.dtype()) ? uint64
                         : is_inexact(x.dtype())        ? x.dtype()
                                                        : int64);
}

void check_conversion(std::string_view op, const Tensor& x, DType dtype) {
  const TensorData& data = data_of(x);
  if (is_complex(data.dtype) && !is_complex(dtype) && dtype != bool_) {
    fail<TypeError>(
        "{}: converting {} to {} would drop the imaginary part. Take real() or abs() first", op,
        describe(x), name(dtype));
  }
  if (data.weak && is_integer(dtype) && is_integer(data.dtype) && !data.is_traced() &&
      !fits(data, dtype)) {
    fail<ValueError>("{}: the integer {} is out of range for {}", op, to_string(x), name(dtype));
  }
}

void require_real(std::string_view op, const Tensor& x) {
  if (is_complex(x.dtype()))
    fail<TypeError>("{}: not defined for complex numbers: {}", op, describe(x));
}

void require_broadcast(std::string_view op, const Tensor& x, const Shape& shape) {
  if (Shape joint = shape; !broadcast_into(joint, x.shape()) || joint != shape) {
    fail<ValueError>("{}: {} does not broadcast to {}", op, describe(x), to_string(shape));
  }
}

Shape resolve_shape(std::string_view op, const Shape& shape, std::int64_t count) {
  Shape resolved = shape;
  std::int64_t* unknown = nullptr;
  for (std::int64_t& size : resolved) {
    if (size != -1) continue;
    if (unknown != nullptr)
      fail<ValueError>("{}: only one size may be -1 in {}", op, to_string(shape));
    unknown = &size;
    size = 1;
  }
  const std::int64_t known = element_count(resolved);
  if (unknown == nullptr ? known != count : known == 0 || count % known != 0) {
    fail<ValueError>("{}: {} elements do not fill the shape {}", op, count, to_string(shape));
  }
  if (unknown != nullptr) *unknown = count / known;
  return resolved;
}

Tensor materialize(const Tensor& x, DType dtype, Device* device) {
  if (is_transformed(x)) {
    return transform("copy", {x},
                     {.run = [=](Inputs v) { return materialize(v[0], dtype, device); },
                      .batched = [&](const Batch& v) { return materialize(v[0], dtype, device); },
                      .derivative = linear(unchanged)});
  }
  Step step(copy_formula, x.shape(), dtype);
  step.device = device;
  step.read(x, dtype);
  return submit(step);
}

Tensor as_literal_beside(const Tensor& x, const Tensor& other) {
  const TensorData& data = data_of(other);
  if (data.size != 1 || data.device == nullptr || data.is_symbolic() || active_graph() == nullptr ||
      data.device != data_of(x).device || other.ndim() > x.ndim())
    return other;
  alignas(16) std::array<std::byte, 16> element{};
  data.device->copy_to_host(element.data(), data.first(), itemsize(data.dtype));
  return host_scalar(data.dtype, element.data(), false);
}

Tensor apart_from(const Tensor& x, const Tensor& values) {
  const TensorData &whole = data_of(x), &part = data_of(values);
  const bool shared = part.is_traced() && part.slot == whole.slot && 2 * part.size <= whole.size;
  return shared ? materialize(values, part.dtype) : values;
}

bool is_dense(const Tensor& x, DType dtype) {
  const TensorData& data = data_of(x);
  return data.device != nullptr && data.dtype == dtype &&
         is_contiguous(data.shape, data.layout.strides);
}

Tensor dense(const Tensor& x, DType dtype, Device* device) {
  if (is_dense(x, dtype)) return x;
  return materialize(x, dtype, device != nullptr ? device : &x.device());
}

}  // namespace bk::detail
