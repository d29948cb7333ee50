// A Backend's state, and the methods that make and convert tensors.

#include "bk/backend.hpp"

#include <algorithm>

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "ops/operands.hpp"
#include "src/core/fail.hpp"

namespace bk {

using namespace detail;

Backend::Backend(const Settings& settings)
    : settings_(resolve(settings)),
      device_(&open_device(settings_)),
      precision_(*settings_.precision) {}

Backend::Backend(std::string_view name, std::optional<DType> precision)
    : Backend(Settings{.backend = std::string(name), .precision = precision}) {}

Backend::Backend(Device& device, DType precision)
    : settings_(resolve({.backend = device.info().id, .precision = precision})),
      device_(&device),
      precision_(precision) {}

Backend& default_backend() {
  static Backend backend(default_settings());
  return backend;
}

Tensor Backend::own(std::string_view method, const Tensor& x) const {
  if (!x.has_value()) fail<ValueError>("{}: the tensor is absent", method);
  const Device* device = data_of(x).device;
  if (device != nullptr && device != device_) {
    fail<ValueError>(
        "{}: {} is on {}{}, and this backend is on {}. Move it with bk_tensor or bk_cast", method,
        describe(x), device->info().id,
        device->info().id == device_->info().id ? " with other settings" : "", device_->info().id);
  }
  return device == nullptr && x.ndim() > 0 ? x.to(*device_) : x;
}

std::vector<Tensor> Backend::own(std::string_view method, const std::vector<Tensor>& list) const {
  std::vector<Tensor> parts;
  parts.reserve(list.size());
  for (const Tensor& x : list) parts.push_back(own(method, x));
  // With only C++ scalars, the result would land on the default device.
  const auto on_host = [](const Tensor& x) { return data_of(x).device == nullptr; };
  if (std::ranges::all_of(parts, on_host))
    std::ranges::transform(parts, parts.begin(), [&](const Tensor& x) { return bk_tensor(x); });
  return parts;
}

int Backend::ngpu() const { return static_cast<int>(gpulist().size()); }

std::vector<std::string> Backend::gpulist() const {
  std::string kind = device_->info().id.substr(0, device_->info().id.find(':'));
  std::vector<std::string> names(static_cast<std::size_t>(device_count(kind)));
  std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::toupper(c); });
  for (std::size_t index = 0; index < names.size(); ++index)
    names[index] = fmt::format("{}:{}", kind == "CUDA" ? "GPU" : kind, index);
  return names;
}

Backend Backend::bk_device(std::string_view name) const {
  Settings settings = settings_;
  settings.backend = name;
  Backend other(settings);
  other.random_ = random_;
  return other;
}

Tensor Backend::bk_zeros(const Shape& shape, std::optional<DType> dtype) const {
  return zeros(shape, dtype.value_or(precision_), *device_);
}
Tensor Backend::bk_ones(const Shape& shape, std::optional<DType> dtype) const {
  return ones(shape, dtype.value_or(precision_), *device_);
}
Tensor Backend::bk_empty(const Shape& shape) const { return empty(shape, precision_, *device_); }
Tensor Backend::bk_shape_tensor(const Shape& shape) const { return bk_zeros(shape); }

Tensor Backend::bk_tensor(const Tensor& x) const { return x.to(*device_); }
Tensor Backend::bk_cast(const Tensor& x) const {
  return astype(bk_tensor(x), is_complex(x.dtype()) ? all_cbk_type() : precision_);
}
Tensor Backend::bk_constant(const Tensor& x) const { return stop_gradient(bk_cast(x)); }
Tensor Backend::bk_variable(const Tensor& x) const { return bk_cast(x); }
Tensor Backend::bk_assign(const Tensor& /*x*/, const Tensor& y) const {
  return own("bk_assign", y);
}

void Backend::bk_random_seed(std::uint64_t seed) const { random_.seed(seed); }
Tensor Backend::bk_random_uniform(const Shape& shape) const {
  return random_.uniform(shape, precision_, *device_);
}
Tensor Backend::bk_random_normal(const Shape& shape) const {
  return random_.normal(shape, precision_, *device_);
}

std::int64_t Backend::bk_size(const Tensor& x) const { return own("bk_size", x).size(); }
std::int64_t Backend::bk_len(const Tensor& x) const {
  return x.has_value() ? own("bk_len", x).size() : 0;
}
bool Backend::bk_is_complex(const Tensor& x) const {
  return is_complex(own("bk_is_complex", x).dtype());
}

}  // namespace bk
