// Ops that make tensors from numbers, shapes or host memory.

#include "bk/ops/creation.hpp"

#include <algorithm>
#include <cmath>

#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/core/graph.hpp"

namespace bk {

using namespace detail;

namespace {

Shape shape_of_bytes(std::string_view op, std::size_t bytes, const Shape& shape, DType dtype) {
  if (bytes % itemsize(dtype) != 0)
    fail<ValueError>("{}: {} bytes are no whole number of {} elements", op, bytes, name(dtype));
  return resolve_shape(op, shape, static_cast<std::int64_t>(bytes / itemsize(dtype)));
}

/// NumPy takes any byte but 0 for true, and kernels only 1.
bool has_loose_bools(std::span<const std::byte> bytes, DType dtype) {
  if (dtype != bool_) return false;
  std::byte bits{};
  for (const std::byte byte : bytes) bits |= byte;
  return bits > std::byte{1};
}

/// start + step * i, worked out in int64 or float64.
Tensor progression(const Tensor& start, const Tensor& step, std::int64_t count, DType work,
                   DType dtype, Device& device) {
  static constexpr Formula formula{
      "arange", [](Numbers x) -> Number { return x[1].re + x[2].re * x[0].re.to(x[1].re.type()); }};
  Step values(formula, {count}, dtype);
  values.device = &device;
  values.read_position({{1}});
  values.read(start, work);
  values.read(step, work);
  return submit(values);
}

/// It holds every int64 and uint64, and their differences.
__extension__ using Wide = __int128;

Wide exact(const Tensor& integer) {
  return integer.dtype() == uint64 ? Wide{integer.item<std::uint64_t>()}
                                   : Wide{integer.item<std::int64_t>()};
}

}  // namespace

Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                  Device& device) {
  if (has_loose_bools(bytes, dtype)) return astype(from_bytes(bytes, shape, uint8, device), bool_);
  Tensor x = allocate_tensor(shape_of_bytes("asarray", bytes.size(), shape, dtype), dtype, device);
  if (!bytes.empty()) device.copy_from_host(data_of(x).memory, bytes.data(), bytes.size());
  return x;
}

Tensor wrap_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype, Device& device,
                  std::shared_ptr<const void> owner) {
  auto data = make_data(shape_of_bytes("wrap", bytes.size(), shape, dtype), dtype, &device);
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % itemsize(real_dtype(dtype)) != 0) {
    fail<ValueError>("wrap: the memory is not aligned for {}", name(dtype));
  }
  if (!device.info().host_memory || has_loose_bools(bytes, dtype))
    return from_bytes(bytes, shape, dtype, device);
  data->memory = const_cast<std::byte*>(bytes.data());
  data->owner = std::move(owner);
  return TensorAccess::wrap(std::move(data));
}

Tensor full(const Shape& shape, const Tensor& value, DType dtype, Device& device) {
  require_broadcast("full", value, shape);
  check_conversion("full", value, dtype);
  common_device("full", &device, data_of(value).device);
  if (is_transformed(value)) return materialize(broadcast_to(value.to(device), shape), dtype);
  // Staged, it can fuse into its readers, and a loop holds no constant full of zeros.
  if (Stager* stager = Stager::active(); stager != nullptr && element_count(shape) > 1) {
    return stager->record(
        {}, [=, &device](Inputs) { return Tensors{full(shape, value, dtype, device)}; })[0];
  }
  Step step(copy_formula, shape, dtype);
  step.device = &device;
  step.read(value, dtype);
  return submit(step);
}

Tensor zeros(const Shape& shape, DType dtype, Device& device) {
  return full(shape, 0, dtype, device);
}
Tensor ones(const Shape& shape, DType dtype, Device& device) {
  return full(shape, 1, dtype, device);
}

Tensor empty(const Shape& shape, DType dtype, Device& device) {
  // Kernels rely on a bool being 0 or 1.
  return dtype == bool_ ? zeros(shape, dtype, device) : allocate_tensor(shape, dtype, device);
}

Tensor full_like(const Tensor& x, const Tensor& value) {
  return full(x.shape(), value, x.dtype(), x.device());
}
Tensor zeros_like(const Tensor& x) { return full_like(x, 0); }
Tensor ones_like(const Tensor& x) { return full_like(x, 1); }

Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step,
              std::optional<DType> dtype, Device& device) {
  for (const Tensor* bound : {&start, &stop, &step}) {
    require_concrete("arange", *bound);
    require_real("arange", *bound);
    if (bound->ndim() != 0)
      fail<ValueError>("arange: the bounds must be scalars, not {}", describe(*bound));
  }
  if (step.item<double>() == 0) fail<ValueError>("arange: the step is 0");
  if (std::ranges::none_of(std::array{start.dtype(), stop.dtype(), step.dtype()}, is_inexact)) {
    const Wide first = exact(start);
    const Wide gap = exact(step);
    const Wide count =
        std::clamp<Wide>((exact(stop) - first + gap - (gap > 0 ? 1 : -1)) / gap, 0, INT64_MAX);
    const DType work = start.dtype() == uint64 || stop.dtype() == uint64 ? uint64 : int64;
    return progression(static_cast<std::int64_t>(first), static_cast<std::int64_t>(gap),
                       static_cast<std::int64_t>(count), work, dtype.value_or(work), device);
  }
  const auto first = start.item<double>();
  const auto gap = step.item<double>();
  const double count = std::ceil((stop.item<double>() - first) / gap);
  if (!(count < 0x1p58) || !std::isfinite(gap)) {
    fail<ValueError>("arange: there is no finite length from {} to {} by {}", first,
                     stop.item<double>(), gap);
  }
  return progression(first, gap, static_cast<std::int64_t>(std::max(count, 0.0)), float64,
                     dtype ? *dtype : default_precision(), device);
}

Tensor arange(const Tensor& stop, std::optional<DType> dtype, Device& device) {
  return arange(0, stop, 1, dtype, device);
}

Tensor linspace(double start, double stop, std::int64_t count, DType dtype, Device& device) {
  static constexpr Formula formula{"linspace", [](Numbers x) -> Number {
                                     const Expr position = x[0].re.to(float64);
                                     const Expr last = x[3].re;
                                     return select(equals(position, last), x[2].re,
                                                   x[1].re + (x[2].re - x[1].re) / last * position);
                                   }};
  if (count < 0) fail<ValueError>("linspace: the count {} is negative", count);
  if (!is_floating(real_dtype(dtype)))
    fail<TypeError>("linspace: the dtype must be floating or complex, not {}", name(dtype));
  Step step(formula, {count}, dtype);
  step.device = &device;
  step.read_position({{1}});
  step.read(start);
  step.read(stop);
  step.read(std::max<std::int64_t>(count - 1, 1), float64);
  return submit(step);
}

Tensor eye(std::int64_t size, DType dtype, Device& device) {
  return eye(size, size, 0, dtype, device);
}

Tensor eye(std::int64_t rows, std::int64_t columns, std::int64_t diagonal, DType dtype,
           Device& device) {
  static constexpr Formula formula{"eye",
                                   [](Numbers x) -> Number { return equals(x[0].re, x[1].re); }};
  Step step(formula, {rows, columns}, dtype);
  step.device = &device;
  step.read_position({{-1, 1}});
  step.read(diagonal);
  return submit(step);
}

}  // namespace bk
