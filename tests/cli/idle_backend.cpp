// A module whose kernels do nothing. VERSION_OFFSET makes it claim another contract version.

#include <cstdlib>

#include "bk/plugin/device.hpp"

namespace {

using namespace bk::plugin;

struct Nothing final : Work {
  void launch(const Arguments& /*arguments*/) const override {}
};

struct IdleDevice final : bk::Device {
  using Device::Device;

  void* allocate(std::size_t bytes) override { return std::malloc(bytes); }
  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }
  std::unique_ptr<Work> prepare_kernel(const Kernel& /*kernel*/) override {
    return std::make_unique<Nothing>();
  }
};

}  // namespace

const Module* bk_backend_module() {
  static const Module module{contract_version + VERSION_OFFSET, [] { return 1; },
                             [](const DeviceOptions& options) -> std::unique_ptr<bk::Device> {
                               return std::make_unique<IdleDevice>(host_info(options));
                             }};
  return &module;
}
