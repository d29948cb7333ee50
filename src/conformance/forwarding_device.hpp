#pragma once

#include <string_view>

#include "bk/plugin/any_work.hpp"
#include "bk/plugin/extensions.hpp"

namespace bk::conformance {

/// Passes every call on to another device. Subclasses watch or alter some of them.
class ForwardingDevice : public plugin::ExtensibleDevice, public plugin::HalfProducts {
 public:
  using Prepared = std::unique_ptr<plugin::Work>;

  explicit ForwardingDevice(Device& inner) : ForwardingDevice(inner, inner.info()) {}
  ForwardingDevice(Device& inner, DeviceInfo shown)
      : ExtensibleDevice(std::move(shown)), inner_(inner) {}

  void* allocate(std::size_t bytes) override { return inner_.allocate(bytes); }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    inner_.deallocate(memory, bytes);
  }
  void copy_from_host(void* destination, const void* source, std::size_t bytes) override {
    inner_.copy_from_host(destination, source, bytes);
  }
  void copy_to_host(void* destination, const void* source, std::size_t bytes) override {
    inner_.copy_to_host(destination, source, bytes);
  }
  void synchronize() override { inner_.synchronize(); }

  bool multiplies(DType dtype) const override {
    const auto* products = dynamic_cast<const plugin::HalfProducts*>(&inner_);
    return products != nullptr && products->multiplies(dtype);
  }

  Prepared prepare_kernel(const plugin::Kernel& kernel) override {
    return prepared(inner_.prepare_kernel(kernel), "kernel");
  }
  Prepared prepare_work(const plugin::AnyWork& work) override {
    return prepared(plugin::offer(inner_, work), work.kind());
  }

 protected:
  /// Sees all that the other device prepares, or null where it declines.
  virtual Prepared prepared(Prepared work, std::string_view /*kind*/) { return work; }

  Device& inner() const { return inner_; }

 private:
  Device& inner_;
};

}  // namespace bk::conformance
